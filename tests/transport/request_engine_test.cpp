// The engine with a class that Weft does not speak, to show that a class needs nothing but its MadRequest.
#include "transport/engine/request_engine.hpp"

#include <gmock/gmock.h>

#include "base/task.hpp"

namespace weft {
namespace {

constexpr auto keyed_class = static_cast<wire::MadClass>(0x21);
constexpr std::size_t key_at = wire::mad_header_size;

class KeyedGet final : public MadRequest {
public:
    KeyedGet(RequestEngine& engine, Lid to, std::uint8_t key)
        : MadRequest(engine, to.value(), Effort::full, wire::Method::get), to_(to), key_(key) {}

    Failure await_resume() { return failure(); }

private:
    std::optional<Packet> packet(bool /*is_copy*/) override {
        Packet result{{.lid = to_, .queue_pair = 1}, {}};
        wire::encode(wire::MadHeader{.mad_class = keyed_class, .method = wire::Method::get}, result.mad);
        result.mad[key_at] = key_;
        return result;
    }
    std::optional<Failure> take_reply(const wire::MadHeader& header, wire::Bytes /*mad*/) override {
        return header.status == wire::Status::ok ? Failure{} : Failure{Failure::Kind::refusal, header.status};
    }

    Lid to_;
    std::uint8_t key_;
};

class AnotherClass : public testing::Test, Transport {
protected:
    void ask(unsigned lid) { tasks.push_back(asking(Lid{lid})); }
    void answer(wire::Mad mad, wire::Status status = wire::Status::ok) {
        auto header = wire::decode<wire::MadHeader>(mad);
        header.method = wire::Method::get_response;
        header.status = status;
        wire::encode(header, mad);
        engine.receive(mad, false);
    }

    EventLoop loop{EventLoop::Time::simulated};
    std::vector<wire::Mad> sent;
    std::vector<Failure::Kind> outcomes;
    Pacing pacing;
    RequestEngine engine{loop, *this, pacing, {.window = 2, .retries = 1}};
    std::vector<Task<>> tasks;

private:
    Task<> asking(Lid lid) {
        const Failure failure = co_await KeyedGet(engine, lid, 7);
        outcomes.push_back(failure.kind);
    }

    [[nodiscard]] const LocalPort& local_port() const override { return port_; }
    void start(Receiver) override {}
    void stop() override {}
    Result<Done> set_is_sm(bool) override { return Done{}; }
    bool send(const Address&, wire::Bytes mad, RetryPolicy) override {
        std::ranges::copy(mad, sent.emplace_back().begin());
        return true;
    }

    LocalPort port_;
};

TEST_F(AnotherClass, KeepsToAFixedWindowAndSendsNoCopies) {
    for (unsigned lid = 1; lid <= 3; ++lid) ask(lid);
    loop.run_for(150ms);
    ASSERT_EQ(sent.size(), 2U);
    EXPECT_EQ(sent[0][key_at], 7);
    answer(sent[1]);
    EXPECT_EQ(sent.size(), 3U);
    EXPECT_THAT(outcomes, testing::ElementsAre(Failure::Kind::none));
}

TEST_F(AnotherClass, IsPausedByAWindowOfZero) {
    engine.adjust({.window = 0});
    ask(1);
    loop.run_for(10s);
    EXPECT_THAT(sent, testing::IsEmpty());
    EXPECT_THAT(outcomes, testing::IsEmpty());
    engine.adjust({.window = 1});
    engine.send_what_fits();
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(AnotherClass, AsksABusyAgentAgainButNotOneThatRefuses) {
    ask(1);
    answer(sent[0], wire::Status::busy);
    ASSERT_EQ(sent.size(), 2U);
    answer(sent[1]);
    ask(1);
    answer(sent[2], wire::Status::unsupported_attribute);
    EXPECT_EQ(sent.size(), 3U);
    EXPECT_THAT(outcomes, testing::ElementsAre(Failure::Kind::none, Failure::Kind::refusal));
}

}  // namespace
}  // namespace weft
