// Whether the daemon's memory stays flat while cables and nodes fail and return, in virtual time.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <random>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

double heap_kilobytes() {
    const auto heap = ::mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd) / 1024;
}

// One cycle is a cable cut and restored, or one time in four a node switched off and on.
void fault_cycles(benchmark::State& state) {
    const Topology topology = test::generated("fattree3 8");
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, topology);
    const auto transport = fabric.open_port({NodeId{0}, PortNum{1}});
    Storage storage;
    const Log log([](Severity, std::string_view) {});
    Daemon daemon(Loops::all_on(loop), *transport, storage, std::make_shared<const Config>(), log, [](bool) {});
    if (!daemon.start()) return state.SkipWithError("the daemon did not start");
    loop.run_for(1s);

    std::mt19937 random(1);
    std::int64_t cycles = 0;
    for ([[maybe_unused]] const auto iteration : state) {
        const NodeId node{1 + (random() % (topology.nodes().size() - 1))};
        const PortRef port{node, PortNum{1 + (random() % topology[node].external_ports().size())}};
        if (random() % 4 == 0)
            fabric.reboot(node, 1s);
        else
            fabric.flap(port, 2s, 1);
        loop.run_for(3s);
        ++cycles;
        if (cycles % 2500 == 0 || cycles == 1000)
            state.counters[fmt::format("heap_kB@{:05}", cycles)] = heap_kilobytes();
    }

    loop.run_for(20s);
    const PortRef last{NodeId{127}, PortNum{1}};
    if (!fabric.refusals().empty() || fabric.send_data({{NodeId{0}, PortNum{1}}, fabric.lid(last)}).copies(last) != 1)
        state.SkipWithError("the fabric did not survive");
    state.counters["smps_per_cycle"] = static_cast<double>(fabric.statistics().smps) / static_cast<double>(cycles);
}
BENCHMARK(fault_cycles)->Iterations(10'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
