#include "sm/discovery/topology_editor.hpp"

#include "routing/engines/general/layers.hpp"
#include "sm/steps/port_info/port_settings.hpp"

namespace weft::sm {

NodeId TopologyEditor::add_node(const wire::NodeInfo& info, std::string description) {
    const NodeId id = topology_.add_node({.type = static_cast<NodeType>(info.node_type),
                                          .guid = info.node_guid,
                                          .system_guid = info.system_guid,
                                          .description = std::move(description),
                                          .vendor_id = info.vendor_id,
                                          .device_id = info.device_id},
                                         info.port_count, info.port_guid);
    NodeRecord record{.info = info};
    record.ports.resize(info.port_count + 1);
    fabric_.records.add(Shared<NodeRecord>(std::move(record)));
    fabric_.incarnations.add(0);
    fabric_.lfts.resize(topology_.switches().size());
    fabric_.lft_knowledge.resize(topology_.switches().size());
    return id;
}

void TopologyEditor::name_node(NodeId node) {
    const auto& names = wanted_.config->node_names;
    const auto given = names.find(topology_[node].guid);
    std::string name = given != names.end() ? given->second : fabric_.records[node]->description.text();
    // Jobs know their hosts by name, and a host that boots gets its name some time after its link.
    fabric_.needs_plan |= !wanted_.jobs->empty() && name != topology_[node].description;
    topology_.describe(node, std::move(name));
}

void TopologyEditor::update_link_traits(PortRef end) {
    const std::array<PortRef, 2> ends{end, topology_[end].peer};
    std::optional<LinkRate> rate;
    LinkTraits traits{.vls = static_cast<std::uint8_t>(wire::decode_vl_count(wanted_.config->max_operational_vls))};
    for (const PortRef port : ends) {
        const wire::PortInfo& info = fabric_[port].info;
        const auto reported = info.active_rate(fabric_.capabilities(port));
        // An end that hides its extended speed shows a lower one.
        if (reported && (!rate || reported->megabits() > rate->megabits())) rate = reported;
        traits.mtu = std::min(traits.mtu, usable_mtu(info));
        traits.vls = std::min<std::uint8_t>(traits.vls, most_vls(subnet_, port));
        if (!reported || !is_valid(info.mtu_capacity))
            reporter_.warn(beyond(port), {"W1130",
                                          fmt::format("{} reports a width, speed or MTU that does not exist. The least "
                                                      "is assumed.",
                                                      topology_.name(port)),
                                          "Check its firmware."});
    }
    traits.rate = rate.value_or(LinkRate{Width::x1, Speed::sdr});

    for (const PortRef port : ends) {
        if (topology_[port].link == traits) continue;
        topology_.edit(port.node).ports[port.port].link = traits;
        fabric_.needs_plan = true;
    }
}

bool TopologyEditor::take_change(const IntentChange& change) {
    if (change.node_names)
        for (const NodeId node : topology_.nodes()) name_node(node);
    if (!change.links) return false;
    const unsigned vls_before = common_vls(SwitchGraph(topology_));
    for (const NodeId node : topology_.nodes())
        for (const PortNum number : topology_[node].ports.ids())
            if (topology_[node].ports[number].peer) update_link_traits({node, number});
    return common_vls(SwitchGraph(topology_)) != vls_before;
}

void TopologyEditor::note_departure(PortRef port) {
    if (const EndPortId id = port ? topology_[port].end_port : EndPortId{}) fabric_.departed.insert(id);
}

void TopologyEditor::remove_cable(PortRef end) {
    const PortRef far = topology_[end].peer;
    if (!far) return;
    topology_.disconnect(end);
    fabric_.needs_plan = true;
    for (const PortRef port : {end, far}) {
        note_departure(port);
        devices_.quarantine.forget(beyond(port));
        // Whatever is found there next is then taken for new.
        fabric_.edit(port).info.state = wire::PortState::down;
    }
    remove_switches(devices_.directed_routes.cut(end.node, far.node));
}

std::vector<PortRef> TopologyEditor::remove_switch(NodeId node) {
    std::vector<PortRef> neighbours;
    if (node == fabric_.own.node) return neighbours;
    for (const Port& port : topology_[node].ports)
        if (port.peer) neighbours.push_back(port.peer);
    remove_switches({topology_[node].switch_id});
    recompute_directed_routes();
    std::erase_if(neighbours, [this](PortRef port) { return !fabric_.is_present(port); });
    return neighbours;
}

void TopologyEditor::set_aside_switch(NodeId node) {
    for (const PortRef neighbour : remove_switch(node)) devices_.set_aside(beyond(neighbour));
}

void TopologyEditor::remove_switches(const std::vector<SwitchId>& lost) {
    for (const SwitchId id : lost) {
        const NodeId node = topology_[id].node;
        reporter_.note_change(fmt::format("switch {} is gone", topology_.name(id)));
        note_departure({node, management_port});
        for (const PortNum port : topology_[node].ports.ids()) {
            note_departure(topology_[PortRef{node, port}].peer);
            devices_.quarantine.forget({node, port});
        }
        topology_.set_present(id, false);
        fabric_.forget_tables({node, management_port});
    }
}

}  // namespace weft::sm
