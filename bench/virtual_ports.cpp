// What virtual ports cost: bringing them up, adding one more, and whether memory and LIDs stay flat while virtual
// machines come and go. It runs in virtual time, and the heap includes the simulator's.
#include "snapshot/virtual_ports.hpp"

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <random>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

constexpr std::uint16_t per_host = 8;

// Every other index asks for its own LID.
class Cloud {
public:
    explicit Cloud(std::int64_t leaves)
        : topology_(test::generated(fmt::format("fattree2 {} 20 10", leaves))), fabric_(loop_, topology_) {
        for (const EndPortId id : topology_.end_ports())
            if (topology_.is_host(id)) hosts_.push_back(topology_[id].at);
        for (const PortRef host : hosts_)
            for (std::uint16_t index = 1; index <= per_host; ++index) add(host, index);
    }

    // Returns how many SMPs it took.
    double start() {
        Config config;
        config.virtual_ports.mode = VirtualPortOptions::manage;
        config.sweep_interval = 0s;
        config.performance.enabled = false;
        transport_ = fabric_.open_port(hosts_.front());
        daemon_.emplace(Loops::all_on(loop_), *transport_, storage_, std::make_shared<const Config>(config), log_,
                        [](bool) {});
        return daemon_->start() ? settle() : 0;
    }

    double add_one(std::uint16_t index) {
        add(hosts_.back(), index);
        return settle();
    }
    double replace_one(std::uint16_t index) {
        fabric_.remove_virtual_port(hosts_.back(), index);
        settle();
        return add_one(index);
    }

    // So many leave, and then as many new ones arrive in their places.
    void churn(std::size_t count) {
        std::set<std::pair<PortRef, std::uint16_t>> places;
        while (places.size() < count) places.emplace(hosts_[random_() % hosts_.size()], 1 + (random_() % per_host));
        for (const auto& [host, index] : places) fabric_.remove_virtual_port(host, index);
        settle();
        for (const auto& [host, index] : places) add(host, index);
        settle();
        loop_.run_for(1s);
    }

    // 0 if any is not Active, or a device has refused anything.
    [[nodiscard]] double active() const {
        std::size_t count = 0;
        for (const PortRef host : hosts_)
            for (const auto& [index, port] : fabric_[host].virtualization.ports) {
                if (!port.is_active()) return 0;
                ++count;
            }
        const bool is_listed = virtual_ports_of(*daemon_->manager().status().snapshot).size() == count;
        return is_listed && fabric_.refusals().empty() ? static_cast<double>(count) : 0;
    }

    [[nodiscard]] double routed_lids() const {
        const sim::Device& leaf = fabric_[fabric_[hosts_.front()].cable.node];
        return static_cast<double>(std::ranges::count_if(leaf.lft, [](PortNum port) { return port != no_port; }));
    }

private:
    void add(PortRef host, std::uint16_t index) {
        fabric_.add_virtual_port(host, index,
                                 {Guid{0x0AAA'0000'0000 + ++machines_}, index % 2 == 0, "a virtual machine"});
    }

    double settle() {
        do loop_.run_for(100ms);
        while (!daemon_->manager().status().settled);
        return static_cast<double>(fabric_.statistics().smps - std::exchange(smps_, fabric_.statistics().smps));
    }

    Topology topology_;
    EventLoop loop_{EventLoop::Time::simulated};
    sim::Fabric fabric_;
    std::vector<PortRef> hosts_;
    std::unique_ptr<Transport> transport_;
    Storage storage_;
    Log log_{[](Severity, std::string_view) {}};
    mutable std::optional<Daemon> daemon_;
    std::mt19937 random_{1};
    std::uint64_t machines_ = 0, smps_ = 0;
};

double kilobytes_in_use() {
    const auto heap = ::mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd) / 1024;
}

// The arguments are the leaves, which have 20 hosts each, and how many virtual ports leave and arrive.
void virtual_ports(benchmark::State& state) {
    const std::int64_t batch = 2 * state.range(0), rounds = state.range(1) / batch;
    auto& counters = state.counters;
    for ([[maybe_unused]] const auto iteration : state) {
        Cloud cloud(state.range(0));
        counters["smps_to_bring_up"] = cloud.start();
        counters["active"] = cloud.active();
        counters["smps_one_more"] = cloud.add_one(per_host + 1);
        counters["smps_one_more_new_lid"] = cloud.add_one(per_host + 2);
        counters["smps_one_more_vacant_lid"] = cloud.replace_one(per_host + 2);
        counters["lids@0%"] = cloud.routed_lids();
        for (std::int64_t round = 1; round <= rounds; ++round) {
            cloud.churn(batch);
            if (round == rounds / 10 || round == rounds / 2 || round == rounds)
                counters[fmt::format("heap_kB@{}%", 100 * round / rounds)] = kilobytes_in_use();
        }
        counters["lids@100%"] = cloud.routed_lids();
        if (cloud.active() == 0) state.SkipWithError("some virtual port is not Active");
    }
}
BENCHMARK(virtual_ports)->Args({5, 5'000})->Args({100, 100'000})->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
