// Drains, and their records in the journal.
#pragma once

#include <map>
#include <vector>

#include "base/ids.hpp"
#include "store/journal/journal.hpp"
#include "store/order_note.hpp"

namespace weft {

// A port, or with port 0 a whole node. Unlike a PortRef, it means the same after a restart.
struct GuidPort {
    Guid node;
    PortNum port;

    friend auto operator<=>(const GuidPort&, const GuidPort&) = default;
};

// A switch's cable, or with port 0 all its cables, that an operator has taken out of routing.
using Drain = GuidPort;

// Where the cable on a drained port was last seen to lead. If the switch is replaced, the far end finds the new one.
struct DrainedCable {
    Drain near, far;

    friend auto operator<=>(const DrainedCable&, const DrainedCable&) = default;
};

struct Drains {
    std::vector<Drain> list;  // the oldest first
    std::vector<DrainedCable> cables;
    std::map<Drain, OrderNote> notes;  // of those that have one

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
