// `weft route`: routes a fabric file as the daemon would, or compares the engines on it.
#include <algorithm>

#include "apps/weft/inputs.hpp"
#include "apps/weft/offline/results.hpp"
#include "dumps/writers.hpp"
#include "planner/fresh_routing.hpp"
#include "routing/engines.hpp"

namespace weft::cli {
namespace {

EngineResult run_engine(const Engine& engine, const RoutingJob& job) {
    job.options.progress(engine.name, 0);
    const Stopwatch stopwatch;
    const auto routes = engine.route(job.topology, job.options);
    if (!routes) return {.engine = std::string(engine.name), .refusal = routes.error().reason};
    Verdict verdict = verify(job.topology, *routes);
    return {routes->engine, assess(job.topology, *routes, std::move(verdict), stopwatch.seconds())};
}

// The rank of a result: routings that pass the verifier come first, ordered by the product of their two bandwidths.
std::pair<int, double> merit(const EngineResult& result) {
    const auto& found = result.assessment;
    if (!found) return {0, 0};
    return {found->verdict.passed() ? 2 : 1, found->bandwidth.shift * found->bandwidth.random};
}

Exit compare(const RoutingJob& job, const Reporter& out) {
    std::vector<EngineResult> results;
    const auto& asked = job.options.engines;
    for (const Engine& engine : engines())
        if (asked.empty() || std::ranges::count(asked, &engine, find_engine) > 0)
            results.push_back(run_engine(engine, job));
    std::ranges::stable_sort(results, std::greater{}, merit);
    clear_progress();
    out.comparison(job.topology, results);
    return !results.empty() && merit(results.front()).first == 2 ? Exit::fine : Exit::found_trouble;
}

// Writes the dumps, and beside them the fabric with the LIDs that they use.
void save(const std::filesystem::path& folder, const Topology& topology, const Routes& routes) {
    std::error_code ignored;  // if this fails, writing the first file reports why
    std::filesystem::create_directories(folder, ignored);
    value_or_stop(write_dump_files({topology, routes}, folder));
    value_or_stop(replace_file(folder / "weft-fabric.net", write_fabric(topology)));
}

Exit run_route(const Invocation& invocation) {
    if (invocation.has("--compare") && invocation.has("--output"))
        return refuse({{"E4407", "--compare makes many routings, and --output takes one.", "Leave one of them out."}});
    const RoutingJob job = load_routing_job(invocation);
    const Reporter out = reporter(invocation.has("--json"));
    if (invocation.has("--compare")) return compare(job, out);

    const Stopwatch stopwatch;
    IncrementalVerifier verifier;
    const auto routed = route_afresh(job.topology, job.options, verifier);
    const double seconds = stopwatch.seconds();
    clear_progress();
    if (!routed) return refuse({routed.error()}, Exit::found_trouble);
    if (invocation.has("--output")) save(invocation.text("--output"), job.topology, routed->routes);
    out.routing(job.topology, assess(job.topology, routed->routes, routed->verdict, seconds));
    return Exit::fine;
}

}  // namespace

Command route_command() {
    return {"route", "Route a fabric as the daemon would, and report on the result",
            with_routing_flags({fabric_parameter(),
                                {"-o,--output", "FOLDER", "Write the tables there, in OpenSM's dump formats"},
                                {"--compare", "", "Rank all engines, or those that -R lists"},
                                json_parameter()}),
            run_route};
}

}  // namespace weft::cli
