// Bring-up and the repair of one cable on devices that answer slowly and drop bursts, in virtual time.
#include <benchmark/benchmark.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// The argument is the limit of the window, -n.
void bring_up(benchmark::State& state, const sim::Settings& settings) {
    const Topology topology = test::generated("fattree3 16");
    Config config;
    config.window = state.range(0);
    config.sweep_interval = 0s;
    for ([[maybe_unused]] const auto iteration : state) {
        EventLoop loop(EventLoop::Time::simulated);
        sim::Fabric fabric(loop, topology, settings);
        const auto transport = fabric.open_port({NodeId{0}, PortNum{1}});
        Storage storage;
        unsigned warnings = 0;
        const Log log([&](Severity severity, std::string_view) { warnings += severity >= Severity::warning; });
        Daemon daemon(Loops::all_on(loop), *transport, storage, std::make_shared<const Config>(config), log,
                      [](bool) {});
        if (!daemon.start()) return state.SkipWithError("the daemon did not start");
        const Manager& manager = daemon.manager();
        const auto await = [&](auto condition) {
            for (const Instant end = loop.now() + 10min; !condition() && loop.now() < end;) loop.run_for(10ms);
            return condition();
        };
        if (!await([&] { return manager.status().subnet_is_up; })) return state.SkipWithError("it did not come up");
        state.counters["up_s"] = seconds(manager.status().last_pass);
        state.counters["smps"] = static_cast<double>(fabric.statistics().smps);

        loop.run_for(5s);
        const ManagerStatus before = manager.status();
        const SwitchId far_leaf = topology[topology[PortRef{NodeId{500}, PortNum{1}}].peer.node].switch_id;
        fabric.cut(topology.port_of({far_leaf, PortNum{12}}));
        if (!await([&] { return manager.status().passes > before.passes; })) return state.SkipWithError("no repair");
        state.counters["cable_ms"] = 1000 * seconds(manager.status().last_pass);
        state.counters["dropped"] = static_cast<double>(fabric.statistics().overflows);
        state.counters["warnings"] = warnings;
    }
}

void windows(benchmark::internal::Benchmark* benchmark) {
    benchmark->Arg(4)->Arg(32)->Arg(Config{}.window)->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(bring_up, quick_devices, {.device_latency = 50us, .relay_time = 1us})->Apply(windows);
BENCHMARK_CAPTURE(bring_up, slow_devices, {.device_latency = 2ms, .relay_time = 2us})->Apply(windows);
BENCHMARK_CAPTURE(bring_up, small_buffers,
                  {.device_latency = 300us, .vl15_buffer = 4, .relay_time = 20us, .relay_buffer = 8})
    ->Apply(windows);
BENCHMARK_CAPTURE(bring_up, one_percent_loss, {.device_latency = 300us, .noise = {.loss = 0.01}, .relay_time = 2us})
    ->Apply(windows);

}  // namespace
}  // namespace weft
