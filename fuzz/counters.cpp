// The performance manager, with the input for every agent's replies, and for a chunk of its history.
#include <fuzzer/FuzzedDataProvider.h>

#include "daemon/daemon.hpp"
#include "perf/chunks.hpp"
#include "sim/fabric.hpp"
#include "support/administered.hpp"

namespace {

using namespace weft;

const Log quiet([](Severity, std::string_view) {});

std::shared_ptr<const Snapshot> brought_up() {
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, test::generated("fattree2 2 1 2"));
    const auto port = fabric.open_port({NodeId{0}, PortNum{1}});
    Storage storage;
    const Config config{.performance = {.enabled = true, .log_transmit_wait = true, .most_drained = 1}};
    Daemon daemon(Loops::all_on(loop), *port, storage, std::make_shared<const Config>(config), quiet, [](bool) {});
    if (!daemon.start()) std::abort();
    loop.run_for(1s);
    return daemon.manager().status().snapshot;
}

// Agents that remember their payloads, so that the input can make one lie once or for good.
class Agents final : public Transport {
public:
    explicit Agents(FuzzedDataProvider& input) : input_(input) {}

    [[nodiscard]] const LocalPort& local_port() const override { return local_; }
    void start(Receiver receiver) override { receiver_ = std::move(receiver); }
    void stop() override {}
    Result<Done> set_is_sm(bool) override { return Done{}; }

    bool send(const Address& to, wire::Bytes mad, RetryPolicy) override {
        std::vector<std::uint8_t> reply(mad.begin(), mad.end());
        reply[3] = static_cast<std::uint8_t>(wire::Method::get_response);
        auto& payload = payloads_[{to.lid, mad[17], mad[65]}];
        const std::uint8_t kind = byte() % 16;
        for (unsigned edits = kind < 8 ? kind : 0; edits > 0; --edits) {
            const std::size_t at = byte() % payload.size();
            payload[at] = byte();
        }
        std::ranges::copy(payload, reply.begin() + 66);
        if (kind == 8) reply[5] = static_cast<std::uint8_t>(wire::Status::redirect);
        if (kind == 9 || kind == 10) {
            const std::uint8_t at = byte();
            reply[at] = byte();
        }
        if (kind == 11) reply.resize(byte());
        if (kind < 14) receiver_({to, reply, kind == 12});
        if (kind == 13) receiver_({to, reply});
        return kind != 15;
    }

private:
    std::uint8_t byte() { return input_.ConsumeIntegral<std::uint8_t>(); }

    FuzzedDataProvider& input_;
    LocalPort local_;
    Receiver receiver_;
    std::map<std::tuple<Lid, int, int>, std::array<std::uint8_t, 190>> payloads_;
};

void demand_no_fall(const perf::Report& before, const perf::Report& after) {
    for (const auto& [guid, node] : before.nodes)
        for (const PortNum port : node->ports.ids())
            for (const wire::CounterName& one : wire::counters)
                if (after.nodes.at(guid)->ports[port].total(one.counter) < node->ports[port].total(one.counter))
                    std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto snapshot = brought_up();
    perf::sample_in({reinterpret_cast<const char*>(data), size}, Guid{}, PortNum{1}, {});

    FuzzedDataProvider input(data, size);
    EventLoop loop(EventLoop::Time::simulated);
    Agents agents(input);
    test::FakeManager manager;
    perf::PerformanceManager counters({loop, agents, manager, quiet}, snapshot->config->performance, {},
                                      [] { return std::chrono::sys_seconds{}; });
    agents.start([&](const Incoming& incoming) { counters.receive(incoming); });
    counters.publish(snapshot);
    for (unsigned sweep = 0; sweep < 4; ++sweep) {
        const auto before = counters.report();
        if (!loop.run_until([&] { return counters.report()->sweeps > sweep; }, 1h)) std::abort();
        demand_no_fall(*before, *counters.report());
        perf::chunks_of(*counters.report());
    }
    return 0;
}
