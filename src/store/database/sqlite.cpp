#include "store/database/sqlite.hpp"

#include <cstdio>

namespace weft::store {

Database::Database(const std::string& path, Access access) {
    constexpr int busy_timeout_ms = 1000;
    sqlite3* opened = nullptr;
    const int flags = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    const int status = sqlite3_open_v2(path.c_str(), &opened, flags, nullptr);
    handle_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, busy_timeout_ms);
}

int Database::check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    // Our SQL is right, so a plain SQLITE_ERROR means that a table or a column is missing.
    throw FileFault{status == SQLITE_ERROR ? sqlite3_errmsg(handle_.get()) : sqlite3_errstr(status),
                    status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR};
}

std::int64_t Database::number(const std::string& sql) {
    Statement query(*this, sql);
    return query.next_row() ? static_cast<std::int64_t>(query.number(0)) : 0;
}

void Database::transaction(const std::function<void()>& work) {
    execute("BEGIN IMMEDIATE");
    try {
        work();
        execute("COMMIT");
    } catch (...) {
        sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
        throw;
    }
}

void Database::migrate(const Format& format) {
    const std::int64_t owner = number("PRAGMA application_id");
    auto version = static_cast<std::size_t>(number("PRAGMA user_version"));
    const bool is_empty = owner == 0 && version == 0 && number("SELECT count(*) FROM sqlite_master") == 0;
    if (!is_empty && (owner != format.application_id || version == 0))
        throw FileFault{"it is another program's database", true};
    if (version > format.steps.size()) throw FileFault{"it is from a newer release"};
    for (; version < format.steps.size(); ++version)
        transaction([&] {
            execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", format.application_id,
                                version + 1, format.steps[version]));
        });
}

Database Database::copy_into_memory() const {
    Database copy(":memory:", Access::write);
    sqlite3_backup* backup = sqlite3_backup_init(copy.handle_.get(), "main", handle_.get(), "main");
    const int status = backup != nullptr ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy.handle_.get());
    sqlite3_backup_finish(backup);
    copy.check(status);
    return copy;
}

bool move_database(const std::string& from, const std::string& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) return false;
    std::rename((from + "-journal").c_str(), (to + "-journal").c_str());
    return true;
}

}  // namespace weft::store
