#include "sm/wanted_lanes.hpp"

#include "sm/port_settings.hpp"

namespace weft {

WantedLanes::WantedLanes(const Context& context)
    : context_(context),
      routed_(context.routes ? context.routes->lanes : Shared<Lanes>()),
      tables_(*context.config, *routed_) {}

bool WantedLanes::has_tables(PortRef port) const {
    const Topology& topology = context_.fabric.topology;
    const SwitchId id = topology[port.node].switch_id;
    if (!context_.config->routing.qos) return false;
    return port.port == management_port ? id && topology[id].enhanced_port0 : static_cast<bool>(topology[port].peer);
}

bool WantedLanes::has_maps(PortRef port) const {
    return has_tables(port) && context_.fabric.capabilities(port).has(wire::Capability::sl_mapping);
}

bool WantedLanes::has_arbitration(PortRef port) const {
    return has_tables(port) && wire::lanes_of(context_.fabric[port].info.vl_capacity) > 1;
}

unsigned WantedLanes::lane_count(PortRef port) const {
    return port.port == management_port ? port0_lanes(context_, port.node) : context_.fabric.topology[port].link.lanes;
}

WantedLanes::Maps WantedLanes::maps(PortRef port) const {
    const Topology& topology = context_.fabric.topology;
    const Node& node = topology[port.node];
    const bool differ_by_input = !routed_->map_choices.empty() || port.port == management_port;
    Maps maps(node.is_switch() ? node.ports.size() : 1,
              tables_.lane_map(topology, port, management_port, lane_count(port)));
    for (std::size_t input = 1; input < maps.size() && differ_by_input; ++input)
        maps[input] = tables_.lane_map(topology, port, PortNum{input}, lane_count(port));
    return maps;
}

LaneTables::Arbitration WantedLanes::arbitration(PortRef port) const {
    const FabricState& fabric = context_.fabric;
    return tables_.arbitration(fabric.topology[port.node], port.port, fabric[port].info, lane_count(port));
}

bool WantedLanes::are_acknowledged(PortRef port) const {
    const PortTables none;
    const PortTables& held = context_.fabric[port].tables ? *context_.fabric[port].tables : none;
    return (!has_maps(port) || (!held.refused_lane_maps && held.lane_maps == maps(port))) &&
           (!has_arbitration(port) || (!held.refused_arbitration && held.arbitration == arbitration(port)));
}

}  // namespace weft
