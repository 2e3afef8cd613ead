// The orders to disable, enable and reset ports. LinkControl sends the SMPs.
#include "intent/cut_offs.hpp"
#include "intent/places.hpp"
#include "sm/orders/confirmation.hpp"
#include "sm/orders/orders.hpp"

namespace weft::sm {
namespace {

using PortRequests = std::vector<std::shared_ptr<LinkControl::Request>>;

constexpr Duration longest_wait_for_a_link = 30s;
constexpr Duration link_check_interval = 10ms;
constexpr Duration link_read_interval = 1s;

// A cable may be named by either end.
std::set<GuidPort> ends_in_force(const Topology& topology, const PlannedWork& planned,
                                 const std::vector<GuidPort>& named) {
    std::set<GuidPort> ports(named.begin(), named.end());
    for (const auto& [port, disabled] : planned.disabled_ports) {
        const PortRef far = find_port(topology, disabled.far);
        const bool is_recabled = far && topology[far].peer && guid_port_of(topology, topology[far].peer) != port;
        if (!is_recabled && !planned.disabled_ports.contains(disabled.far) && ports.erase(disabled.far) > 0)
            ports.insert(port);
    }
    return ports;
}

// A port that is disabled beyond the cut could never be enabled again, so the cable's near end takes its place.
std::set<GuidPort> ends_in_reach(Order& order, const FabricState& fabric, const std::set<GuidPort>& named,
                                 const PlannedWork& after) {
    const Topology& topology = fabric.topology;
    const SwitchId home = topology[fabric.own_end_port()].attachment.id;
    Connectivity pieces = pieces_without(topology, disabled_ports_of(after));
    std::set<GuidPort> ports;
    for (const GuidPort place : named) {
        const PortRef port = find_port(topology, place);
        const SwitchId own = topology[port.node].switch_id;
        const SwitchPort far = topology.far_switch({own, port.port});
        const bool is_beyond = far && home && !pieces.joins(home, own) && pieces.joins(home, far.id);
        ports.insert(is_beyond ? guid_port_of(topology, topology.port_of(far)) : place);
        if (is_beyond)
            order.hear({"W8147",
                        fmt::format("{} is then out of reach, so the order goes to the cable's other end, {}.",
                                    topology.name(port.node), topology.name(topology.port_of(far))),
                        "`weft port enable` takes either end."});
    }
    return ports;
}

// The ports to work on. None, with the order failed, if it must not be carried out.
std::set<GuidPort> admit_ports(Order& order, Master& master, const PortOrder& what) {
    const FabricState& fabric = master.subnet().fabric;
    const PlannedWork& planned = *order.around.intent.current().planned;
    std::set<GuidPort> ports = ends_in_force(fabric.topology, planned, what.ports);
    if (what.kind == PortOrder::Kind::enable) {
        // Someone may have disabled the named end too.
        for (const GuidPort named : what.ports)
            if (present_switch(fabric.topology, named.node)) ports.insert(named);
        return ports;
    }
    const bool is_reset = what.kind == PortOrder::Kind::reset;
    const PlannedWork before = work_under_way(order, master);
    PlannedWork after = before;
    for (const GuidPort place : ports) {
        const PortRef port = find_port(fabric.topology, place);
        const std::string name = place_name(fabric.topology, place);
        if (!port || place.port == management_port || !fabric.topology[port.node].is_switch())
            order.failure = {"E8142", fmt::format("{} is not a switch port that can take a cable.", name),
                             "`weft node SWITCH` lists a switch's ports."};
        else if (is_reset && (planned.disabled_ports.contains(place) ||
                              fabric[port].info.physical_state == wire::PhysicalState::disabled))
            order.failure = {"E8148", fmt::format("{} is disabled, and a reset would enable it.", name),
                             "If that is what you want, use `weft port enable`."};
        if (order.failure) return {};
        after.disabled_ports.try_emplace(place);
    }
    if (const auto harm = what.is_confirmed ? std::nullopt : harm_of(master, before, after)) {
        const std::string target = ports.size() == 1 ? place_name(fabric.topology, *ports.begin()) : "those ports";
        order.failure = ask_to_confirm(
            (is_reset ? "resetting " : "disabling ") + target,
            harm->text + (harm->needs_other_work ? ", once what is drained or under maintenance is off" : ""));
        return {};
    }
    return ends_in_reach(order, fabric, ports, after);
}

// Returns the ports that are newly disabled.
std::set<GuidPort> enter_in_intent(Order& order, const Topology& topology, const PortOrder& what,
                                   const std::set<GuidPort>& ports) {
    std::vector<std::string> keys;
    for (const GuidPort port : ports)
        if (order.around.intent.current().planned->disabled_ports.contains(port)) keys.push_back(store::key_of(port));
    if (what.kind == PortOrder::Kind::disable) order.around.intent.affirm(store::Topic::disabled_ports, keys);
    std::set<GuidPort> added;
    order.around.intent.revise([&](Intent& intent) {
        auto& disabled = intent.planned.edit().disabled_ports;
        for (const GuidPort port : ports) {
            if (what.kind == PortOrder::Kind::enable) disabled.erase(port);
            if (what.kind != PortOrder::Kind::disable) continue;
            const GuidPort far = guid_port_of(topology, topology[find_port(topology, port)].peer);
            if (disabled.try_emplace(port, DisabledPort{far, what.note}).second) added.insert(port);
            if (!what.note.reason.empty()) disabled[port].note = what.note;
        }
    });
    return added;
}

void name_open_ports(Order& order, Master& master, const PortRequests& requests) {
    const Topology& topology = master.subnet().fabric.topology;
    for (const auto& request : requests) {
        if (request->refusal) order.failure = request->refusal;
        if (!request->is_open()) continue;
        const PortRef port = find_port(topology, request->port);
        const bool is_present = bool{present_switch(topology, request->port.node)};
        const bool is_usable = port && master.subnet().devices.is_usable(port);
        const Diagnostic open{"E8146",
                              fmt::format("{} is not changed: {}.", place_name(topology, request->port),
                                          !is_present  ? "its switch is not on the fabric"
                                          : !is_usable ? "its switch does not answer"
                                                       : "routes may still use it, or a contrary order came"),
                              "`weft status` says what is in the way. Give the order again to see whether it is done."};
        // A reset is not kept for later, when nobody expects it.
        if (request->kind == PortOrder::Kind::reset)
            order.failure = open;
        else
            order.left.push_back(open);
    }
}

// A reset of the manager's own cable ends the term, so this goes on with the next.
Task<> await_links(Order& order, std::vector<GuidPort> ports) {
    EventLoop& loop = order.around.loop;
    const Instant deadline = loop.now() + longest_wait_for_a_link;
    std::shared_ptr<const Snapshot> seen;
    for (Instant next_read = loop.now() + link_read_interval; loop.now() < deadline;) {
        if (order.around.role.state() == wire::SmState::standby) co_return;
        Master* master = order.term() != nullptr ? order.term()->master() : nullptr;
        if (master != nullptr && master->publisher().latest()) {
            seen = master->publisher().latest();
            std::erase_if(ports, [&](GuidPort place) {
                const PortRef port = find_port(*seen->topology, place);
                // A cable that is held out of routing is not made Active.
                return port && (*seen->topology)[port].peer &&
                       ((*seen)[port].info.state == wire::PortState::active || (*seen->topology)[port].held_out);
            });
        }
        if (ports.empty()) co_return;
        // The link's trap may be lost, or traps may be ignored.
        if (master != nullptr && loop.now() >= next_read) {
            next_read = loop.now() + link_read_interval;
            for (const GuidPort place : ports)
                if (const NodeId node = present_switch(master->subnet().fabric.topology, place.node))
                    master->subnet().agenda.look_at({node});
        }
        co_await sleep_for(loop, link_check_interval);
    }
    for (const GuidPort place : ports)
        order.hear({"W8149",
                    fmt::format("{} has no Active link after {}.",
                                seen ? place_name(*seen->topology, place) : store::key_of(place),
                                readable(longest_wait_for_a_link)),
                    "It is used as soon as it has one. Check its cable, and that the far end is on and enabled."});
}

}  // namespace

Task<> run_port_order(Order& order, PortOrder what) {
    co_await order.await_master();
    Master* master = order.master();
    if (master == nullptr) co_return;
    const std::set<GuidPort> ports = admit_ports(order, *master, what);
    if (order.failure) co_return;
    PortRequests requests;
    for (const GuidPort port : ports) requests.push_back(master->links().request(what.kind, port));
    std::set<GuidPort> added = enter_in_intent(order, master->subnet().fabric.topology, what, ports);

    // The standbys must have the order before this manager may cut its own link.
    if (what.kind != PortOrder::Kind::reset) co_await order.await_disk(StoredItem::orders);
    co_await order.await_pings();
    for (const auto& request : requests) request->may_begin = true;
    const Order::Review review = [&](Master& leader) { name_open_ports(order, leader, requests); };
    co_await order.await_pass(review);
    // The next pass sees the link gone, and tells the services.
    co_await order.await_pass();

    std::vector<GuidPort> changed;
    for (const auto& request : requests) {
        if (request->is_done) added.erase(request->port);
        if (request->was_needed) changed.push_back(request->port);
    }
    // The switches have acknowledged it, even if that has ended the term.
    if (std::ranges::all_of(requests, &LinkControl::Request::is_done)) order.failure.reset();
    if (order.failure && !added.empty()) {
        order.around.intent.revise([&](Intent& intent) {
            for (const GuidPort port : added) intent.planned.edit().disabled_ports.erase(port);
        });
        co_await order.await_disk(StoredItem::orders);
    }
    if (!order.failure && what.kind != PortOrder::Kind::disable) co_await await_links(order, changed);
}

}  // namespace weft::sm
