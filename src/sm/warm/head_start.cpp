#include "sm/warm/head_start.hpp"

#include "base/text.hpp"
#include "planner/migration.hpp"

namespace weft::sm {

Task<bool> HeadStart::prepare() {
    // A peer may have sent a newer picture than discovery went by.
    co_await parts_.recollection.read();
    if (!parts_.recollection.has_picture()) co_return false;
    const std::string obstacle = co_await find_obstacle();
    if (obstacle.empty()) co_return true;
    reporter_.log.info("The stored picture of the fabric is not used: {}.", obstacle);
    parts_.recollection.forget();
    topology_ = nullptr;
    routes_ = nullptr;
    co_return false;
}

// As a clause. Empty if there is none.
Task<std::string> HeadStart::find_obstacle() {
    const Topology& topology = fabric_.topology;
    if (std::string misfit = parts_.recollection.misfit(); !misfit.empty()) co_return misfit;
    routes_ = std::make_shared<const Routes>(parts_.recollection.routes());

    std::vector<SwitchId> switches;
    for (const SwitchId id : topology.switches())
        if (topology[id].present) switches.push_back(id);
    SwitchId differing;
    co_await for_each_concurrently(switches, ports_at_once, [&](SwitchId id) { return compare_block(id, differing); });
    if (differing) co_return fmt::format("switch {} does not show its routes", topology.name(differing));

    ports_ = {fabric_.own};
    for (const EndPortId id : topology.end_ports())
        if (const PortRef port = topology[id].at; port != fabric_.own && fabric_.is_in_service(port))
            ports_.push_back(port);
    if (!parts_.addresses.keep_lids_of(ports_)) co_return "the settings or guid2lid ask for other LIDs";

    // A host that is told to join its groups again must be able to. If it cannot, the repair comes first.
    topology_ = std::make_shared<const Topology>(parts_.recollection.completed_topology());
    for (const PortRef port : ports_)
        if (!has_route(port, fabric_.own) || !has_route(fabric_.own, port))
            co_return fmt::format("a route between this manager and {} is broken",
                                  topology.name(topology[port].end_port));
    const bool is_in_place = co_await parts_.observer.confirm_own_cable();
    co_return is_in_place ? "" : "the local link has changed";
}

// Another manager on the last master's port leaves no trace in MasterSMLID. But its routes, and with them its SLs,
// would show in almost any block of the LFTs. This reads the one that leads to the SA.
Task<> HeadStart::compare_block(SwitchId id, SwitchId& differing) {
    if (differing) co_return;
    const std::size_t index = Lft::block_of(fabric_[fabric_.own].info.lid);
    bool is_same = devices_.is_usable(id);
    if (is_same) {
        const auto block = co_await devices_.get<wire::LftBlock>(fabric_.target_of(id), index);
        is_same = block && is_the_same_up_to(fabric_.switch_info(id).lft_top, index,
                                             fabric_.virtual_routes.removed_from(block->ports, index),
                                             routes_->tables[id].block(index));
    }
    if (!is_same) differing = id;
}

bool HeadStart::has_route(PortRef from, PortRef to) const {
    const Topology& topology = *topology_;
    const EndPort& destination = topology[topology[to].end_port];
    SwitchId at = topology[topology[from].end_port].attachment.id;
    for (std::size_t hops = 0; at && hops <= wire::most_hops; ++hops) {
        const SwitchPort out{at, routes_->tables[at][destination.lid]};
        if (out == destination.attachment) return true;
        const PortRef port = topology.port_of(out);
        if (!topology.node_of(at).ports.has(out.port) || !(fabric_.is_unread(port) || fabric_.is_in_service(port)))
            break;
        at = topology.far_switch(out).id;
    }
    return false;
}

Task<> HeadStart::run() {
    PkeyStep& pkeys = parts_.steps.pkeys();
    PortInfoStep& port_info = parts_.steps.port_info();
    parts_.routes = std::exchange(routes_, nullptr);
    has_run_ = true;

    // The SA grants only the P_Keys that ports have acknowledged, and hosts need the manager's own to reach it.
    DirtyPorts ports{.end_ports = std::exchange(ports_, {})};
    if (const PortRef in_front = fabric_.topology[fabric_.own].peer) ports.linked_ports = {in_front};
    VirtualPortStep& virtual_ports = parts_.steps.virtual_ports();
    co_await virtual_ports.survey();
    co_await pkeys.prepare_ports(ports);
    co_await virtual_ports.prepare_ports(ports);
    publish();
    co_await port_info.prepare_ports(ports);

    DirtyPorts switch_ports;
    for (const PortRef port : dirty_linked_ports(fabric_))
        if (fabric_.topology[port].delivers_to && fabric_.is_in_service(port))
            switch_ports.linked_ports.push_back(port);
    co_await pkeys.prepare_ports(switch_ports);
    co_await port_info.request_reregistration();
    reporter_.log.info("The SA answers, and {} have been told of this manager, with {}. Checking the rest.",
                       counted(ports.end_ports.size(), "port"), counted(devices_.smps.counters().sent, "SMP"));
}

void HeadStart::publish() {
    Snapshot snapshot = parts_.publisher.draft();
    snapshot.is_provisional = true;
    snapshot.topology = std::exchange(topology_, nullptr);
    snapshot.routes = parts_.routes;
    parts_.recollection.complete(snapshot.records);
    parts_.recollection.forget();
    parts_.publisher.hand_out(std::move(snapshot));
}

// Hosts learn the SL of a group as they join it, and drop the paths that they know when they are told to join again.
void HeadStart::conclude() {
    const std::shared_ptr<const Routes> recalled = std::exchange(parts_.routes, nullptr);
    if (!recalled) return;
    const Topology& topology = fabric_.topology;
    const VlAssignment &before = *recalled->vls, &now = *wanted_.routes->vls;
    if (before.prescribes_sls() == now.prescribes_sls() && before.multicast_sl == now.multicast_sl &&
        has_same_sls(topology, before, topology, now))
        return;
    for (const EndPortId id : topology.end_ports()) fabric_.reregister.insert(id);
    agenda_.alarm.ring();
}

std::optional<Diagnostic> HeadStart::trouble() const {
    if (!has_run_ || subnet_.progress.subnet_is_up) return std::nullopt;
    return Diagnostic{"W1200",
                      "The SA answers from the last master's picture of the fabric. The cables between switches and "
                      "the routes have yet to be checked.",
                      "That takes seconds, and ends with SUBNET UP. If it lasts, `weft events` says why."};
}

}  // namespace weft::sm
