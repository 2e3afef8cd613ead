#include "perf/slow_links.hpp"

#include <bit>

namespace weft::perf {
namespace {

wire::Capabilities capabilities_at(const Snapshot& snapshot, PortRef at) {
    return snapshot[(*snapshot.topology)[at.node].is_switch() ? PortRef{at.node, management_port} : at]
        .info.capabilities();
}

// A PortInfo whose active width and speeds are the best that both ends support and have enabled.
wire::PortInfo at_best(const wire::PortInfo& near, const wire::PortInfo& far) {
    using Mask = std::uint8_t wire::PortInfo::*;
    const auto common = [&](Mask supported, Mask enabled) -> std::uint8_t {
        return near.*supported & near.*enabled & far.*supported & far.*enabled;
    };
    using wire::PortInfo;
    // 2x has the highest bit of the mask, though 4x, 8x and 12x are wider.
    constexpr std::uint8_t above_2x = 2 | 4 | 8;
    const std::uint8_t widths = common(&PortInfo::widths_supported, &PortInfo::widths_enabled);
    PortInfo best;
    best.width_active = std::bit_floor<std::uint8_t>((widths & above_2x) != 0 ? widths & above_2x : widths);
    best.speed_active = std::bit_floor(common(&PortInfo::speeds_supported, &PortInfo::speeds_enabled));
    best.extended_speed_active =
        std::bit_floor(common(&PortInfo::extended_speeds_supported, &PortInfo::extended_speeds_enabled));
    best.extended_speed2_active = common(&PortInfo::extended_speeds2_supported, &PortInfo::extended_speeds2_enabled);
    return best;
}

PortRef named_end(const Topology& topology, PortRef a, PortRef b) {
    const bool a_is_switch = topology[a.node].is_switch();
    if (a_is_switch == topology[b.node].is_switch()) return std::min(a, b);
    return a_is_switch ? a : b;
}

}  // namespace

LinkRate best_rate_in_use(const Topology& topology) {
    LinkRate best{Width::x4, Speed::sdr};
    for (const NodeId node : topology.nodes())
        for (const Port& port : topology[node].ports)
            if (port.peer)
                best = {std::max(best.width, port.link.rate.width), std::max(best.speed, port.link.rate.speed)};
    return best;
}

std::optional<SlowLink> slow_link_at(const Snapshot& snapshot, PortRef either_end, LinkRate best_in_use) {
    const Topology& topology = *snapshot.topology;
    const PortRef peer = topology[either_end].peer;
    if (!peer) return std::nullopt;
    const LinkRate active = topology[either_end].link.rate;
    if (active == best_in_use) return std::nullopt;
    const wire::Capabilities shared{capabilities_at(snapshot, either_end).bits & capabilities_at(snapshot, peer).bits};
    const LinkRate ports = at_best(snapshot[either_end].info, snapshot[peer].info).active_rate(shared).value_or(active);
    const LinkRate capable{std::min(ports.width, best_in_use.width), std::min(ports.speed, best_in_use.speed)};
    if (capable.megabits() <= active.megabits()) return std::nullopt;
    return SlowLink{named_end(topology, either_end, peer), active, capable};
}

std::vector<SlowLink> slow_links(const Snapshot& snapshot) {
    const Topology& topology = *snapshot.topology;
    const LinkRate best = best_rate_in_use(topology);
    std::vector<SlowLink> links;
    for (const NodeId node : topology.nodes())
        for (const PortNum port : topology[node].external_ports())
            if (const PortRef end{node, port}; end < topology[end].peer)
                if (const auto slow = slow_link_at(snapshot, end, best)) links.push_back(*slow);
    return links;
}

}  // namespace weft::perf
