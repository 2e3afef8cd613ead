// What the SA asks of the fabric. Demands go one way, from its thread to the manager's; the effect shows in a later
// Snapshot.
#pragma once

#include <cstdint>
#include <variant>

#include "base/ids.hpp"

namespace weft {

enum class MulticastRole : std::uint8_t { none, sender, receiver };  // a receiver may send too

// What a port now is to a multicast LID, over all the groups that share it.
struct MembershipChange {
    Lid group;
    Guid port;
    MulticastRole role{};
};

struct AliasChange {
    Guid port;
    std::uint16_t index = 0;  // in the port's GUID table
    Guid alias;               // none to free the entry
};

// Someone has asked for this node's PortTables, which a bring-up does not read.
struct TableRead {
    Guid node;
};

// All that was registered before this term has been stated. Until then, the trees that the switches hold are left
// alone.
struct DemandsComplete {
    std::uint64_t term = 0;
};

using Demand = std::variant<MembershipChange, AliasChange, TableRead, DemandsComplete>;

}  // namespace weft
