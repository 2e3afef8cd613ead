// `weft plan`: shows what the loss of cables or switches would do, by routing the fabric and repairing it as the daemon
// would. With jobs, it shows what those would get: see plan_jobs.hpp.
#include <algorithm>

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/offline/plan_jobs.hpp"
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

Exit run_plan(const Invocation& invocation) {
    const bool has_jobs = invocation.has("--job") || invocation.has("--jobs");
    if (!invocation.has("--without") && !has_jobs)
        return refuse(
            {{"E4406", "nothing is to be removed, and no job is to be placed.",
              "Name a switch or a cable: --without leaf07 or --without leaf07:12. Or give --job or --jobs."}});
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
    const auto without = invocation.has("--without") ? invocation.values.at("--without") : std::vector<std::string>();
    for (const std::string& text : without)
        for (PortRef named : value_or_stop(names.find(text))) {
            // A bare GUID means the whole node, even where it is also a port GUID, as a host's often is.
            if (parse_guid(trimmed(text))) named.port = no_port;
            forecast.removed.push_back(value_or_stop(remove(whole, named, damaged)));
        }
    forecast.cut_off = hosts_cut_off(whole, damaged);
    const Exit verdict = forecast.cut_off.empty() ? Exit::fine : Exit::found_trouble;
    if (has_jobs) {
        JobForecast placed = forecast_jobs(invocation, job, damaged);
        placed.loss = {forecast.removed, forecast.cut_off};
        reporter(invocation.has("--json")).job_forecast(whole, placed);
        return verdict;
    }

    Planner planner(job.options);
    const Stopwatch stopwatch;
    const auto before = planner.plan(whole, job.installed);
    const double first_seconds = stopwatch.seconds();
    const auto after = before ? planner.plan(damaged, before->routes->tables) : before;
    const double seconds = stopwatch.seconds();
    clear_progress();
    if (!after) return refuse({after.error()}, Exit::found_trouble);
    forecast.before = assess(whole, *before->routes, before->verdict, first_seconds);
    forecast.after = assess(damaged, *after->routes, after->verdict, seconds - first_seconds);
    forecast.before.warnings = before->warnings;
    forecast.after.warnings = after->warnings;
    forecast.kind = to_string(after->kind);
    forecast.waves = after->transition.size();
    forecast.changed = count_changes(damaged, *before->routes, *after->routes);
    reporter(invocation.has("--json")).forecast(whole, forecast);
    return verdict;
}

}  // namespace

Command plan_command() {
    Parameter fabric = fabric_parameter();
    fabric.help += ". Without it, the running fabric and its present routes";
    fabric.is_optional = true;
    return {"plan", "Show what the loss of cables or switches would do, or what jobs would get",
            with_routing_flags(with_daemon_flags(
                {fabric,
                 {"--without", "NODE[:PORT]",
                  "A node, a host or a host list, or the cable on one of its ports; may be repeated", true},
                 {"--job", "HOSTS", "A job's hosts in rank order, as a host list; may be repeated", true},
                 {"--jobs", "FILE", "A line for each job: its hosts, after its ID if wished; - is standard input"},
                 json_parameter()})),
            run_plan};
}

}  // namespace weft::cli
