// The orders for single ports: POST /v1/port/disable, enable, reset and clear.
#include "api/endpoints/action.hpp"
#include "api/endpoints/planned_work.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "health/report.hpp"
#include "intent/places.hpp"
#include "snapshot/excuses.hpp"

namespace weft::api {
namespace {

// A host stands for all its rails, and where that does no harm, a switch for all its cabled ports.
std::vector<PortRef> ports_among(const View& view, const std::vector<PortRef>& targets, bool takes_switches = false) {
    std::vector<PortRef> ports;
    for (const PortRef target : targets) {
        const Node& node = view.topology[target.node];
        const std::size_t before = ports.size();
        for (const PortNum number : node.external_ports())
            if (target.port == number || (target.port == no_port && (takes_switches || !node.is_switch()) &&
                                          other_end(view, {target.node, number})))
                ports.push_back({target.node, number});
        if (ports.size() == before)
            throw Refused{400,
                          {"E8151", fmt::format("which port of {} is meant?", view.name(target.node)),
                           "Name one that can take a cable, as in leaf07:12."}};
    }
    return ports;
}

// After a restart the topology lacks the rails that are down, but health remembers where they were. Empty unless the
// target names only hosts.
std::vector<GuidPort> remembered_ports_of_hosts(const Call& call, const Topology& topology) {
    const auto report = call.health();
    const auto names = expand_host_list(call.text("target"));
    if (!report->survey || !names) return {};
    const auto& known = *report->survey->known;
    std::vector<GuidPort> ends;
    for (const std::string& name : *names) {
        const Host* host = known.hosts.named(name);
        if (host == nullptr) return {};
        for (const EndPortId id : host->rails) {
            const PortRef far = known.topology[known.topology[id].at].peer;
            if (!far || !known.topology[far.node].is_switch()) continue;
            if (const GuidPort end = guid_port_of(known.topology, far); find_port(topology, end)) ends.push_back(end);
        }
    }
    return ends;
}

// A host's port is switched at the switch, which can still be reached afterwards.
std::vector<GuidPort> switch_ports_named(const Call& call, const View& view, PortOrder::Kind kind) {
    const Topology& topology = view.topology;
    const bool enables = kind == PortOrder::Kind::enable;
    if (const auto gone = unknown_target(call, view);
        enables && gone && view.status.planned->disabled_ports.contains(*gone))
        return {*gone};
    std::vector<GuidPort> ports;
    if (kind != PortOrder::Kind::reset) ports = remembered_ports_of_hosts(call, topology);
    if (!ports.empty()) return ports;
    for (const PortRef named : ports_among(view, whole_targets(call, view))) {
        const PortRef far = other_end(view, named);
        const bool far_is_switch = far && topology[far.node].is_switch();
        if (!topology[named.node].is_switch() && !far_is_switch)
            throw Refused{400,
                          {"E8152", fmt::format("no switch port is known to lead to {}.", topology.name(named)),
                           "Name the switch's port, as in leaf07:12."}};
        const bool takes_far =
            !topology[named.node].is_switch() ||
            (enables && far_is_switch && is_disabled(view.snapshot, far) && !is_disabled(view.snapshot, named));
        ports.push_back(guid_port_of(topology, takes_far ? far : named));
    }
    return ports;
}

// A manager that has reset its own cable may be a standby by now, and then cannot tell.
std::string link_news(const ManagerStatus& status, const std::vector<GuidPort>& ports) {
    if (!status.snapshot) return "";
    const Topology& topology = *status.snapshot->topology;
    std::vector<LinkRate> rates;
    for (const GuidPort place : ports)
        if (const PortRef port = find_port(topology, place);
            port && topology[port].peer &&
            (topology[port].held_out || (*status.snapshot)[port].info.state == wire::PortState::active))
            rates.push_back(topology[port].link.rate);
    if (ports.size() > 1) return fmt::format(" {} of {} links are up.", rates.size(), ports.size());
    return rates.empty() ? " Its link is down." : fmt::format(" Its link is up, at {}.", to_string(rates.front()));
}

Response order_ports(const Call& call, PortOrder::Kind kind, std::string_view verb, std::string_view past) {
    const auto view = call.view();
    const PortOrder what{kind, switch_ports_named(call, *view, kind), note_of(call),
                         call.flag("confirm").value_or(false)};
    std::vector<std::string> names;
    names.reserve(what.ports.size());
    for (const GuidPort port : what.ports) names.push_back(place_name(view->topology, port));
    Action action(call, noted_deed(call, fmt::format("{} {}", verb, named_in_brief(names))));
    action.order([&](ManagerControl& manager, const auto& done) { manager.order_ports(what, done); });
    return action.done(fmt::format("{} {}.{}", past, named_in_brief(names),
                                   kind == PortOrder::Kind::disable ? "" : link_news(call.status(), what.ports)));
}

}  // namespace

Response post_port_disable(const Call& call) {
    return order_ports(call, PortOrder::Kind::disable, "disable", "Disabled");
}
Response post_port_enable(const Call& call) { return order_ports(call, PortOrder::Kind::enable, "enable", "Enabled"); }
Response post_port_reset(const Call& call) { return order_ports(call, PortOrder::Kind::reset, "reset", "Reset"); }

Response post_port_clearing(const Call& call) {
    const auto view = call.view_with_counters();
    const Topology& topology = view->topology;
    std::set<perf::PortKey> ends;
    std::vector<std::string> names;
    for (const PortRef named : ports_among(*view, call.nodes_or_ports(*view, "target"), true))
        for (const PortRef end : {named, other_end(*view, named)})
            if (end && ends.insert(perf::PortKey::of(topology, end)).second) names.push_back(topology.name(end));

    Action action(call, "clear the counters of " + named_in_brief(names));
    const auto missed = std::make_shared<std::vector<perf::PortKey>>();
    action.order_counters([&](perf::PerformanceManager& counters, const auto& done) {
        counters.clear_ports({ends.begin(), ends.end()},
                             [missed, done](const std::optional<std::vector<perf::PortKey>>& left) {
                                 if (left) *missed = *left;
                                 done(left.has_value());
                             });
    });
    Diagnostics left;
    for (const perf::PortKey key : *missed) {
        const PortRef port = find_port(topology, {key.node, key.port});
        if (topology[port.node].is_switch() ? view->is_present(port.node) : bool{topology[port].peer})
            left.push_back({"E8153",
                            fmt::format("{} did not clear its own counters. Weft's totals for it are cleared.",
                                        topology.name(port)),
                            "`weft events --severity warning` may say why. Give the order again when it answers."});
        else
            action.warn({{"W8154",
                          fmt::format("{} is not on the fabric, so only Weft's totals for it are cleared.",
                                      topology.name(port)),
                          "What it counts from now on is added as usual."}});
    }
    if (!left.empty()) throw Refused{409, left.back(), {left.begin(), left.end() - 1}};
    return action.done(fmt::format("Cleared the counters of {}.", named_in_brief(names)));
}

}  // namespace weft::api
