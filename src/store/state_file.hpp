#pragma once

#include <absl/container/flat_hash_map.h>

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
    std::vector<Drain> drains;
    Registrations registrations;
    std::vector<Event> events;  // the oldest first
};

// What is not yet in the file. A later change of a thing replaces an earlier one.
struct Changes {
    std::optional<std::vector<LidEntry>> lids;
    std::optional<std::vector<Drain>> drains;
    bool forget_registrations = false;  // before those below are applied
    // By kind and key: the record, or nothing to drop it.
    absl::flat_hash_map<std::string, std::string> registrations;
    std::vector<Event> events;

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
    static constexpr int version = 1;

    // Creates it if there is none, for its owner alone to read. It changes no file that it calls unusable.
    static Result<StateFile, FileFault> open(const std::filesystem::path& path);
    // Reads it without taking it: another process may have it open, and no file is made or changed.
    static Result<State, FileFault> peek(const std::filesystem::path& path);

    Result<State, FileFault> read();
    // All of them or none, whenever the process dies.
    Result<Done, FileFault> write(const Changes& changes);

private:
    struct Close {
        void operator()(sqlite3* database) const;
    };

    StateFile() = default;
    void connect(const std::filesystem::path& path, int flags);
    void check_or_create();

    FileDescriptor lock_;
    std::unique_ptr<sqlite3, Close> database_;
};

}  // namespace weft::store
