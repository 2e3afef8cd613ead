#include "verify/whole_table.hpp"

#include <array>
#include <cstring>

#include "verify/route_tree.hpp"

namespace weft {
namespace {

// Entries are taken in groups of this many. Those of a group often take the same turn, and are then counted as one.
constexpr std::size_t group_size = sizeof(std::uint64_t);

bool are_all_alike(const PortNum* group) {
    std::uint64_t ports = 0;
    std::memcpy(&ports, group, group_size);
    return ports == group->value() * 0x0101'0101'0101'0101U;
}

// What lies beyond a port. There are no exits if routes may not go on that way.
struct NextSwitch {
    const PortNum* table = nullptr;
    std::span<std::uint16_t> exits;
};

bool ends_rightly(const Wiring& wiring, SwitchPort out, Lid lid) {
    const Wiring::Target target = wiring.target(lid);
    return wiring.must_reach(out.id, target) ? target.at == out : out.port == no_port;
}

}  // namespace

bool count_whole_table(const Wiring& wiring, const Lfts& tables, std::size_t blocks, SwitchId at,
                       BufferDependencies& counts) {
    // With more entries, the count of a turn could overflow to 0.
    if (blocks > Lft::block_of(last_unicast_lid) + 1) return false;
    std::vector<std::vector<PortNum>> spares(wiring.ports(at).size() + 1);
    const std::span<const PortNum> here = table_of(tables, at).view(0, blocks, spares.back());
    std::array<NextSwitch, 256> beyond;
    beyond.fill({.table = here.data()});
    for (const PortNum port : wiring.ports(at))
        if (const Wiring::Cable cable = wiring.cable({at, port}); cable.far && !cable.held_out && cable.vls > 0)
            beyond[port.value()] = {table_of(tables, cable.far.id).view(0, blocks, spares[port.value()]).data(),
                                    counts.exits(wiring, {cable.far})};

    const auto count = [&](std::size_t lid, std::size_t routes) {
        const NextSwitch& next = beyond[here[lid].value()];
        const std::size_t exit = next.table[lid].value();
        if (exit >= next.exits.size()) [[unlikely]]
            return false;
        next.exits[exit] += routes;
        return true;
    };
    for (std::size_t first = 0; first < here.size(); first += group_size) {
        const PortNum* const onward = beyond[here[first].value()].table + first;
        if (are_all_alike(&here[first]) && are_all_alike(onward) && count(first, group_size)) continue;
#pragma GCC unroll 8
        for (std::size_t offset = 0; offset < group_size; ++offset)
            if (const std::size_t lid = first + offset;
                !count(lid, 1) && !ends_rightly(wiring, {at, here[lid]}, Lid{lid}))
                return false;
    }
    return true;
}

}  // namespace weft
