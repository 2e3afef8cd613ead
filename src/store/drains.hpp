// Drains, and their records in the journal.
#pragma once

#include <vector>

#include "base/ids.hpp"
#include "store/journal/journal.hpp"

namespace weft {

// A switch's cable, or with port 0 all its cables, that an operator has taken out of routing.
struct Drain {
    Guid node;
    PortNum port;

    friend auto operator<=>(const Drain&, const Drain&) = default;
};

// Where the cable on a drained port was last seen to lead. If the switch is replaced, the far end finds the new one.
struct DrainedCable {
    Drain near, far;

    friend auto operator<=>(const DrainedCable&, const DrainedCable&) = default;
};

struct Drains {
    std::vector<Drain> list;  // the oldest first
    std::vector<DrainedCable> cables;

    bool operator==(const Drains&) const = default;
};

namespace store {

// "0x0002c90300001234:7", the key of its record.
std::string key_of(Drain drain);
std::optional<Drain> drain_in(std::string_view key);

Drains read_drains(const Journal& journal);
void write_drains(Journal& journal, const Drains& drains);

}  // namespace store
}  // namespace weft
