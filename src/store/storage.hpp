#pragma once

#include <cstdint>
#include <vector>

#include "base/ids.hpp"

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

private:
    std::vector<LidEntry> lids_;
    std::vector<Drain> drains_;
};

}  // namespace weft
