// Bring-up and the repair of one cable on devices that answer slowly and drop bursts, in virtual time.
#include <benchmark/benchmark.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

struct Trial {
    Duration bring_up{}, repair{};
    std::uint64_t smps = 0, repair_smps = 0, dropped = 0, warnings = 0;
};

// None if the manager did not finish. The repair is timed from the cut, so a lost trap counts too.
std::optional<Trial> run_trial(const Topology& topology, const Config& config, const sim::Settings& settings) {
    Trial trial;
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, topology, settings);
    const auto transport = fabric.open_port({NodeId{0}, PortNum{1}});
    Storage storage;
    const Log log([&](Severity severity, std::string_view) { trial.warnings += severity >= Severity::warning; });
    Daemon daemon(Loops::all_on(loop), *transport, storage, std::make_shared<const Config>(config), log, [](bool) {});
    if (!daemon.start()) return std::nullopt;
    const Manager& manager = daemon.manager();
    const auto await = [&](Duration step, auto condition) {
        for (const Instant end = loop.now() + 10min; !condition() && loop.now() < end;) loop.run_for(step);
        return condition();
    };
    if (!await(10ms, [&] { return manager.status().subnet_is_up; })) return std::nullopt;
    trial.bring_up = manager.status().last_pass;
    trial.smps = fabric.statistics().smps;

    loop.run_for(5s);
    const std::uint64_t passes = manager.status().passes, smps = fabric.statistics().smps;
    const Instant cut = loop.now();
    const SwitchId far_leaf = topology[topology[PortRef{NodeId{500}, PortNum{1}}].peer.node].switch_id;
    fabric.cut(topology.port_of({far_leaf, PortNum{12}}));
    if (!await(100us, [&] { return manager.status().passes > passes; })) return std::nullopt;
    trial.repair = loop.now() - cut;
    trial.repair_smps = fabric.statistics().smps - smps;
    trial.dropped = fabric.statistics().overflows;
    return trial;
}

// The argument is the limit of the window, -n. Where packets are lost by chance, the figures are means over seeds.
void bring_up(benchmark::State& state, sim::Settings settings) {
    const Topology topology = test::generated("fattree3 16");
    Config config;
    config.window = state.range(0);
    config.sweep_interval = 0s;
    const unsigned seeds = settings.noise.loss > 0 ? 20 : 1;
    for ([[maybe_unused]] const auto iteration : state) {
        const auto add = [&](const char* name, auto value) {
            state.counters[name].value += static_cast<double>(value) / seeds;
        };
        Duration worst{};
        for (settings.seed = 1; settings.seed <= seeds; ++settings.seed) {
            const std::optional<Trial> trial = run_trial(topology, config, settings);
            if (!trial) return state.SkipWithError("the bring-up or the repair did not end");
            add("up_s", seconds(trial->bring_up));
            add("smps", trial->smps);
            add("cable_ms", 1000 * seconds(trial->repair));
            add("cable_smps", trial->repair_smps);
            add("dropped", trial->dropped);
            add("warnings", trial->warnings);
            worst = std::max(worst, trial->repair);
        }
        state.counters["worst_cable_ms"] = 1000 * seconds(worst);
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
