// `weft plan`: shows what the loss of cables or switches would do, by routing the fabric and repairing it as the daemon
// would.
#include <algorithm>

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/offline/results.hpp"
#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/lookup.hpp"
#include "planner/planner.hpp"
#include "routing/switch_graph.hpp"

namespace weft::cli {
namespace {

// Removes the node or cable from `damaged`, and returns its name for the report.
Result<std::string> remove(const Topology& whole, PortRef named, Topology& damaged) {
    if (named.port != no_port) {
        const PortRef peer = whole[named].peer;
        if (!peer)
            return Diagnostic{"E4405", fmt::format("{} has no cable.", whole.name(named)), "Name a port that has one."};
        damaged.disconnect(named);
        return fmt::format("the cable from {} to {}", whole.name(named), whole.name(peer));
    }
    const Node& node = whole[named.node];
    for (const PortNum port : node.external_ports()) damaged.disconnect({named.node, port});
    if (node.is_switch()) damaged.set_present(node.switch_id, false);
    return whole.name(named.node);
}

// The hosts that were in the connected part with the most hosts, and no longer are.
std::vector<EndPortId> hosts_cut_off(const Topology& whole, const Topology& damaged) {
    const auto main_hosts = [](const Topology& topology) {
        const SwitchGraph graph(topology);
        std::vector<EndPortId> most;
        for (const auto& piece : graph.pieces()) {
            std::vector<EndPortId> hosts;
            for (const SwitchId at : piece)
                for (const Destination& each : graph.destinations(at))
                    if (each.is_host && topology[each.id].present) hosts.push_back(each.id);
            if (hosts.size() > most.size()) most = std::move(hosts);
        }
        std::ranges::sort(most);
        return most;
    };
    std::vector<EndPortId> lost;
    std::ranges::set_difference(main_hosts(whole), main_hosts(damaged), std::back_inserter(lost));
    std::ranges::stable_sort(lost, natural_less, [&](EndPortId id) { return whole.node_of(id).description; });
    return lost;
}

void count_changes(const Topology& damaged, const Routes& before, const Routes& after, LossForecast& forecast) {
    for (const SwitchId at : damaged.switches()) {
        if (!damaged[at].present) continue;
        const auto blocks = before.tables[at].differing_blocks(after.tables[at]);
        forecast.changed_switches += !blocks.empty();
        forecast.changed_blocks += blocks.size();
        for (const std::size_t block : blocks)
            for (const Lid lid : NumberRange<Lid>(block * Lft::block_size, (block + 1) * Lft::block_size))
                forecast.changed_entries += before.tables[at][lid] != after.tables[at][lid];
    }
}

Exit run_plan(const Invocation& invocation) {
    if (!invocation.has("--without"))
        return refuse({{"E4406", "nothing is to be removed.",
                        "Name a switch or a cable: --without leaf07 or --without leaf07:12."}});
    const bool is_live = !invocation.has("FABRIC");
    const auto is_given = [&](const Parameter& flag) { return invocation.has(flag.names); };
    if (is_live ? invocation.has("--lmc") : std::ranges::any_of(with_daemon_flags({}), is_given))
        return refuse({{"E8309", "--lmc is for a FABRIC file, and the flags that say where weftd is are not.",
                        "Give a file, or leave it out to plan on the running fabric."}});
    const RoutingJob job = is_live ? load_live_job(invocation) : load_routing_job(invocation);
    const Topology& whole = job.topology;
    Topology damaged = whole;
    LossForecast forecast;
    const NodeNames names(whole);
    for (const std::string& text : invocation.values.at("--without"))
        for (PortRef named : value_or_stop(names.find(text))) {
            // A bare GUID means the whole node, even where it is also a port GUID, as a host's often is.
            if (parse_guid(trimmed(text))) named.port = no_port;
            forecast.removed.push_back(value_or_stop(remove(whole, named, damaged)));
        }

    Planner planner(job.options);
    const Stopwatch stopwatch;
    const auto before = planner.plan(whole, job.installed);
    const double first_seconds = stopwatch.seconds();
    const auto after = before ? planner.plan(damaged, before->routes->tables) : before;
    const double seconds = stopwatch.seconds();
    clear_progress();
    if (!after) return refuse({after.error()}, Exit::found_trouble);
    forecast.cut_off = hosts_cut_off(whole, damaged);
    forecast.before = assess(whole, *before->routes, before->verdict, first_seconds);
    forecast.after = assess(damaged, *after->routes, after->verdict, seconds - first_seconds);
    forecast.before.warnings = before->warnings;
    forecast.after.warnings = after->warnings;
    forecast.kind = to_string(after->kind);
    forecast.waves = after->transition.size();
    count_changes(damaged, *before->routes, *after->routes, forecast);
    reporter(invocation.has("--json")).forecast(whole, forecast);
    return forecast.cut_off.empty() ? Exit::fine : Exit::found_trouble;
}

}  // namespace

Command plan_command() {
    Parameter fabric = fabric_parameter();
    fabric.help += ". Without it, the running fabric and its present routes";
    fabric.is_optional = true;
    return {"plan", "Show what the loss of cables or switches would do",
            with_routing_flags(with_daemon_flags(
                {fabric,
                 {"--without", "NODE[:PORT]",
                  "A node, a host or a host list, or the cable on one of its ports; may be repeated", true},
                 json_parameter()})),
            run_plan};
}

}  // namespace weft::cli
