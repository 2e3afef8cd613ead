// SQLite, for the code that keeps a file. These throw a FileFault, which attempt() catches.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <span>
#include <string>

#include "store/state_file.hpp"

namespace weft::store {

inline void check(sqlite3* database, int status) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
    // Our SQL is right, so a plain error means that a table or a column is missing.
    throw FileFault{sqlite3_errmsg(database),
                    status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR};
}

template <class Work>
auto attempt(Work work) -> Result<decltype(work()), FileFault> {
    try {
        return work();
    } catch (const FileFault& fault) {
        return fault;
    }
}

inline void execute(sqlite3* database, const std::string& sql) {
    check(database, sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr));
}

class Statement {
public:
    Statement(sqlite3* database, const char* sql) : database_(database) {
        check(database, sqlite3_prepare_v2(database, sql, -1, &statement_, nullptr));
    }
    Statement(const Statement&) = delete;
    Statement& operator=(const Statement&) = delete;
    ~Statement() { sqlite3_finalize(statement_); }

    // Bytes are not copied, so they must outlive the last step.
    void bind_all(const auto&... values) {
        int place = 0;
        (check(database_, bind(++place, values)), ...);
    }
    void run(const auto&... values) {
        bind_all(values...);
        next_row();
        sqlite3_reset(statement_);
    }

    bool next_row() {
        const int status = sqlite3_step(statement_);
        check(database_, status);
        return status == SQLITE_ROW;
    }
    std::int64_t number(int column) { return sqlite3_column_int64(statement_, column); }
    std::string bytes(int column) {
        const auto* first = static_cast<const char*>(sqlite3_column_blob(statement_, column));
        return {first, first + sqlite3_column_bytes(statement_, column)};
    }

private:
    int bind(int place, std::uint64_t number) {
        return sqlite3_bind_int64(statement_, place, static_cast<std::int64_t>(number));
    }
    int bind(int place, const std::string& bytes) {
        return sqlite3_bind_blob64(statement_, place, bytes.data(), bytes.size(), SQLITE_STATIC);
    }

    sqlite3* database_;
    sqlite3_stmt* statement_ = nullptr;
};

inline std::int64_t single_number(sqlite3* database, const char* sql) {
    Statement statement(database, sql);
    return statement.next_row() ? statement.number(0) : 0;
}

// The version of a database of this application, which is 0 if it is empty.
inline std::size_t version_of(sqlite3* database, int application, std::size_t latest) {
    const std::int64_t owner = single_number(database, "PRAGMA application_id");
    const auto found = static_cast<std::size_t>(single_number(database, "PRAGMA user_version"));
    if (owner == 0 && found == 0 && single_number(database, "SELECT count(*) FROM sqlite_master") == 0) return 0;
    if (owner != application || found == 0) throw FileFault{"it is another program's database", true};
    if (found > latest)
        throw FileFault{fmt::format("it has version {}, and this release knows version {}", found, latest), true};
    return found;
}

// Step n takes a database from version n to n + 1. Each is one transaction, so a kill leaves a whole version.
inline void migrate(sqlite3* database, int application, std::span<const char* const> steps) {
    for (std::size_t version = version_of(database, application, steps.size()); version < steps.size(); ++version)
        execute(database, fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT",
                                      application, version + 1, steps[version]));
}

}  // namespace weft::store
