#include "sm/steps/vl_tables/wanted_vl_tables.hpp"

#include "sm/steps/port_info/port_settings.hpp"

namespace weft::sm {

WantedVlTables::WantedVlTables(const Subnet& subnet)
    : subnet_(subnet),
      config_(subnet.wanted.config),
      routed_(subnet.wanted.routes ? subnet.wanted.routes->vls : Shared<VlAssignment>()),
      tables_(*subnet.wanted.config, *routed_) {}

bool WantedVlTables::is_current() const {
    const Wanted& wanted = subnet_.wanted;
    return config_ == wanted.config && (!wanted.routes || routed_.shares_with(wanted.routes->vls));
}

bool WantedVlTables::has_tables(PortRef port) const {
    const Topology& topology = subnet_.fabric.topology;
    const SwitchId id = topology[port.node].switch_id;
    if (!config_->routing.qos) return false;
    return port.port == management_port ? id && topology[id].enhanced_port0 : static_cast<bool>(topology[port].peer);
}

bool WantedVlTables::has_maps(PortRef port) const {
    return has_tables(port) && subnet_.fabric.capabilities(port).has(wire::Capability::sl_mapping);
}

bool WantedVlTables::has_arbitration(PortRef port) const {
    return has_tables(port) && wire::decode_vl_count(subnet_.fabric[port].info.vl_capacity) > 1;
}

unsigned WantedVlTables::vl_count(PortRef port) const {
    return port.port == management_port ? port0_vls(subnet_, port.node) : subnet_.fabric.topology[port].link.vls;
}

WantedVlTables::Maps WantedVlTables::maps(PortRef port) const {
    const Topology& topology = subnet_.fabric.topology;
    const Node& node = topology[port.node];
    const bool differ_by_input = !routed_->map_choices.empty() || port.port == management_port;
    Maps maps(node.is_switch() ? node.ports.size() : 1, tables_.sl2vl(topology, port, management_port, vl_count(port)));
    for (std::size_t input = 1; input < maps.size() && differ_by_input; ++input)
        maps[input] = tables_.sl2vl(topology, port, PortNum{input}, vl_count(port));
    return maps;
}

VlPolicy::Arbitration WantedVlTables::arbitration(PortRef port) const {
    const FabricState& fabric = subnet_.fabric;
    return tables_.arbitration(fabric.topology[port.node], port.port, fabric[port].info, vl_count(port));
}

bool WantedVlTables::are_acknowledged(PortRef port) const {
    const PortTables none;
    const PortTables& held = subnet_.fabric[port].tables ? *subnet_.fabric[port].tables : none;
    return (!has_maps(port) || (!held.refused_sl2vl && held.sl2vl == maps(port))) &&
           (!has_arbitration(port) || (!held.refused_arbitration && held.arbitration == arbitration(port)));
}

}  // namespace weft::sm
