// 2,000 partitions over a three-level fat tree. The argument is its radix: 36 has 11,664 hosts.
#include "config/partitions/policy.hpp"

#include <benchmark/benchmark.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/config_files.hpp"
#include "support/fabrics.hpp"

namespace weft::test {
namespace {

constexpr std::size_t partition_count = 2000;

// Each host is in four partitions. With `shift`, the last host has moved out of one and into another.
Files policy_for(const Topology& topology, std::size_t shift) {
    std::vector<Guid> hosts;
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id)) hosts.push_back(topology[id].guid);
    std::vector<std::string> members(partition_count);
    for (std::size_t host = 0; host < hosts.size(); ++host)
        for (std::size_t place = 0; place < 4; ++place)
            members[(host + (place * 500) + (host + 1 == hosts.size() && place == 0 ? shift : 0)) % partition_count] +=
                fmt::format("\n    {},", hosts[host]);
    std::string text;
    for (std::size_t index = 0; index < partition_count; ++index)
        text += fmt::format("tenant{0}={0}, ipoib, defmember=full :{1};\n", index + 1, members[index]);
    return {{partitions_path, text}};
}

// From the file's text to the keys of every port.
void load(benchmark::State& state) {
    const Topology topology = generated(fmt::format("fattree3 {}", state.range(0)));
    const Files files = policy_for(topology, 0);
    while (state.KeepRunning()) {
        const Config config = configured("", files);
        for (const EndPortId id : topology.end_ports())
            benchmark::DoNotOptimize(partitions_of(config).entitlement(PortIdentity::of(topology, id, {}), false));
    }
}

// A running daemon takes in a policy in which one host has moved.
void move_one_host(benchmark::State& state) {
    const Topology topology = generated(fmt::format("fattree3 {}", state.range(0)));
    const std::array configs{std::make_shared<const Config>(configured("-s 0", policy_for(topology, 0))),
                             std::make_shared<const Config>(configured("-s 0", policy_for(topology, 1)))};
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, topology);
    const auto transport = fabric.open_port({NodeId{0}, PortNum{1}});
    Storage storage;
    const Log log([](Severity, std::string_view) {});
    Daemon daemon(Loops::all_on(loop), *transport, storage, configs[0], log, [](bool) {});
    if (!daemon.start()) return state.SkipWithError("the daemon did not start");
    loop.run_for(60s);
    if (!daemon.manager().status().subnet_is_up) return state.SkipWithError("the fabric did not come up");

    const std::uint64_t before = fabric.statistics().smps;
    for (std::size_t moves = 1; state.KeepRunning(); ++moves) {
        daemon.manager().reconfigure(configs[moves % 2]);
        loop.run_for(5s);
    }
    state.counters["bring_up_smps"] = static_cast<double>(before);
    state.counters["smps"] = {static_cast<double>(fabric.statistics().smps - before),
                              benchmark::Counter::kAvgIterations};
}

BENCHMARK(load)->Arg(36)->Unit(benchmark::kMillisecond);
BENCHMARK(move_one_host)->Arg(36)->Iterations(4)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft::test
