#include "sm/port_settings.hpp"

#include "config/lane_settings.hpp"
#include "snapshot/service_level.hpp"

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
    // The SL follows from the routing. Until there is one, a port that is at work keeps the SL that it has.
    if (context.routes || info.sm_lid == Lid{}) info.sm_sl = master_sm_sl(context, id);
    info.sm_lid = topology[context.fabric.own_end_port()].lid;
    info.subnet_timeout = config.subnet_timeout;
    context.keys.apply(topology[id].guid, info);
}

// For all ports but a base port 0.
void apply_limits(const Context& context, PortRef port, wire::PortInfo& info) {
    const Config& config = *context.config;
    info.physical_error_threshold = config.physical_error_threshold;
    info.overrun_threshold = config.overrun_threshold;
    if (port.port == management_port) info.operational_vls = wire::lane_code(port0_lanes(context, port.node));
    if (!config.routing.qos) return;
    const LaneSettings& own = own_lane_settings(config, context.fabric.topology[port.node].type, port.port);
    info.vl_high_limit = own.high_limit.value_or(config.common_lanes.high_limit.value_or(0));
}

unsigned most_lanes(const Context& context, PortRef port) {
    const Config& config = *context.config;
    const Node& node = context.fabric.topology[port.node];
    const unsigned capacity = wire::lanes_of(context.fabric[port].info.vl_capacity);
    if (!config.routing.qos) return capacity;
    // Engines may count only on lanes that a switch can be told to use.
    if (node.is_switch() && !context.fabric.capabilities(port).has(wire::Capability::sl_mapping)) return 1;
    const unsigned own = own_lane_settings(config, node.type, port.port).max_lanes;
    const unsigned limit = own != 0 ? own : config.common_lanes.max_lanes;
    return limit == 0 ? capacity : std::min(capacity, wire::lanes_of(wire::lane_code(limit)));
}

// A port uses them when its link next trains. `all` is the code for all that it supports. It is left as it is if it
// supports none of those that are asked for.
void enable(std::uint8_t& field, std::uint8_t asked, std::uint8_t all, std::uint8_t supported, std::uint8_t enabled) {
    const std::uint8_t mask = asked == all ? supported : asked & supported;
    const std::uint8_t code = asked == all ? all : mask;
    if (mask != 0 && enabled != mask && enabled != code) field = code;
}

void apply_rates(const Context& context, PortRef port, wire::PortInfo& info) {
    constexpr std::uint8_t no_extended_speed = 30, all_widths = 255, width_2x = 16;
    const Config& config = *context.config;
    const wire::PortInfo& now = context.fabric[port].info;
    // As under OpenSM, "all widths" is written only where 2x exists, so a width that was pinned by hand on an FDR or
    // EDR switch stays.
    if (config.link_widths != all_widths || (now.widths_supported & width_2x) != 0)
        enable(info.widths_enabled, config.link_widths, all_widths, now.widths_supported, now.widths_enabled);
    enable(info.speeds_enabled, config.link_speeds, 15, now.speeds_supported, now.speeds_enabled);
    if (!context.fabric.capabilities(port).has(wire::Capability::extended_speeds)) return;
    if (config.extended_link_speeds != no_extended_speed)
        enable(info.extended_speeds_enabled, config.extended_link_speeds, 31, now.extended_speeds_supported,
               now.extended_speeds_enabled);
    else if (now.extended_speeds_enabled != 0 && now.extended_speeds_enabled != no_extended_speed)
        info.extended_speeds_enabled = no_extended_speed;
}

void apply_enforcement(const Context& context, PortRef port, wire::PortInfo& info) {
    const wire::SwitchInfo& owner = context.fabric.records[port.node]->switch_info;
    const bool checks = checks_partitions(context, port);
    info.enforce_inbound = checks && owner.can_enforce_inbound && context.config->enforcement != Enforcement::out;
    info.enforce_outbound = checks && owner.can_enforce_outbound && context.config->enforcement != Enforcement::in;
}

void apply_link(const Context& context, PortRef port, wire::PortInfo& info) {
    const Config& config = *context.config;
    const Topology& topology = context.fabric.topology;
    const Port& cabled = topology[port];
    info.neighbour_mtu = cabled.link.mtu;
    info.operational_vls = wire::lane_code(cabled.link.lanes);
    if (topology[port.node].type == NodeType::adapter) return;

    const bool toward_host = !topology[cabled.peer.node].is_switch();
    info.head_of_queue_life = toward_host ? config.leaf_head_of_queue_life : config.head_of_queue_life;
    if (!topology[port.node].is_switch()) return;
    info.vl_stall_count = toward_host ? config.leaf_vl_stall_count : config.vl_stall_count;
    apply_enforcement(context, port, info);
    apply_rates(context, port, info);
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
        traits.lanes = std::min<std::uint8_t>(traits.lanes, most_lanes(context, port));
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

bool checks_partitions(const Context& context, PortRef port) {
    const Topology& topology = context.fabric.topology;
    const PortRef peer = topology[port].peer;
    return context.config->enforcement != Enforcement::off && peer && !topology[peer.node].is_switch() &&
           context.fabric.records[port.node]->switch_info.partition_enforcement_capacity > 0;
}

unsigned port0_lanes(const Context& context, NodeId node) {
    const PortRef port{node, management_port};
    return std::min({wire::lanes_of(context.fabric[port].info.operational_vls), most_lanes(context, port),
                     wire::lanes_of(context.config->max_operational_vls)});
}

Sl master_sm_sl(const Context& context, EndPortId port) {
    const FabricState& fabric = context.fabric;
    if (!context.routes) return context.config->sm_sl;
    return routed_level(fabric.topology, *context.routes->lanes, port, fabric.own_end_port(), context.config->sm_sl);
}

bool has_acknowledged_settings(const Context& context, PortRef port) {
    const Port& known = context.fabric.topology[port];
    if (!known.end_port && (!known.peer || known.held_out)) return true;
    const wire::PortInfo now = context.fabric[port].info.unchanged();
    wire::PortInfo wanted = now;
    apply_settings(context, port, wanted);
    return wanted == now;
}

void apply_settings(const Context& context, PortRef port, wire::PortInfo& info) {
    const Port& known = context.fabric.topology[port];
    if (known.end_port) apply_address(context, known.end_port, info);
    if (known.peer || context.fabric.records[port.node]->switch_info.enhanced_port0) apply_limits(context, port, info);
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
