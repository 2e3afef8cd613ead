// The SA and the multicast tables at 11,664 hosts.
#include <benchmark/benchmark.h>

#include <atomic>
#include <random>
#include <thread>

#include "planner/planner.hpp"
#include "routing/multicast/trees.hpp"
#include "support/administered.hpp"

namespace {

using namespace weft;

struct LargeFabric {
    LargeFabric() {
        for (const EndPortId id : topology.end_ports())
            if (topology.is_host(id)) hosts.push_back(id);
    }

    Topology topology = test::generated("fattree3 36");
    std::shared_ptr<const Snapshot> snapshot = std::make_shared<const Snapshot>(test::snapshot_of(topology));
    std::vector<EndPortId> hosts;
};

const LargeFabric& fabric() {
    static const LargeFabric large;
    return large;
}

// Random hosts ask for paths to each other, as rdma_cm does.
class Askers {
public:
    explicit Askers(EventLoop::Time time) : loop(time) { administrator.publish(fabric().snapshot); }

    // From then on, no path's rate is plain from its ends.
    void slow_one_trunk() {
        Topology topology = fabric().topology;
        const NodeId leaf = topology[topology[fabric().hosts[0]].attachment.id].node;
        const PortRef uplink{leaf, PortNum{topology[leaf].ports.size() - 1}};
        topology.connect(uplink, topology[uplink].peer, {.rate = {Width::x1}});
        Snapshot next = *fabric().snapshot;
        next.topology = std::make_shared<const Topology>(std::move(topology));
        administrator.publish(std::make_shared<const Snapshot>(std::move(next)));
    }

    void ask() {
        const EndPort& from = any_host();
        const wire::PathRecord path{.destination_gid = {default_subnet_prefix, any_host().guid},
                                    .source_gid = {default_subnet_prefix, from.guid},
                                    .reversible = true,
                                    .path_count = 1,
                                    .pkey = default_pkey};
        administrator.receive(
            {{from.lid, 1}, test::sa_request(wire::Method::get, path, test::linux_mask::rdma_cm_path, 1)});
    }

    EventLoop loop;
    std::atomic<std::int64_t> paths = 0;
    Log log{[](Severity, std::string_view) {}};
    test::Outbox outbox{[this](const Address&, wire::Bytes reply) {
        if (wire::decode<wire::MadHeader>(reply).status == wire::Status::ok) ++paths;
    }};
    test::FakeManager manager;
    sa::Administrator administrator{{loop, outbox, manager, log}};

private:
    const EndPort& any_host() { return fabric().topology[fabric().hosts[random_() % fabric().hosts.size()]]; }

    std::minstd_rand random_;
};

// From the request's bytes to the reply's, the queue and the making of the request included.
void path_gets(benchmark::State& state) {
    Askers askers(EventLoop::Time::simulated);
    if (state.range(0) != 0) askers.slow_one_trunk();
    askers.loop.run_for(0s);
    for ([[maybe_unused]] auto batch : state) {
        for (int i = 0; i < 32; ++i) askers.ask();
        askers.loop.run_for(0s);
    }
    state.SetItemsProcessed(askers.paths);
}
BENCHMARK(path_gets)->ArgName("slow_trunks")->Arg(0)->Arg(1);

void path_wait_during_full_reroute(benchmark::State& state) {
    using Clock = std::chrono::steady_clock;
    Askers askers(EventLoop::Time::real);
    std::jthread sa_thread([&] { askers.loop.run(); });
    Clock::duration longest{};
    for ([[maybe_unused]] auto reroute : state) {
        std::atomic<bool> done = false;
        const std::jthread manager([&] {
            Snapshot next = *fabric().snapshot;
            next.topology = std::make_shared<const Topology>(fabric().topology);
            next.routes = test::value_of(Planner({}).plan(*next.topology, {})).routes;
            askers.administrator.publish(std::make_shared<const Snapshot>(std::move(next)));
            done = true;
        });
        for (bool last = false; !last; std::this_thread::sleep_for(200us)) {
            last = done;
            const std::int64_t before = askers.paths;
            const auto asked = Clock::now();
            askers.ask();
            while (askers.paths == before) std::this_thread::sleep_for(20us);
            longest = std::max(longest, Clock::now() - asked);
        }
    }
    askers.loop.stop();
    state.counters["longest_wait_ms"] = std::chrono::duration<double, std::milli>(longest).count();
    state.counters["queries"] = static_cast<double>(askers.paths);
}
BENCHMARK(path_wait_during_full_reroute)->Iterations(3)->UseRealTime()->Unit(benchmark::kMillisecond);

// The broadcast group of all hosts, and so many groups of 16 random hosts.
void multicast_tables(benchmark::State& state) {
    const LargeFabric& large = fabric();
    std::minstd_rand random;
    for ([[maybe_unused]] auto round : state) {
        MulticastTrees trees;
        for (const EndPortId host : large.hosts) trees.join(first_multicast_lid, host, true);
        for (int member = 0; member < 16 * state.range(0); ++member)
            trees.join(first_multicast_lid + 1 + (member / 16), large.hosts[random() % large.hosts.size()], true);
        trees.update(large.topology, large.snapshot->routes->backbones);
        state.counters["bytes"] = static_cast<double>(trees.tables().bytes());
    }
}
BENCHMARK(multicast_tables)->Arg(0)->Arg(10)->Arg(100)->Arg(1000)->Unit(benchmark::kMillisecond);

}  // namespace
