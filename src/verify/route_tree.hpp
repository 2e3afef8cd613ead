// Reads the LFTs one LID at a time, and works out for every switch whether its packets to that LID arrive, are dropped
// or go round in a forwarding loop.
#pragma once

#include <functional>
#include <vector>

#include "routing/lft.hpp"
#include "verify/wiring.hpp"

namespace weft {

// A switch's LFT; an empty one if the switch is newer than the tables.
inline const Lft& table_of(const Lfts& tables, SwitchId at) {
    static const Lft none;
    return tables.has(at) ? tables[at] : none;
}

// The routes from every switch to one LID.
struct RouteTree {
    enum class Fate : std::uint8_t { unknown, arrives, dropped, loops };

    Lid lid;
    Wiring::Target target;
    Indexed<SwitchId, PortNum> ports;
    Indexed<SwitchId, SwitchPort> next;  // none where the packet leaves the switches, rightly or not
    Indexed<SwitchId, Fate> fates;
    std::vector<SwitchId> order;  // each switch after the one that it sends to, loops aside
};

// How many LFT blocks it takes to cover the fabric's LIDs and every table.
std::size_t block_count(const Wiring& wiring, const Lfts& tables);

// Visits the RouteTree of each LID in one LFT block. A block is the unit of parallel work, since it is one cache line
// of every table.
void for_each_route_tree(const Wiring& wiring, const Lfts& tables, std::size_t block,
                         const std::function<void(const RouteTree&)>& visit);

}  // namespace weft
