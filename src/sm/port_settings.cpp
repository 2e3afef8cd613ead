#include "sm/port_settings.hpp"

namespace weft {
namespace {

// Every device can carry the smallest.
Mtu usable_mtu(const wire::PortInfo& port) { return is_valid(port.mtu_capacity) ? port.mtu_capacity : Mtu::bytes256; }

void apply_address(const Context& context, EndPortId id, wire::PortInfo& info) {
    const Config& config = *context.config;
    const Topology& topology = context.fabric.topology;
    info.subnet_prefix = config.subnet_prefix;
    info.lid = topology[id].lid;
    info.lmc = topology[id].lmc;
    info.sm_lid = topology[context.fabric.own_end_port()].lid;
    info.sm_sl = config.sm_sl;
    info.subnet_timeout = config.subnet_timeout;
}

void apply_link(const Context& context, PortRef port, wire::PortInfo& info) {
    const Config& config = *context.config;
    const Topology& topology = context.fabric.topology;
    const Port& cabled = topology[port];
    info.neighbour_mtu = cabled.link.mtu;
    info.operational_vls = wire::lane_code(cabled.link.lanes);
    info.physical_error_threshold = config.physical_error_threshold;
    info.overrun_threshold = config.overrun_threshold;
    if (topology[port.node].type == NodeType::adapter) return;

    const bool toward_host = !topology[cabled.peer.node].is_switch();
    info.head_of_queue_life = toward_host ? config.leaf_head_of_queue_life : config.head_of_queue_life;
    if (topology[port.node].is_switch())
        info.vl_stall_count = toward_host ? config.leaf_vl_stall_count : config.vl_stall_count;
}

}  // namespace

LinkTraits management_traits(const wire::PortInfo& port, const wire::SwitchInfo& owner) {
    if (!owner.enhanced_port0) return {.mtu = usable_mtu(port), .lanes = 1};
    return {port.active_rate(port.capabilities()).value_or(LinkRate{}), usable_mtu(port),
            static_cast<std::uint8_t>(wire::lanes_of(port.vl_capacity))};
}

void update_link_traits(Context& context, PortRef end) {
    FabricState& fabric = context.fabric;
    const std::array<PortRef, 2> ends{end, fabric.topology[end].peer};
    std::optional<LinkRate> rate;
    LinkTraits traits{.lanes = static_cast<std::uint8_t>(wire::lanes_of(context.config->max_operational_vls))};
    for (const PortRef port : ends) {
        const wire::PortInfo& info = fabric[port].info;
        const auto reported = info.active_rate(fabric.capabilities(port));
        // An end that hides its extended speed shows a lower one.
        if (reported && (!rate || reported->megabits() > rate->megabits())) rate = reported;
        traits.mtu = std::min(traits.mtu, usable_mtu(info));
        traits.lanes = std::min<std::uint8_t>(traits.lanes, wire::lanes_of(info.vl_capacity));
        if (!reported || !is_valid(info.mtu_capacity))
            context.warn(beyond(port), {"W1130",
                                        fmt::format("{} reports a width, speed or MTU that does not exist. The least "
                                                    "is assumed.",
                                                    fabric.topology.name(port)),
                                        "Check its firmware."});
    }
    traits.rate = rate.value_or(LinkRate{Width::x1, Speed::sdr});

    for (const PortRef port : ends) {
        if (fabric.topology[port].link == traits) continue;
        fabric.topology.edit(port.node).ports[port.port].link = traits;
        fabric.needs_plan = true;
    }
}

void apply_settings(const Context& context, PortRef port, wire::PortInfo& info) {
    const Port& known = context.fabric.topology[port];
    if (known.end_port) apply_address(context, known.end_port, info);
    if (known.peer)
        apply_link(context, port, info);
    else if (port.port == management_port || !is_valid(info.neighbour_mtu))
        info.neighbour_mtu = usable_mtu(info);
}

void apply_settings(const Config& config, wire::SwitchInfo& info) {
    info.lifetime = config.switch_lifetime;
    info.port_state_changed = false;
}

}  // namespace weft
