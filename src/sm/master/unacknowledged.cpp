#include "sm/master/unacknowledged.hpp"

#include "base/text.hpp"
#include "sm/state/loose_ends.hpp"

namespace weft::sm {
namespace {

constexpr const char* catches_up =
    "It gets the change as soon as it answers again. Until then, disable or unplug it if "
    "the old state is not safe.";

struct LaggingPort {
    std::string name;
    std::string lacks;
};

bool carries_traffic(const FabricState& fabric, PortRef port) {
    if (!fabric.is_present(port)) return false;
    const SwitchId id = fabric.topology[port.node].switch_id;
    return id && port.port == management_port ? fabric.is_live(id) : fabric[port].info.state >= wire::PortState::armed;
}

std::vector<LaggingPort> lagging_ports(const Subnet& subnet, const Steps& steps, const auto& nodes) {
    const FabricState& fabric = subnet.fabric;
    const Topology& topology = fabric.topology;
    std::vector<LaggingPort> found;
    for (const NodeId node : nodes)
        for (const PortNum number : topology[node].ports.ids()) {
            const PortRef port{node, number};
            const Port& known = topology[port];
            if (!carries_traffic(fabric, port) || known.held_out) continue;
            if (!known.peer && !known.end_port) {
                // Nobody has ever answered here, so what it holds is unknown. On an open fabric that does no harm.
                if (subnet.wanted.config->partitions || subnet.wanted.config->tenants)
                    found.push_back({fabric.name(beyond(port)), "P_Keys"});
            } else if (std::string lacks = steps.lacked_by(port); !lacks.empty()) {
                found.push_back(
                    {known.end_port ? topology.name(known.end_port) : topology.name(port), std::move(lacks)});
            }
        }
    return found;
}

bool has_its_routes(const Subnet& subnet, SwitchId id) {
    return subnet.fabric.lft_knowledge[id].current && subnet.wanted.routes->tables.has(id) &&
           subnet.fabric.lfts[id] == subnet.wanted.routes->tables[id];
}

// An unanswered write may or may not have been applied, and what the switch then holds is the old entry or the new.
bool may_forward_to(const Subnet& subnet, PortRef port) {
    const FabricState& fabric = subnet.fabric;
    const SwitchId id = fabric.topology[port.node].switch_id;
    if (!id || !carries_traffic(fabric, port)) return false;
    if (has_its_routes(subnet, id) && fabric.topology[port].peer) return false;
    return fabric.lfts[id].block_count() == 0 || fabric.forwards_to({id, port.port});
}

}  // namespace

Diagnostics ports_behind_policy(const Subnet& subnet, const Steps& steps) {
    Diagnostics found;
    for (const auto& [name, lacks] : lagging_ports(subnet, steps, subnet.fabric.topology.nodes()))
        found.push_back({"E8112", fmt::format("{} has not acknowledged its {}.", name, lacks),
                         lacks == "M_Key" ? "It gets the key once that is stored in the cache folder." : catches_up});
    return found;
}

std::optional<Diagnostic> summary_of_ports_behind_policy(const Subnet& subnet, const Steps& steps) {
    constexpr std::size_t most_named = 4;
    IdSet<NodeId> nodes;
    for (const Target target : subnet.devices.quarantine.faulty()) {
        nodes.insert(target.via);
        if (const PortRef port = subnet.fabric.port_at(target)) nodes.insert(port.node);
    }
    if (nodes.empty()) return std::nullopt;
    const std::vector<LaggingPort> ports = lagging_ports(subnet, steps, nodes.ids());
    if (ports.empty()) return std::nullopt;
    std::vector<std::string> names;
    for (const auto& [name, lacks] : std::span(ports).first(std::min(ports.size(), most_named)))
        names.push_back(fmt::format("{} lacks its {}", name, lacks));
    return Diagnostic{"W1177",
                      fmt::format("The policy is not in force on {}: {}{}.", counted(ports.size(), "port"),
                                  fmt::join(names, "; "), ports.size() > most_named ? "; ..." : ""),
                      "`weft reload` names them all. Each gets the policy as soon as it answers again."};
}

Diagnostics switches_behind_routing(const Subnet& subnet) {
    const Topology& topology = subnet.fabric.topology;
    Diagnostics found;
    for (const SwitchId id : topology.switches())
        if (topology[id].present && !has_its_routes(subnet, id))
            found.push_back({"E8113", fmt::format("Switch {} has not acknowledged its new routes.", topology.name(id)),
                             "It forwards by its old ones until it answers again. Restart it if it does not."});
    return found;
}

Diagnostics switches_behind_drain(const Subnet& subnet, Drain drain) {
    const Topology& topology = subnet.fabric.topology;
    const NodeId node = topology.find_node(drain.node);
    Diagnostics found;
    if (!node) return found;
    for (const PortNum number : topology[node].external_ports()) {
        if (drain.port != management_port && drain.port != number) continue;
        const PortRef near{node, number};
        // Behind an Active port with no known peer, a switch may forward by an LFT that was never read.
        const bool leads_to_unseen = is_silent_end(subnet.fabric, {topology[node].switch_id, number});
        // Otherwise a drained switch's own LFT matters no more once nothing is sent to it.
        for (const PortRef end :
             {drain.port == management_port && !leads_to_unseen ? PortRef{} : near, topology[near].peer})
            if (end && (leads_to_unseen || may_forward_to(subnet, end)))
                found.push_back({"E8114",
                                 fmt::format("{} may still carry routes, since a switch on that cable does not answer.",
                                             topology.name(end)),
                                 "Do not unplug it yet. The drain stands: give the order again to see if it is done."});
    }
    return found;
}

Diagnostics faulty_devices(const Subnet& subnet) {
    Diagnostics found;
    for (const Target target : subnet.devices.quarantine.faulty())
        found.push_back({"E8115",
                         fmt::format("{} does not answer, or is set aside, so its tables were not read.",
                                     subnet.fabric.name(target)),
                         "`weft events --severity warning` says why."});
    return found;
}

Diagnostics inactive_hosts(const Subnet& subnet) {
    const Topology& topology = subnet.fabric.topology;
    Diagnostics found;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present && !topology.node_of(id).is_switch() &&
            subnet.fabric[topology[id].at].info.state != wire::PortState::active)
            found.push_back({"E8119", fmt::format("{} has its link, but is not Active.", topology.name(id)),
                             "`weft events --severity warning` says why."});
    return found;
}

}  // namespace weft::sm
