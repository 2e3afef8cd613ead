// The engines' and the repair's computing times, without the wire.
#include <benchmark/benchmark.h>

#include "routing/engines.hpp"
#include "routing/repair.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

void route(benchmark::State& state, std::string_view engine, std::string_view recipe,
           const RoutingOptions& options = {}) {
    const Topology topology = test::generated(recipe);
    for ([[maybe_unused]] auto iteration : state)
        if (const auto routes = find_engine(engine)->route(topology, options); !routes)
            state.SkipWithError(routes.error().reason.c_str());
}

// Port 0 takes the whole switch away. With `returning`, it is the return of what was lost that is timed.
void repair(benchmark::State& state, std::string_view name, unsigned port, bool returning) {
    static const Topology whole = test::generated("fattree3 36");
    static const Routes routes = *find_engine("auto")->route(whole, {});
    Topology damaged = whole;
    if (port == 0)
        damaged.set_present(test::switch_named(whole, name), false);
    else
        damaged.disconnect(test::port_named(whole, name, port));

    std::size_t blocks = 0;
    for ([[maybe_unused]] auto iteration : state) {
        state.PauseTiming();
        Repairer repairer(whole, routes);
        const Routes before = returning ? repairer.repair(damaged)->routes : routes;
        state.ResumeTiming();
        const auto after = repairer.repair(returning ? whole : damaged);
        state.PauseTiming();
        blocks = 0;
        for (const SwitchId at : whole.switches())
            blocks += after->routes.tables[at].differing_blocks(before.tables[at]).size();
        state.counters["broken"] = after->entries_broken;
        state.ResumeTiming();
    }
    state.counters["blocks"] = blocks;
}

void in_milliseconds(benchmark::internal::Benchmark* benchmark) { benchmark->Unit(benchmark::kMillisecond); }
void ten_times(benchmark::internal::Benchmark* benchmark) { benchmark->Unit(benchmark::kMillisecond)->Iterations(10); }

BENCHMARK_CAPTURE(route, auto_3456_worn, "auto", "fattree3 24 --fail-links 10")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, auto_11664, "auto", "fattree3 36")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, auto_11664_worn, "auto", "fattree3 36 --fail-links 2")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, auto_43904, "auto", "fattree3 56")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, minhop_11664, "minhop", "fattree3 36")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, updn_11664, "updn", "fattree3 36")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, dnup_11664, "dnup", "fattree3 36")->Apply(in_milliseconds);

constexpr std::string_view worn_tree = "fattree3 24 --fail-links 2 --fail-switches 2 --fail-hosts 5";
BENCHMARK_CAPTURE(route, nue_3456_worn, "nue", worn_tree)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, dfsssp_3456_worn, "dfsssp", worn_tree, {.qos = true})->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, lash_3456_worn, "lash", worn_tree, {.qos = true})->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, lash_torus, "lash", "torus 6x6x6 2", {.qos = true, .mesh_analysis = true})
    ->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, auto_torus, "auto", "torus 6x6x6 2")->Apply(in_milliseconds);
BENCHMARK_CAPTURE(route, auto_dragonfly, "auto", "dragonfly 12 6 6")->Apply(in_milliseconds);

BENCHMARK_CAPTURE(repair, leaf_cable, "leaf17-05", 23, false)->Apply(ten_times);
BENCHMARK_CAPTURE(repair, spine_cable, "agg17-05", 23, false)->Apply(ten_times);
BENCHMARK_CAPTURE(repair, pivot_cable, "leaf00-00", 23, false)->Apply(ten_times);
BENCHMARK_CAPTURE(repair, pivot_spine_cable, "agg00-05", 23, false)->Apply(ten_times);
BENCHMARK_CAPTURE(repair, spine, "spine05-05", 0, false)->Apply(ten_times);
BENCHMARK_CAPTURE(repair, middle_switch, "agg17-05", 0, false)->Apply(ten_times);
BENCHMARK_CAPTURE(repair, leaf_cable_returns, "leaf17-05", 23, true)->Apply(ten_times);

}  // namespace
}  // namespace weft
