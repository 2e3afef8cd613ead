#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "base/ids.hpp"
#include "base/result.hpp"

namespace weft {

namespace store {
class RegistrationStore;
}

// The LIDs that a port has or last had.
struct LidEntry {
    Guid port;
    Lid first;
    Lid last;
    // Orders departures: the lowest has been absent longest. 0 if the port was present, or nothing is known.
    std::uint64_t departure = 0;

    bool operator==(const LidEntry&) const = default;
};

// A switch's cable, or with port 0 all its cables, that an operator has taken out of routing.
struct Drain {
    Guid node;
    PortNum port;

    friend auto operator<=>(const Drain&, const Drain&) = default;
};

// The M_Keys that ports may hold.
struct KeyRecords {
    using Keys = std::set<std::pair<Guid, std::uint64_t>>;
    using Plug = std::pair<Guid, PortNum>;  // on a switch, with the GUID of port 0
    using Neighbours = std::map<Plug, Plug>;

    Keys held;     // acknowledged
    Keys pending;  // about to be written, or written without an answer
    // A port that is fully protected does not say who it is without its key.
    Neighbours neighbours;
};

// What outlives the process. This base class only remembers, which is enough for a test or a demo; a subclass also
// writes. Saving never blocks and never fails: a subclass reports its own trouble. For the manager's thread.
class Storage {
public:
    Storage() = default;
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    virtual ~Storage() = default;

    [[nodiscard]] const std::vector<LidEntry>& lids() const { return lids_; }
    [[nodiscard]] const std::vector<Drain>& drains() const { return drains_; }

    // Where the SA keeps its registrations, if they are kept.
    virtual store::RegistrationStore* registrations() { return nullptr; }

    virtual void save_lids(std::vector<LidEntry> lids) { lids_ = std::move(lids); }
    virtual void save_drains(std::vector<Drain> drains) { drains_ = std::move(drains); }

    [[nodiscard]] const KeyRecords& keys() const { return keys_; }
    // The exception: it returns only once they are safe, and changes nothing if they cannot be.
    virtual Result<Done> save_keys(KeyRecords keys) {
        keys_ = std::move(keys);
        return Done{};
    }

private:
    KeyRecords keys_;
    std::vector<LidEntry> lids_;
    std::vector<Drain> drains_;
};

}  // namespace weft
