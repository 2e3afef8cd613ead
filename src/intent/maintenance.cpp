#include "intent/maintenance.hpp"

#include "base/text.hpp"
#include "fabric/hosts.hpp"
#include "intent/drains.hpp"
#include "intent/places.hpp"

namespace weft {
namespace {

// A host can show ever new GUIDs, and must not fill the journal with them.
constexpr std::size_t most_nodes_in_maintenance = 128;

// The nodes that are now on its cables and that it does not list, each with its number of those cables.
std::map<NodeId, std::size_t> newcomers_to(const Maintenance& work, const Topology& topology) {
    std::map<NodeId, std::size_t> found;
    for (const GuidPort end : work.far_ends) {
        const PortRef port = find_port(topology, end);
        const PortRef peer = port ? topology[port].peer : PortRef{};
        if (peer && std::ranges::count(work.nodes, topology[peer.node].guid) == 0) ++found[peer.node];
    }
    return found;
}

void add_new_adapters(Maintenance& work, const Topology& topology) {
    for (const auto& [node, cables] : newcomers_to(work, topology)) {
        const std::string_view host = host_name_of(topology[node]);
        // Another host that was plugged into a free port is not under maintenance.
        if (!topology[node].is_switch() && (host.empty() || work.hosts.empty() || equal_ignoring_case(host, work.name)))
            work.nodes.push_back(topology[node].guid);
    }
}

// Most of its cables must be the old switch's. A working switch that was given a few of those does not qualify.
Guid successor_in(const Maintenance& work, const Topology& topology) {
    for (const auto& [node, cables] : newcomers_to(work, topology)) {
        const std::size_t all = std::ranges::count_if(topology[node].ports, [&](const Port& port) {
            return port.peer && !topology[port.peer.node].is_aggregation_node();
        });
        if (topology[node].is_switch() && 2 * cables > all) return topology[node].guid;
    }
    return {};
}

void follow_switch(Maintenance& work, PlannedWork& planned, const Topology& topology) {
    const Guid old = work.nodes.back();
    if (present_switch(topology, old)) return;
    const auto returned =
        std::ranges::find_if(work.nodes, [&](Guid one) { return bool{present_switch(topology, one)}; });
    const Guid successor = returned != work.nodes.end() ? *returned : successor_in(work, topology);
    if (!successor) return;
    std::erase(work.nodes, successor);
    work.nodes.push_back(successor);

    if (work.has_own_drain && remove_drain(planned.drains, {old})) add_drain(planned.drains, {successor}, work.note);
    for (const PortNum port : topology[topology.find_node(successor)].external_ports())
        if (const auto disabled = planned.disabled_ports.extract({old, port}))
            planned.disabled_ports[{successor, port}] = disabled.mapped();
}

}  // namespace

std::string maintenance_key(const Maintenance& work) {
    return work.kind == Maintenance::Kind::host ? "host " + lower_case(work.name)
                                                : fmt::format("switch {}", work.nodes.front());
}

void start_maintenance(PlannedWork& planned, const Maintenance& work) {
    const auto is_its_switch = [&](const auto& entry) {
        return std::ranges::count(entry.second.nodes, work.nodes.front()) > 0;
    };
    const auto known = work.kind == Maintenance::Kind::host ? planned.maintenance.find(maintenance_key(work))
                                                            : std::ranges::find_if(planned.maintenance, is_its_switch);
    Maintenance& kept =
        known != planned.maintenance.end() ? known->second : planned.maintenance[maintenance_key(work)] = work;
    kept.has_own_drain |= work.has_own_drain;
    if (!work.note.reason.empty()) kept.note = work.note;
}

void end_maintenance(PlannedWork& planned, const std::string& key) {
    const auto ended = planned.maintenance.extract(key);
    if (ended && ended.mapped().has_own_drain)
        for (const Guid node : ended.mapped().nodes) remove_drain(planned.drains, {node});
}

void follow_swaps(PlannedWork& planned, const Topology& topology) {
    for (auto& [key, work] : planned.maintenance) {
        if (work.nodes.size() >= most_nodes_in_maintenance) continue;
        if (work.kind == Maintenance::Kind::host)
            add_new_adapters(work, topology);
        else
            follow_switch(work, planned, topology);
    }
}

}  // namespace weft
