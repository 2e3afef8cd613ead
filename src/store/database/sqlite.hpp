// The little of SQLite that weft.db and counters.db need. Failures are thrown as a FileFault, which attempt() catches.
#pragma once

#include <sqlite3.h>

#include <functional>
#include <memory>
#include <string>

#include "store/formats.hpp"

namespace weft::store {

struct FileFault {
    std::string cause;  // a clause, such as "it is damaged"
    // The file is damaged or another program's, so trying again cannot help. A full disk or a lock does not set this.
    bool unusable = false;
};

template <class Work>
auto attempt(Work work) -> Result<decltype(work()), FileFault> {
    try {
        return work();
    } catch (const FileFault& fault) {
        return fault;
    }
}

class Database {
public:
    enum class Access : std::uint8_t { read, write };

    // To write, it creates the file if there is none. The path ":memory:" names a database that is in no file.
    Database(const std::string& path, Access access);

    void execute(const std::string& sql) { check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr)); }
    // The first cell that a query gives, or 0.
    std::int64_t number(const std::string& sql);
    // All that `work` writes is stored, or nothing if it throws or the process dies.
    void transaction(const std::function<void()>& work);

    // Takes each step that the database lacks, in a transaction of its own, so a kill always leaves a whole version.
    // Throws, with nothing changed, if it is another program's or a newer release's.
    void migrate(const Format& format);
    [[nodiscard]] Database copy_into_memory() const;

private:
    friend class Statement;
    // Returns the status unless it is a failure.
    int check(int status) const;

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

class Statement {
public:
    Statement(Database& database, const std::string& sql) : database_(database) {
        database.check(sqlite3_prepare_v2(database.handle_.get(), sql.c_str(), -1, &handle_, nullptr));
    }
    Statement(const Statement&) = delete;
    Statement& operator=(const Statement&) = delete;
    ~Statement() { sqlite3_finalize(handle_); }

    // Gives values to the ?s in order, and NULL to the rest.
    // Strings are not copied, so they must outlive the last call of next_row().
    void bind_all(const auto&... values) {
        sqlite3_reset(handle_);
        sqlite3_clear_bindings(handle_);
        bound_ = 0;
        (bind(values), ...);
    }
    void run(const auto&... values) {
        bind_all(values...);
        next_row();
    }

    bool next_row() { return database_.check(sqlite3_step(handle_)) == SQLITE_ROW; }
    std::uint64_t number(int column) { return sqlite3_column_int64(handle_, column); }
    std::string bytes(int column) {
        const auto* first = static_cast<const char*>(sqlite3_column_blob(handle_, column));
        return {first, first + sqlite3_column_bytes(handle_, column)};
    }

private:
    void bind(std::uint64_t number) {
        database_.check(sqlite3_bind_int64(handle_, ++bound_, static_cast<std::int64_t>(number)));
    }
    void bind(const std::string& bytes) {
        database_.check(sqlite3_bind_blob64(handle_, ++bound_, bytes.data(), bytes.size(), SQLITE_STATIC));
    }

    Database& database_;
    sqlite3_stmt* handle_ = nullptr;
    int bound_ = 0;
};

// Renames a closed database, and with it any rollback file that a killed writer left. False if that fails.
bool move_database(const std::string& from, const std::string& to);

}  // namespace weft::store
