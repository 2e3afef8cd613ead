// The argument is the radix of a three-level fat tree: 36 has 11,664 hosts, and 56 has 43,904.
#include "planner/planner.hpp"

#include <benchmark/benchmark.h>

#include "support/fabrics.hpp"

namespace weft::test {
namespace {

struct RoutedTree {
    explicit RoutedTree(const benchmark::State& state)
        : topology(generated(fmt::format("fattree3 {}", state.range(0)))) {
        replan(topology);
    }

    void replan(const Topology& now) {
        plan = value_of(planner.plan(now, installed));
        installed = plan.routes->tables;
    }

    Topology topology;
    Planner planner{{}};
    Lfts installed;
    Plan plan;
};

void route_and_verify(benchmark::State& state) {
    const Topology topology = generated(fmt::format("fattree3 {}", state.range(0)));
    while (state.KeepRunning()) benchmark::DoNotOptimize(Planner({}).plan(topology, {}));
}

void verify_in_full(benchmark::State& state) {
    const RoutedTree tree(state);
    while (state.KeepRunning()) benchmark::DoNotOptimize(verify(tree.topology, *tree.plan.routes));
}

void verify_one_repair(benchmark::State& state) {
    RoutedTree tree(state);
    const auto whole = tree.plan.routes;
    Topology damaged = tree.topology;
    damaged.disconnect(port_named(damaged, "leaf03-05", state.range(0)));
    tree.replan(damaged);
    IncrementalVerifier verifier;
    while (state.KeepRunning()) {
        state.PauseTiming();
        verifier.check(tree.topology, *whole);
        state.ResumeTiming();
        benchmark::DoNotOptimize(verifier.check(damaged, *tree.plan.routes));
    }
}

// The whole plan: repair, verification and transition. `timed_back` times the return instead of the fault.
void plan_for(benchmark::State& state, const char* name, bool whole_switch, bool timed_back) {
    RoutedTree tree(state);
    Topology damaged = tree.topology;
    const NodeId node = node_named(damaged, name);
    if (whole_switch)
        damaged.set_present(damaged[node].switch_id, false);
    else
        damaged.disconnect({node, PortNum{damaged[node].external_ports().size()}});
    if (!timed_back) tree.replan(damaged);
    while (state.KeepRunning()) {
        state.PauseTiming();
        tree.replan(timed_back ? damaged : tree.topology);
        state.ResumeTiming();
        tree.replan(timed_back ? tree.topology : damaged);
    }
    state.SetLabel(fmt::format("{}, {} waves", tree.plan.kind, tree.plan.transition.size()));
}

void adopt_repaired_tables(benchmark::State& state) {
    RoutedTree tree(state);
    tree.topology.disconnect(port_named(tree.topology, "leaf03-05", state.range(0)));
    tree.replan(tree.topology);
    while (state.KeepRunning()) {
        tree.planner = Planner({});
        tree.replan(tree.topology);
    }
    state.SetLabel(std::string(to_string(tree.plan.kind)));
}

void at_scale(benchmark::internal::Benchmark* each) {
    each->Arg(36)->Iterations(3)->Unit(benchmark::kMillisecond)->UseRealTime()->MeasureProcessCPUTime();
}

BENCHMARK(route_and_verify)->Apply(at_scale)->Arg(56);
BENCHMARK(verify_in_full)->Apply(at_scale)->Arg(56);
BENCHMARK(verify_one_repair)->Apply(at_scale);
BENCHMARK_CAPTURE(plan_for, host_leaves, "node00100", false, false)->Apply(at_scale);
BENCHMARK_CAPTURE(plan_for, leaf_cable_fails, "leaf03-05", false, false)->Apply(at_scale)->Arg(56);
BENCHMARK_CAPTURE(plan_for, leaf_cable_returns, "leaf03-05", false, true)->Apply(at_scale);
BENCHMARK_CAPTURE(plan_for, spine_cable_fails, "agg03-05", false, false)->Apply(at_scale);
BENCHMARK_CAPTURE(plan_for, pivot_cable_fails, "leaf00-00", false, false)->Apply(at_scale);
BENCHMARK_CAPTURE(plan_for, pivot_spine_cable_fails, "agg00-05", false, false)->Apply(at_scale);
BENCHMARK_CAPTURE(plan_for, middle_switch_fails, "agg03-05", true, false)->Apply(at_scale);
BENCHMARK(adopt_repaired_tables)->Apply(at_scale);

}  // namespace
}  // namespace weft::test
