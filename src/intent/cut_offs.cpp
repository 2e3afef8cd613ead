#include "intent/cut_offs.hpp"

#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "fabric/hosts.hpp"
#include "intent/places.hpp"

namespace weft {
namespace {

constexpr std::size_t most_unnamed_hosts_listed = 8;

bool is_gone(const Topology& topology, const std::set<GuidPort>& gone, PortRef end) {
    const auto is_listed = [&](PortRef port) {
        return port && (gone.contains(guid_port_of(topology, port)) || gone.contains({topology[port.node].guid}));
    };
    return is_listed(end) || is_listed(topology[end].peer);
}

std::set<GuidPort> nodes_under_maintenance(const PlannedWork& planned) {
    std::set<GuidPort> nodes;
    for (const auto& [key, work] : planned.maintenance)
        for (const Guid node : work.nodes) nodes.insert({node});
    return nodes;
}

std::set<GuidPort> all_that_may_go(const PlannedWork& planned) {
    std::set<GuidPort> gone = disabled_ports_of(planned);
    gone.merge(nodes_under_maintenance(planned));
    gone.insert(planned.drains.list.begin(), planned.drains.list.end());
    return gone;
}

// Those of the ports that are in the piece which holds most of them. A tie goes to the piece of the earlier port.
std::vector<EndPortId> largest_piece(const Topology& topology, const std::set<GuidPort>& gone,
                                     std::vector<EndPortId> ports) {
    std::erase_if(ports, [&](EndPortId id) { return is_gone(topology, gone, topology[id].at); });
    if (ports.empty()) return ports;
    Connectivity pieces = pieces_without(topology, gone);
    const auto piece_of = [&](EndPortId id) { return pieces.root_of(topology[id].attachment.id); };
    Indexed<SwitchId, std::size_t> sizes(topology.switches().size());
    for (const EndPortId id : ports) ++sizes[piece_of(id)];
    const SwitchId largest =
        piece_of(*std::ranges::max_element(ports, {}, [&](EndPortId id) { return sizes[piece_of(id)]; }));
    std::erase_if(ports, [&](EndPortId id) { return piece_of(id) != largest; });
    return ports;
}

}  // namespace

Connectivity pieces_without(const Topology& topology, const std::set<GuidPort>& gone) {
    return {topology, [&](PortRef end) { return is_gone(topology, gone, end); }};
}

std::set<GuidPort> disabled_ports_of(const PlannedWork& planned) {
    std::set<GuidPort> ports;
    for (const auto& [port, disabled] : planned.disabled_ports) ports.insert(port);
    return ports;
}

CutOffs cut_offs_between(const Topology& topology, const PlannedWork& before, const PlannedWork& after,
                         const std::vector<EndPortId>& managers) {
    const auto is_manager = [&](EndPortId id) { return std::ranges::count(managers, id) > 0; };
    std::vector<EndPortId> ports = managers;
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id) && !is_manager(id)) ports.push_back(id);
    std::erase_if(ports, [&](EndPortId id) { return !topology[id].present || !topology[id].attachment; });

    const std::set<GuidPort> serviced = nodes_under_maintenance(after);
    CutOffs cut;
    // Both count: a drained cable may be pulled at any moment, but it may also be the last way to some hosts.
    for (const auto gone_in : {disabled_ports_of, all_that_may_go}) {
        cut.needs_other_work = gone_in == all_that_may_go && cut.empty();
        const std::vector<EndPortId> joined = largest_piece(topology, gone_in(before), ports);
        const std::vector<EndPortId> staying = largest_piece(topology, gone_in(after), joined);
        const std::set<EndPortId> stays(staying.begin(), staying.end());
        for (const EndPortId id : joined) {
            if (stays.contains(id)) continue;
            if (is_manager(id)) cut.managers.insert(id);
            if (topology.is_host(id) && !is_gone(topology, serviced, topology[id].at)) cut.hosts.insert(id);
        }
    }
    return cut;
}

std::string cut_off_text(const Topology& topology, const CutOffs& cut, const std::vector<EndPortId>& managers) {
    std::vector<std::string> parts, named, listed;
    for (const EndPortId id : cut.managers)
        parts.push_back(fmt::format("{} on {}", id == managers.front() ? "this manager" : "the standby",
                                    topology.name(topology[id].at.node)));
    for (const EndPortId id : cut.hosts) {
        const std::string_view host = host_name_of(topology.node_of(id));
        if (!host.empty())
            named.emplace_back(host);
        else if (listed.size() <= most_unnamed_hosts_listed)
            listed.push_back(listed.size() < most_unnamed_hosts_listed ? topology.name(topology[id].at.node) : "more");
    }
    if (!named.empty()) listed.insert(listed.begin(), compress_host_list(std::move(named)));
    if (!listed.empty())
        parts.push_back(fmt::format("{} ({})", counted(cut.hosts.size(), "host port"), fmt::join(listed, ", ")));
    return fmt::to_string(fmt::join(parts, ", and "));
}

}  // namespace weft
