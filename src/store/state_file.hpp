#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_descriptor.hpp"
#include "base/log.hpp"
#include "base/result.hpp"
#include "store/registrations.hpp"
#include "store/storage.hpp"

struct sqlite3;

namespace weft::store {

struct Event {
    std::chrono::sys_time<std::chrono::milliseconds> time;
    Severity severity{};
    std::string text;

    bool operator==(const Event&) const = default;
};
inline constexpr std::size_t most_events = 10'000;

struct State {
    std::vector<LidEntry> lids;
    Drains drains;
    Registrations registrations;
    std::vector<Event> events;  // the oldest first
};

// What is not yet in the file. A later change of a thing replaces an earlier one.
struct Changes {
    std::shared_ptr<const std::vector<LidEntry>> lids;  // null: as they are
    std::shared_ptr<const Drains> drains;
    bool forget_registrations = false;  // before those below are applied
    // By kind and key: the record, or nothing to drop it.
    absl::flat_hash_map<std::string, std::string> registrations;
    std::vector<Event> events;

    // What gives any file the registrations of this state, and no others.
    static Changes to_rebuild(const State& state);

    void keep(const Registration& registration);
    void drop(const Registration& registration);
    void add(Event event);
    void add(Changes later);
    [[nodiscard]] bool empty() const;
};

struct FileFault {
    std::string cause;  // a clause
    // The file is not one that this program can use, now or later. Otherwise it is the disk, or another process.
    bool unusable = false;
};

// The SQLite file, which only one process has open at a time. For one thread at a time.
class StateFile {
public:
    // Creates it if there is none, for its owner alone to read, and migrates an older one. It changes no file that it
    // calls unusable.
    static Result<StateFile, FileFault> open(const std::filesystem::path& path);
    // Reads it without taking it: another process may have it open, and no file is made or changed.
    static Result<State, FileFault> peek(const std::filesystem::path& path);

    Result<State, FileFault> read();
    // All of them or none, whenever the process dies.
    Result<Done, FileFault> write(const Changes& changes);
    // False once the file has been removed, emptied or replaced. A removed one can still be read.
    [[nodiscard]] bool is_in_place() const;

private:
    struct Close {
        void operator()(sqlite3* database) const;
    };

    StateFile() = default;
    void connect(const std::filesystem::path& path, int flags);

    std::filesystem::path path_;
    std::optional<std::pair<dev_t, ino_t>> identity_;
    FileDescriptor lock_;
    std::unique_ptr<sqlite3, Close> database_;
};

}  // namespace weft::store
