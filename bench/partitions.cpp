// 2,000 partitions in a file, or 1,000 tenants, over a three-level fat tree. The argument is its radix: 36 has 11,664
// hosts.
#include "config/partitions/policy.hpp"

#include <benchmark/benchmark.h>

#include <numeric>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/administered.hpp"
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

// A daemon that has brought the fabric up. All its parts, and the simulator, run on the benchmark's thread.
struct Running {
    Running(const Topology& topology, const std::shared_ptr<const Config>& config)
        : fabric(loop, topology), daemon(Loops::all_on(loop), *transport, storage, config, log, [](bool) {}) {
        if (daemon.start()) loop.run_for(60s);
        if (!daemon.manager().status().subnet_is_up) throw std::runtime_error("the fabric did not come up");
    }

    EventLoop loop{EventLoop::Time::simulated};
    sim::Fabric fabric;
    std::unique_ptr<Transport> transport = fabric.open_port({NodeId{0}, PortNum{1}});
    Storage storage;
    Log log{[](Severity, std::string_view) {}};
    Daemon daemon;
};

// A running daemon takes in a policy in which one host has moved.
void move_one_host(benchmark::State& state) {
    const Topology topology = generated(fmt::format("fattree3 {}", state.range(0)));
    const std::array configs{std::make_shared<const Config>(configured("-s 0", policy_for(topology, 0))),
                             std::make_shared<const Config>(configured("-s 0", policy_for(topology, 1)))};
    Running site(topology, configs[0]);
    const sim::Fabric& fabric = site.fabric;

    const std::uint64_t before = fabric.statistics().smps;
    for (std::size_t moves = 1; state.KeepRunning(); ++moves) {
        site.daemon.manager().reconfigure(configs[moves % 2]);
        site.loop.run_for(5s);
    }
    state.counters["bring_up_smps"] = static_cast<double>(before);
    state.counters["smps"] = {static_cast<double>(fabric.statistics().smps - before),
                              benchmark::Counter::kAvgIterations};
}

constexpr unsigned tenant_count = 1000;

class Cloud : public Running {
public:
    explicit Cloud(const Topology& topology)
        : Running(topology, std::make_shared<const Config>(configured(
                                "-s 0", {{partitions_path, "Default=0x7fff, ipoib : ALL=limited, SELF=full;"}}))) {
        for (const EndPortId id : topology.end_ports())
            if (topology.is_host(id)) hosts.push_back(topology[id].at);
    }

    // The tenants share out all the hosts.
    [[nodiscard]] TenantRequest making(unsigned key) const {
        TenantRequest request{.verb = TenantRequest::Verb::create, .pkey = Pkey{key}};
        for (std::size_t host = key - 1; host < hosts.size(); host += tenant_count)
            request.added[fabric[hosts[host]].guid] = {};
        return request;
    }

    // Returns the milliseconds until the last is done.
    double order(const std::vector<TenantRequest>& requests) {
        const auto began = std::chrono::steady_clock::now();
        std::size_t done = 0;
        for (const TenantRequest& request : requests)
            daemon.manager().order_tenant(
                request, [&done](const OrderOutcome& outcome, const TenantEffect&) { done += outcome ? 1 : 0; });
        if (!loop.run_until([&] { return done == requests.size(); }, 1min)) throw std::runtime_error("an order failed");
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
    }

    void ask_for_path(std::size_t host) {
        const PortRef from = hosts[host % hosts.size()];
        const wire::PathRecord path{.destination_gid = {default_subnet_prefix, fabric[hosts[0]].guid},
                                    .source_gid = {default_subnet_prefix, fabric[from].guid},
                                    .reversible = true,
                                    .path_count = 1,
                                    .pkey = default_pkey};
        daemon.administrator().receive(
            {{fabric.lid(from), 1}, sa_request(wire::Method::get, path, linux_mask::rdma_cm_path, host)});
    }

    std::vector<PortRef> hosts;
};

// From the order until it is done, without a disk or a standby.
void add_eight_hosts(benchmark::State& state) {
    Cloud cloud(generated(fmt::format("fattree3 {}", state.range(0))));
    std::vector<TenantRequest> all;
    for (unsigned key = 1; key <= tenant_count; ++key) all.push_back(cloud.making(key));
    state.counters["ms_to_make_all_at_once"] = cloud.order(all);

    const std::uint64_t before = cloud.fabric.statistics().smps;
    for (unsigned key = 1; state.KeepRunning(); ++key) {
        TenantRequest request{.pkey = Pkey{key}};
        for (std::size_t host = 0; host < 8; ++host)
            request.added[cloud.fabric[cloud.hosts[((key * 8) + (host * 37)) % cloud.hosts.size()]].guid] = {};
        cloud.order({request});
    }
    state.counters["smps"] = {static_cast<double>(cloud.fabric.statistics().smps - before),
                              benchmark::Counter::kAvgIterations};
}

// One order after the other, each with a path query beside it. No query can wait longer than the slowest order takes.
void make_and_remove_tenants(benchmark::State& state) {
    Cloud cloud(generated(fmt::format("fattree3 {}", state.range(0))));
    std::vector<double> times;
    while (state.KeepRunning())
        for (const bool makes : {true, false})
            for (unsigned key = 1; key <= tenant_count; ++key) {
                cloud.ask_for_path(times.size());
                times.push_back(
                    cloud.order({makes ? cloud.making(key)
                                       : TenantRequest{.verb = TenantRequest::Verb::erase, .pkey = Pkey{key}}}));
            }
    const auto mean_of_100 = [&](std::ptrdiff_t first) {
        return std::reduce(times.begin() + first, times.begin() + first + 100) / 100;
    };
    state.counters["ms_each_of_first_100"] = mean_of_100(0);
    state.counters["ms_each_of_last_100"] = mean_of_100(tenant_count - 100);
    state.counters["ms_of_slowest"] = std::ranges::max(times);
    state.counters["paths_answered"] = static_cast<double>(cloud.daemon.administrator().statistics().answered);
}

BENCHMARK(load)->Arg(36)->Unit(benchmark::kMillisecond);
BENCHMARK(move_one_host)->Arg(36)->Iterations(4)->Unit(benchmark::kMillisecond);
BENCHMARK(add_eight_hosts)->Arg(36)->Iterations(100)->Unit(benchmark::kMillisecond);
BENCHMARK(make_and_remove_tenants)->Arg(36)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft::test
