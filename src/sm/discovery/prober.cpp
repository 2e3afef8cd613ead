#include "sm/discovery/prober.hpp"

#include "base/text.hpp"

namespace weft::sm {
namespace {

using wire::NodeDescription;
using wire::NodeInfo;
using wire::PortInfo;

bool is_switch(const NodeInfo& info) { return info.node_type == static_cast<std::uint8_t>(NodeType::switch_node); }

// What makes this NodeInfo impossible. Empty if nothing does.
std::string flaw_in(const NodeInfo& info, bool is_local) {
    if (info.node_type < 1 || info.node_type > 3) return fmt::format("is of the unknown type {}", info.node_type);
    if (info.port_count == 0 || info.port_count == no_port.value())
        return fmt::format("claims to have {} ports", info.port_count);
    if (!info.node_guid || !info.port_guid) return "has the GUID 0";
    const bool may_be_port0 = is_local && is_switch(info);
    if ((info.local_port == management_port && !may_be_port0) || info.local_port.value() > info.port_count)
        return fmt::format("answers from port {}, which it does not have", info.local_port);
    return {};
}

// For a node that is not in the topology. Callers add its place, which tells it from another of the same name.
std::string name_from(const NodeInfo& info, const Reply<NodeDescription>& description) {
    const std::string text = description->text();
    return trimmed(text).empty() ? to_string(info.node_guid) : std::string(trimmed(text));
}

}  // namespace

bool Prober::is_answer_of(const NodeInfo& info, PortRef port) const {
    return info.local_port == port.port && is_same_device(info, port.node);
}

bool Prober::is_same_device(const NodeInfo& info, NodeId node) const {
    const NodeInfo& known = fabric_.records[node]->info;
    if (info.node_guid != known.node_guid || info.node_type != known.node_type || info.port_count != known.port_count ||
        info.local_port.value() > info.port_count)
        return false;
    const EndPortId port = topology_[node].ports[is_switch(info) ? management_port : info.local_port].end_port;
    return topology_.find_end_port(info.port_guid) == port;
}

void Prober::describe(NodeId node, const Reply<NodeDescription>& description) {
    if (description && fabric_.records[node]->description != *description)
        fabric_.records[node].edit().description = *description;
    editor_.name_node(node);
}

Task<> Prober::read_description(NodeId node) {
    const auto description = co_await devices_.get<NodeDescription>(Target{node});
    describe(node, description);
}

Task<bool> Prober::identify_own_port() {
    const auto info = co_await devices_.get<NodeInfo>(Target{});
    if (!info || !flaw_in(*info, true).empty()) co_return false;
    fabric_.own = enter_port(*info);
    fabric_.arrived.insert(fabric_.own_end_port());
    if (is_switch(*info)) devices_.directed_routes.extend({}, fabric_.own.node);
    co_return true;
}

Task<bool> Prober::reread_own_adapter() {
    const NodeId own = fabric_.own.node;
    if (!devices_.is_usable(fabric_.own)) co_return false;
    co_await read_description(own);
    // The modifier of later PortInfo requests depends on the CapabilityMask.
    if (fabric_[fabric_.own].info.state == wire::PortState::no_change) {
        const auto port = co_await devices_.get<PortInfo>(Target{own}, fabric_.own.port.value());
        if (port) fabric_.edit(fabric_.own).info.capability_mask = port->capability_mask;
    }
    fabric_.dirty.insert(own);
    co_return true;
}

Task<Prober::Finding> Prober::probe(PortRef from, Effort effort) {
    const auto info = co_await devices_.get<NodeInfo>(beyond(from), 0, effort);
    if (!fabric_.is_present(from)) co_return Finding{};
    if (!info) {
        devices_.failed(beyond(from), info.failure, "say what it is");
        co_return Finding{};
    }

    const PortRef before = topology_[from].peer;
    if (before && !is_answer_of(*info, before)) {
        const PortInfo own_end = fabric_[from].info;
        editor_.remove_cable(from);
        if (!fabric_.is_present(from)) co_return Finding{};
        fabric_.store(from, own_end);
        if (topology_[before.node].is_switch()) agenda_.look_at({before.node});
    }

    const Sighting seen{from, *info, effort};
    if (const std::string flaw = flaw_in(*info, false); !flaw.empty()) {
        Diagnostic diagnostic{"W1120", fmt::format("{}, and is set aside.", flaw), "Check its firmware."};
        co_await set_aside(seen, std::move(diagnostic));
        co_return Finding{};
    }
    if (is_switch(*info)) co_return co_await meet_switch(seen);
    co_return co_await meet_adapter(seen);
}

Task<Prober::Finding> Prober::meet_switch(Sighting seen) {
    const bool has_its_guids = co_await claim_guids(seen);
    if (!has_its_guids) co_return Finding{};
    const NodeId known = topology_.find_node(seen.info.node_guid);
    if (!known || !fabric_.is_present({known, management_port})) {
        const NodeId node = enter_port(seen.info).node;
        const PortRef far{node, seen.info.local_port};
        topology_.set_present(topology_[node].switch_id, true);
        for (const PortNum port : topology_[node].ports.ids()) fabric_.edit({node, port}).info = {};
        fabric_.arrived.insert(topology_[PortRef{node, management_port}].end_port);
        connect(seen.from, far);
        devices_.directed_routes.extend(seen.from, node);
        co_return Finding{far, true};
    }

    const PortRef far{known, seen.info.local_port};
    if (topology_[seen.from].peer == far) co_return Finding{far};
    const bool is_cabled_back = co_await leads_back(seen, known);
    if (!is_cabled_back) co_return Finding{};
    if (topology_[far].peer != seen.from) {
        if (const PortRef old = topology_[far].peer) agenda_.look_at(fabric_.target_of(old));
        editor_.remove_cable(far);
        if (!fabric_.is_present(seen.from) || !fabric_.is_present(far)) {
            agenda_.look_at(beyond(seen.from));
            co_return Finding{};
        }
        connect(seen.from, far);
    }
    co_return Finding{far};
}

// A second switch with the same GUID answers just as the first does. But only the real one finds us behind that port.
Task<bool> Prober::leads_back(Sighting seen, NodeId known) {
    const PortRef far{known, seen.info.local_port};
    Scheduler& smps = devices_.smps;
    const auto back = co_await smps.get<NodeInfo>(beyond(far), 0, seen.effort);
    if (!fabric_.is_present(seen.from)) co_return false;
    if (back && is_answer_of(*back, seen.from) && fabric_.is_present(far)) co_return true;

    const auto port = co_await smps.get<PortInfo>(Target{known}, far.port.value(), seen.effort);
    const auto there = co_await smps.get<NodeInfo>(Target{known}, 0, seen.effort);
    const auto here = co_await smps.get<NodeInfo>(beyond(seen.from), 0, seen.effort);
    if (!fabric_.is_present(seen.from)) co_return false;
    const bool leads_elsewhere = back || (port && !port->link_is_up());
    // A cable that is being moved can look the same, but not twice.
    const bool second_time = devices_.quarantine.remembers(beyond(seen.from));
    if (leads_elsewhere && second_time && there && there->node_guid == seen.info.node_guid && here &&
        *here == seen.info) {
        co_await set_aside_duplicate(seen, seen.info.node_guid, PortRef{known, there->local_port});
    } else {
        devices_.failed(beyond(seen.from), {Failure::Kind::silence}, "lead back over its cable");
        agenda_.doubt_route_to({known});
    }
    co_return false;
}

Task<Prober::Finding> Prober::meet_adapter(Sighting seen) {
    const Target target = beyond(seen.from);
    Scheduler& smps = devices_.smps;
    const PortNum number = seen.info.local_port;
    const auto description = co_await smps.get<NodeDescription>(target, 0, seen.effort);
    auto port = co_await smps.get<PortInfo>(target, number.value(), seen.effort);
    if (port && port->capabilities().has(wire::Capability::extended_speeds) && port->extended_speed_active == 0)
        port = co_await smps.get<PortInfo>(target, port_info_modifier(number, port->capabilities()), seen.effort);
    if (!fabric_.is_present(seen.from)) co_return Finding{};
    if (!port || (!description && !devices_.quarantine.remembers(target))) {
        devices_.failed(target, port ? description.failure : port.failure, "report on its port",
                        fabric_.placed(name_from(seen.info, description), seen.from));
        co_return Finding{};
    }
    const bool has_its_guids = co_await claim_guids(seen);
    if (!has_its_guids) co_return Finding{};

    const PortRef far = enter_port(seen.info);
    const PortInfo before = fabric_[far].info;
    const bool is_new = topology_[seen.from].peer != far;
    describe(far.node, description);
    if (is_new || port->state < before.state || port->sm_lid != before.sm_lid) {
        fabric_.forget_tables(far);
        fabric_.reregister.insert(topology_[far].end_port);
    }
    if (!is_new && port->state == wire::PortState::active && before.state == wire::PortState::active) {
        if (std::tie(port->lid, port->sm_lid, port->subnet_prefix) !=
            std::tie(before.lid, before.sm_lid, before.subnet_prefix))
            reporter_.note_change(
                fmt::format("{} holds another LID, SM LID or prefix than it last acknowledged", fabric_.name(target)));
        // These were accepted, and writing them again for a port that does not show them back would cost it its link.
        port.value.neighbour_mtu = before.neighbour_mtu;
        port.value.operational_vls = before.operational_vls;
    }
    fabric_.store(far, *port);
    if (is_new) connect(seen.from, far);
    fabric_.arrived.insert(topology_[far].end_port);
    co_return Finding{far};
}

// A port in the topology that has one of the GUIDs just seen, at another place or in another kind of node.
PortRef Prober::guid_conflict_of(const Sighting& seen) const {
    const NodeId node = topology_.find_node(seen.info.node_guid);
    const bool same = node && is_same_device(seen.info, node);
    if (same && is_switch(seen.info)) return {};

    const EndPortId holder = topology_.find_end_port(seen.info.port_guid);
    if (holder) {
        const PortRef at = topology_[holder].at;
        const bool unplugged_own = same && at == fabric_.own && !topology_[at].peer;
        if (fabric_.is_present(at) && topology_[at].peer != seen.from && !unplugged_own) return at;
    }
    if (same) return {};
    for (const NodeId claimant : {node, holder ? topology_[holder].at.node : NodeId{}}) {
        if (!claimant) continue;
        for (const PortNum port : topology_[claimant].ports.ids())
            if (topology_[claimant].ports[port].end_port && fabric_.is_present({claimant, port}))
                return {claimant, port};
    }
    return {};
}

// Each port with the same GUID is asked again at its own place. If it is no longer there, its cable has moved; if it
// is, the GUID is a duplicate, and this returns false.
Task<bool> Prober::claim_guids(Sighting seen) {
    while (const PortRef other = guid_conflict_of(seen)) {
        const auto there = co_await devices_.get<NodeInfo>(fabric_.target_of(other), 0, seen.effort);
        if (!fabric_.is_present(seen.from)) co_return false;
        if (!fabric_.is_present(other)) continue;
        const Guid guid = topology_[topology_[other].end_port].guid;
        if (other == fabric_.own || (there && there->port_guid == guid)) {
            const Guid shared =
                topology_.find_end_port(seen.info.port_guid) ? seen.info.port_guid : seen.info.node_guid;
            co_await set_aside_duplicate(seen, shared, other);
            co_return false;
        }
        if (topology_[other.node].is_switch()) {
            for (const PortRef neighbour : editor_.remove_switch(other.node)) agenda_.look_at({neighbour.node});
        } else {
            agenda_.look_at({topology_[other].peer.node});
            editor_.remove_cable(other);
        }
        if (!fabric_.is_present(seen.from)) co_return false;
    }
    co_return true;
}

Task<> Prober::set_aside_duplicate(Sighting seen, Guid guid, PortRef other) {
    const PortRef place = topology_[other].peer;
    const std::string first = place ? fabric_.placed(topology_.name(other.node), place) : topology_.name(other.node);
    Diagnostic diagnostic{"E1121", fmt::format("has the GUID {}, and so has {}. The former is set aside.", guid, first),
                          "GUIDs must be unique: give one of the two its own, or unplug it."};
    co_await set_aside(seen, std::move(diagnostic));
}

// The node's name is put in front of the diagnostic's cause.
Task<> Prober::set_aside(Sighting seen, Diagnostic diagnostic) {
    const auto description = co_await devices_.get<NodeDescription>(beyond(seen.from), 0, Effort::hasty);
    if (!fabric_.is_present(seen.from)) co_return;
    diagnostic.cause =
        fmt::format("{} {}", fabric_.placed(name_from(seen.info, description), seen.from), diagnostic.cause);
    reporter_.warn(beyond(seen.from), std::move(diagnostic));
    devices_.set_aside(beyond(seen.from));
}

// claim_guids() must have succeeded.
NodeId Prober::enter_node(const NodeInfo& info) {
    NodeId node = topology_.find_node(info.node_guid);
    if (!node || !is_same_device(info, node)) {
        if (node) topology_.retire(node);
        if (const EndPortId holder = topology_.find_end_port(info.port_guid))
            topology_.retire(topology_[holder].at.node);
        return editor_.add_node(info, {});
    }
    note_system_guid(node, info.system_guid);
    return node;
}

void Prober::note_system_guid(NodeId node, Guid guid) {
    if (topology_[node].system_guid == guid) return;
    topology_.edit(node).system_guid = guid;
    fabric_.records[node].edit().info.system_guid = guid;
}

PortRef Prober::enter_port(const NodeInfo& info) {
    const PortRef port{enter_node(info), is_switch(info) ? management_port : info.local_port};
    if (!topology_[port].end_port) topology_.add_end_port(port, info.port_guid);
    return port;
}

void Prober::connect(PortRef from, PortRef to) {
    topology_.connect(from, to);
    // The manager's own adapter gets no LID while it has no cable.
    if (const EndPortId own = topology_[from].end_port) fabric_.arrived.insert(own);
    fabric_.needs_plan = true;
    if (!subnet_.progress.subnet_is_up || devices_.is_flapping(from)) return;
    reporter_.note_change(topology_[to].end_port
                              ? fmt::format("{} joined", fabric_.name(beyond(from)))
                              : fmt::format("{} to {} is up", topology_.name(from), topology_.name(to)));
}

}  // namespace weft::sm
