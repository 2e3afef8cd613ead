// The daemon on a small simulated fabric. The input says which of the packets that reach it are altered, and how; what
// is sent to it unasked; and which cables fail meanwhile.
#include <fuzzer/FuzzedDataProvider.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace {

using namespace weft;

// Stands between the simulator and the daemon's entry point.
class Tamperer final : public Transport {
public:
    Tamperer(sim::Fabric& fabric, FuzzedDataProvider& input)
        : fabric_(fabric), input_(input), port_(fabric.open_port({NodeId{0}, PortNum{1}})) {}

    [[nodiscard]] const LocalPort& local_port() const override { return port_->local_port(); }
    void start(Receiver receiver) override {
        receiver_ = std::move(receiver);
        port_->start([this](const Incoming& incoming) { pass(incoming); });
    }
    void stop() override { port_->stop(); }
    Result<Done> set_is_sm(bool is_sm) override { return port_->set_is_sm(is_sm); }
    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override {
        return port_->send(to, mad, retry_policy);
    }

private:
    // An alteration that lasts: a device that always lies in the same way.
    struct Habit {
        std::uint8_t attribute, hops, at, value;
    };

    std::uint8_t byte() { return input_.ConsumeIntegral<std::uint8_t>(); }

    void pass(const Incoming& incoming) {
        std::vector<std::uint8_t> bytes(incoming.bytes.begin(), incoming.bytes.end());
        for (const Habit& habit : habits_)
            if (bytes.size() == wire::mad_size && bytes[17] == habit.attribute && bytes[7] == habit.hops)
                bytes[habit.at] = habit.value;
        while (untouched_ == 0 && input_.remaining_bytes() > 0) {
            meddle(bytes);
            untouched_ = byte();
        }
        untouched_ -= untouched_ > 0 ? 1 : 0;
        receiver_({incoming.from, bytes, incoming.timed_out});
    }

    void meddle(std::vector<std::uint8_t>& bytes) {
        const std::uint8_t kind = byte(), at = byte(), value = byte();
        const std::uint8_t in_payload = 64 + (at % 64);
        const NodeId node{at % fabric_.topology().nodes().size()};
        const PortRef port{node, PortNum{value % fabric_[node].ports.size()}};
        switch (kind % 8) {
            case 0: return poke(bytes, at, value);
            case 1: return poke(bytes, in_payload, value);
            case 2: return bytes.resize(at);
            case 3:
                if (bytes.size() == wire::mad_size && habits_.size() < 8)
                    habits_.push_back({bytes[17], bytes[7], in_payload, value});
                return;
            case 4: return send_unasked(at, value);
            case 5: return fabric_.flap(port, 1ms * (1 + kind), 1);
            case 6: return fabric_.reboot(node, 1ms * value);
            default:
                return fabric_.set_guid(node,
                                        fabric_[NodeId{value % fabric_.topology().nodes().size()}].node_info.node_guid);
        }
    }

    static void poke(std::vector<std::uint8_t>& bytes, std::size_t at, std::uint8_t value) {
        if (at < bytes.size()) bytes[at] = value;
    }

    // A trap, or an SMInfo request, of either class.
    void send_unasked(std::uint8_t shape, std::uint8_t lid) {
        const bool trap = (shape & 1) != 0;
        wire::Smp smp{
            .header = {.mad_class = (shape & 2) != 0 ? wire::MadClass::directed_route : wire::MadClass::lid_routed,
                       .method = trap               ? wire::Method::trap
                                 : (shape & 4) != 0 ? wire::Method::set
                                                    : wire::Method::get,
                       .attribute = trap ? wire::Notice::id : wire::SmInfo::id,
                       .modifier = shape / 8U}};
        input_.ConsumeData(smp.payload.data(), 24);
        receiver_({{.lid = Lid{lid}}, wire::to_mad(smp)});
    }

    sim::Fabric& fabric_;
    FuzzedDataProvider& input_;
    std::unique_ptr<Transport> port_;
    Receiver receiver_;
    std::vector<Habit> habits_;
    unsigned untouched_ = byte();
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const Topology topology = test::generated("fattree2 2 2 2");
    FuzzedDataProvider input(data, size);
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, topology, {.leftovers = input.ConsumeBool()});
    Tamperer transport(fabric, input);
    Storage storage;
    const Log log([](Severity, std::string_view) {});
    Config config;
    config.sm_key = 0;  // or no order would get past the key
    config.sweep_interval = 1s;
    config.virtual_ports.mode = size % 3;
    for (std::uint16_t index = 1; index < 5; ++index)
        fabric.add_virtual_port({NodeId{index / 2}, PortNum{1}}, index, {Guid{0xAAA0U + index}, index % 2 == 0});
    // What is stored of them may be damaged too.
    const std::string record(data, data + std::min<std::size_t>(size, 24));
    storage.journal().replace(
        store::Topic::virtual_ports,
        {{"lid:9", record}, {fmt::format("on:{}", fabric[{NodeId{1}, PortNum{1}}].guid), record}});
    Daemon daemon(Loops::all_on(loop), transport, storage, std::make_shared<const Config>(config), log, [](bool) {});
    if (!daemon.start()) std::abort();
    // A manager that cannot be satisfied may go on trying for ever, so the work is bounded too.
    loop.run_until([&] { return fabric.statistics().smps > 5000; }, 4s);
    return 0;
}
