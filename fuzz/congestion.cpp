// A visit to a switch and one to an adapter, with the input for the agent's replies. Each must end, in few packets.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "base/mailbox.hpp"
#include "congestion/visit.hpp"

namespace {

using namespace weft;

// It keeps what is set, so that the input can make it lie at any step of a visit.
class LyingAgent final : public Transport {
public:
    explicit LyingAgent(FuzzedDataProvider& input) : input_(input) {}

    [[nodiscard]] const LocalPort& local_port() const override { return local_; }
    void start(Receiver receiver) override { receiver_ = std::move(receiver); }
    void stop() override {}
    Result<Done> set_is_sm(bool) override { return Done{}; }

    bool send(const Address& to, wire::Bytes mad, RetryPolicy) override {
        auto header = wire::decode<wire::MadHeader>(mad);
        std::vector<std::uint8_t>& held = attributes_[{header.attribute, header.modifier}];
        if (held.empty() || header.method == wire::Method::set) held.assign(mad.begin(), mad.end());
        std::vector<std::uint8_t> reply = held;
        header.method = wire::Method::get_response;
        wire::encode(header, reply);
        if (header.attribute == wire::CongestionInfo::id)
            wire::encode(wire::CongestionInfo{0, 2}, std::span(reply).subspan(wire::congestion_payload_at));

        const std::uint8_t kind = byte() % 8;
        for (unsigned edits = kind < 5 ? kind : 0; edits > 0; --edits) {
            const std::uint8_t at = byte();
            reply[at] = byte();
        }
        if (kind == 5) reply.resize(byte());
        if (kind < 7) receiver_({to, reply, kind == 6});
        return true;
    }

private:
    std::uint8_t byte() { return input_.ConsumeIntegral<std::uint8_t>(); }

    FuzzedDataProvider& input_;
    LocalPort local_;
    Receiver receiver_;
    std::map<std::pair<wire::AttributeId, std::uint32_t>, std::vector<std::uint8_t>> attributes_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    FuzzedDataProvider input(data, size);
    CongestionOptions options{.switch_control_map = 31, .threshold = 9, .sl_control_map = 1, .ccti_timer = {150}};
    options.table.assign(input.ConsumeIntegralInRange(0, 128), {1, 20});
    const congestion::Attributes wanted(options);

    EventLoop loop(EventLoop::Time::simulated);
    LyingAgent agent(input);
    Pacing pacing;
    RequestEngine engine(loop, agent, pacing, {});
    Mailbox<ReceivedMad> replies(loop, [&](const ReceivedMad& mad) { engine.receive(mad.received(), mad.timed_out); });
    agent.start([&](const Incoming& incoming) { replies.post(ReceivedMad(incoming)); });

    const auto one = congestion::visit_switch(engine, {}, wanted, input.ConsumeIntegralInRange(1, 256));
    const auto other = congestion::visit_adapter(engine, {}, wanted);
    constexpr unsigned most_requests = 3 + 10, most_tries = 4;
    if (!loop.run_until([&] { return one.done() && other.done(); }, 1min) ||
        engine.counters().sent > most_requests * most_tries)
        std::abort();
    return 0;
}
