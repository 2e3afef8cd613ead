#include "sm/steps/port_info/port_settings.hpp"

#include "config/qos/vl_settings.hpp"
#include "snapshot/routed_sl.hpp"

namespace weft::sm {
namespace {

void apply_address(const Subnet& subnet, EndPortId id, wire::PortInfo& info) {
    const Config& config = *subnet.wanted.config;
    const Topology& topology = subnet.fabric.topology;
    info.subnet_prefix = config.subnet_prefix;
    info.lid = topology[id].lid;
    info.lmc = topology[id].lmc;
    // The SL follows from the routing. Until there is one, a port that is at work keeps the SL that it has.
    if (subnet.wanted.routes || subnet.wanted.recalled_routes || info.sm_lid == Lid{})
        info.sm_sl = master_sm_sl(subnet, id);
    info.sm_lid = topology[subnet.fabric.own_end_port()].lid;
    info.subnet_timeout = config.subnet_timeout;
    subnet.devices.keys.apply(topology[id].guid, info);
}

// For all ports but a base port 0.
void apply_limits(const Subnet& subnet, PortRef port, wire::PortInfo& info) {
    const Config& config = *subnet.wanted.config;
    info.physical_error_threshold = config.physical_error_threshold;
    info.overrun_threshold = config.overrun_threshold;
    if (port.port == management_port) info.operational_vls = wire::encode_vl_count(port0_vls(subnet, port.node));
    if (!config.routing.qos) return;
    const VlSettings& own = own_vl_settings(config, subnet.fabric.topology[port.node].type, port.port);
    info.vl_high_limit = own.high_limit.value_or(config.common_vls.high_limit.value_or(0));
}

// Sets the enabled widths or speeds, which a port uses when its link next trains. `all` is the code for "all that it
// supports". The field is left alone if the port supports none of those that are asked for.
void enable(std::uint8_t& field, std::uint8_t asked, std::uint8_t all, std::uint8_t supported, std::uint8_t enabled) {
    const std::uint8_t mask = asked == all ? supported : asked & supported;
    const std::uint8_t code = asked == all ? all : mask;
    if (mask != 0 && enabled != mask && enabled != code) field = code;
}

void apply_rates(const Subnet& subnet, PortRef port, wire::PortInfo& info) {
    constexpr std::uint8_t no_extended_speed = 30, all_widths = 255, width_2x = 16;
    const Config& config = *subnet.wanted.config;
    const wire::PortInfo& now = subnet.fabric[port].info;
    // As under OpenSM, "all widths" is written only where 2x exists, so a width that was pinned by hand on an FDR or
    // EDR switch stays.
    if (config.link_widths != all_widths || (now.widths_supported & width_2x) != 0)
        enable(info.widths_enabled, config.link_widths, all_widths, now.widths_supported, now.widths_enabled);
    enable(info.speeds_enabled, config.link_speeds, 15, now.speeds_supported, now.speeds_enabled);
    if (!subnet.fabric.capabilities(port).has(wire::Capability::extended_speeds)) return;
    if (config.extended_link_speeds != no_extended_speed)
        enable(info.extended_speeds_enabled, config.extended_link_speeds, 31, now.extended_speeds_supported,
               now.extended_speeds_enabled);
    else if (now.extended_speeds_enabled != 0 && now.extended_speeds_enabled != no_extended_speed)
        info.extended_speeds_enabled = no_extended_speed;
}

void apply_enforcement(const Subnet& subnet, PortRef port, wire::PortInfo& info) {
    const wire::SwitchInfo& owner = subnet.fabric.records[port.node]->switch_info;
    const bool checks = checks_partitions(subnet, port);
    info.enforce_inbound = checks && owner.can_enforce_inbound && subnet.wanted.config->enforcement != Enforcement::out;
    info.enforce_outbound =
        checks && owner.can_enforce_outbound && subnet.wanted.config->enforcement != Enforcement::in;
}

void apply_link(const Subnet& subnet, PortRef port, wire::PortInfo& info) {
    const Config& config = *subnet.wanted.config;
    const Topology& topology = subnet.fabric.topology;
    const Port& cabled = topology[port];
    info.neighbour_mtu = cabled.link.mtu;
    info.operational_vls = wire::encode_vl_count(cabled.link.vls);
    if (topology[port.node].type == NodeType::adapter) return;

    const bool toward_host = !topology[cabled.peer.node].is_switch();
    info.head_of_queue_life = toward_host ? config.leaf_head_of_queue_life : config.head_of_queue_life;
    if (!topology[port.node].is_switch()) return;
    info.vl_stall_count = toward_host ? config.leaf_vl_stall_count : config.vl_stall_count;
    apply_enforcement(subnet, port, info);
    apply_rates(subnet, port, info);
}

}  // namespace

Mtu usable_mtu(const wire::PortInfo& port) { return is_valid(port.mtu_capacity) ? port.mtu_capacity : Mtu::bytes256; }

unsigned most_vls(const Subnet& subnet, PortRef port) {
    const Config& config = *subnet.wanted.config;
    const Node& node = subnet.fabric.topology[port.node];
    const unsigned capacity = wire::decode_vl_count(subnet.fabric[port].info.vl_capacity);
    if (!config.routing.qos) return capacity;
    // Engines may count only on VLs that a switch can be told to use.
    if (node.is_switch() && !subnet.fabric.capabilities(port).has(wire::Capability::sl_mapping)) return 1;
    const unsigned own = own_vl_settings(config, node.type, port.port).max_vls;
    const unsigned limit = own != 0 ? own : config.common_vls.max_vls;
    return limit == 0 ? capacity : std::min(capacity, wire::decode_vl_count(wire::encode_vl_count(limit)));
}

LinkTraits management_traits(const wire::PortInfo& port, const wire::SwitchInfo& owner) {
    if (!owner.enhanced_port0) return {.mtu = usable_mtu(port), .vls = 1};
    return {port.active_rate(port.capabilities()).value_or(LinkRate{}), usable_mtu(port),
            static_cast<std::uint8_t>(wire::decode_vl_count(port.vl_capacity))};
}

bool checks_partitions(const Subnet& subnet, PortRef port) {
    const Topology& topology = subnet.fabric.topology;
    const PortRef peer = topology[port].peer;
    return subnet.wanted.config->enforcement != Enforcement::off && peer && !topology[peer.node].is_switch() &&
           subnet.fabric.records[port.node]->switch_info.partition_enforcement_capacity > 0;
}

unsigned port0_vls(const Subnet& subnet, NodeId node) {
    const PortRef port{node, management_port};
    return std::min({wire::decode_vl_count(subnet.fabric[port].info.operational_vls), most_vls(subnet, port),
                     wire::decode_vl_count(subnet.wanted.config->max_operational_vls)});
}

Sl master_sm_sl(const Subnet& subnet, EndPortId port) {
    const FabricState& fabric = subnet.fabric;
    const auto& routes = subnet.wanted.routes ? subnet.wanted.routes : subnet.wanted.recalled_routes;
    if (!routes) return subnet.wanted.config->sm_sl;
    return routed_sl(fabric.topology, *routes->vls, port, fabric.own_end_port(), subnet.wanted.config->sm_sl);
}

void apply_settings(const Subnet& subnet, PortRef port, wire::PortInfo& info) {
    const Port& known = subnet.fabric.topology[port];
    if (known.end_port) apply_address(subnet, known.end_port, info);
    if (known.peer || subnet.fabric.records[port.node]->switch_info.enhanced_port0) apply_limits(subnet, port, info);
    if (known.peer)
        apply_link(subnet, port, info);
    else if (port.port == management_port || !is_valid(info.neighbour_mtu))
        info.neighbour_mtu = usable_mtu(info);
}

void apply_settings(const Config& config, wire::SwitchInfo& info) {
    info.lifetime = config.switch_lifetime;
    info.port_state_changed = false;
}

}  // namespace weft::sm
