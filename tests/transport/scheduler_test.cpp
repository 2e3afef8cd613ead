#include "transport/smp/scheduler.hpp"

#include <gmock/gmock.h>

#include <deque>

#include "base/task.hpp"
#include "wire/node.hpp"
#include "wire/tables.hpp"

namespace weft {
namespace {

// A wire on which nothing answers unless the test does. Node n lies behind port n.
class Scheduling : public testing::Test, Transport, Addressing {
protected:
    void ask(unsigned node, unsigned times = 1, Effort effort = Effort::full) {
        while (times-- > 0) tasks.push_back(asking(NodeId{node}, effort));
    }
    void answer(const wire::Smp& request, wire::Status status = wire::Status::ok) {
        scheduler.receive(wire::to_mad(wire::response_to(request, status, {})), false);
    }
    template <class Attribute = wire::LftBlock>
    void write(unsigned node, std::uint32_t modifier = 0, Effort effort = Effort::eager) {
        tasks.push_back(writing<Attribute>(successor ? *successor : scheduler, NodeId{node}, modifier, effort));
    }
    void begin_another_term() {
        successor.emplace(loop, static_cast<Transport&>(*this), static_cast<Addressing&>(*this),
                          Scheduler::Settings{.first_sequence = 1000});
    }
    // Ends with the copy answered, and sent[0] still on its way.
    void leave_a_stray_set() {
        write(1);
        loop.run_for(25ms);
        ASSERT_EQ(sent.size(), 2U);
        answer(sent[1]);
        ASSERT_THAT(outcomes, testing::ElementsAre(Failure::Kind::none));
    }
    OutstandingSmps& left_in_flight() { return outstanding_smps(); }
    static unsigned node_of(const wire::Smp& smp) { return smp.initial_path[1].value(); }

    EventLoop loop{EventLoop::Time::simulated};
    std::deque<wire::Smp> sent;
    std::vector<RetryPolicy> retry_policy;
    std::vector<Failure::Kind> outcomes;
    unsigned detours = 0;
    Scheduler scheduler{loop, *this, *this, {.window = 8, .device_window = 2}};
    std::optional<Scheduler> successor;
    std::vector<Task<>> tasks;

private:
    template <class Attribute>
    Task<> writing(Scheduler& sender, NodeId node, std::uint32_t modifier, Effort effort) {
        const Attribute value{};
        const auto reply = co_await sender.set(Target{node}, value, modifier, effort);
        outcomes.push_back(reply.failure.kind);
    }
    Task<> asking(NodeId node, Effort effort) {
        const auto reply = co_await scheduler.get<wire::NodeInfo>(Target{node}, 0, effort);
        outcomes.push_back(reply.failure.kind);
    }

    std::optional<wire::DirectedRoute> route_to(Target target) override {
        if (target.via == NodeId{0}) return std::nullopt;
        return wire::DirectedRoute().then(PortNum{target.via.value()});
    }
    std::uint64_t key_for(Target) override { return 0; }
    void try_another_way(Target) override { ++detours; }

    [[nodiscard]] const LocalPort& local_port() const override { return port_; }
    void start(Receiver) override {}
    void stop() override {}
    Result<Done> set_is_sm(bool) override { return Done{}; }
    bool send(const Address&, wire::Bytes mad, RetryPolicy wait) override {
        sent.push_back(wire::decode<wire::Smp>(mad));
        retry_policy.push_back(wait);
        return true;
    }

    LocalPort port_;
};

TEST_F(Scheduling, KeepsToBothWindows) {
    ask(1, 5);
    EXPECT_EQ(sent.size(), 2U);
    for (unsigned node = 2; node < 20; ++node) ask(node);
    EXPECT_EQ(sent.size(), 8U);
    for (std::size_t next = 0; next < sent.size(); ++next) answer(sent[next]);
    EXPECT_EQ(outcomes, std::vector(23, Failure::Kind::none));
}

TEST_F(Scheduling, RetriesWithGrowingTimeoutsAndNewTransactionsByItsOwnDeadline) {
    ask(1, 1, Effort::background);
    loop.run_for(5s);
    ASSERT_EQ(sent.size(), 4U);
    EXPECT_NE(sent[0].header.transaction, sent[1].header.transaction);
    EXPECT_LT(retry_policy[0].timeout, retry_policy[3].timeout);
    EXPECT_EQ(detours, 3U);
    EXPECT_THAT(outcomes, testing::ElementsAre(Failure::Kind::silence));
}

TEST_F(Scheduling, OverdueRequestsMakeRoomLongBeforeTheyTimeOut) {
    for (unsigned node = 1; node <= 9; ++node) ask(node);
    loop.run_for(40ms);
    EXPECT_EQ(node_of(sent.back()), 9U);
}

TEST_F(Scheduling, ALateReadIsSentOnceMoreAndEitherAnswerWillDo) {
    ask(1);
    ask(2);
    loop.run_for(150ms);
    ASSERT_EQ(sent.size(), 4U);
    answer(sent[0]);
    answer(*std::ranges::find(sent.begin() + 2, sent.end(), 2U, node_of));
    EXPECT_EQ(outcomes, std::vector(2, Failure::Kind::none));
    EXPECT_EQ(detours, 0U);
}

TEST_F(Scheduling, NoCopyIsSentWhereDevicesAreThatSlow) {
    ask(1);
    loop.run_for(60ms);
    answer(sent[0]);
    sent.clear();
    ask(1);
    loop.run_for(100ms);
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(Scheduling, CopiesKeepToTheWindowOfTheirDevice) {
    ask(1, 2);
    loop.run_for(150ms);
    EXPECT_EQ(sent.size(), 2U);
}

TEST_F(Scheduling, NoCopyIsSentToADeviceThatIsSlowAmongQuickOnes) {
    ask(1);
    loop.run_for(60ms);
    answer(sent[0]);
    for (unsigned quick = 0; quick < 1000; ++quick) {
        ask(2);
        answer(sent.back());
    }
    sent.clear();
    write(1);
    loop.run_for(100ms);
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(Scheduling, NoCopyIsSentStraightAfterAStall) {
    write(1);
    loop.skip(50ms);
    loop.run_for(1ms);
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(Scheduling, AfterALossCopiesComeSoonerAndTwiceUntilItIsLongAgo) {
    scheduler.adjust({});
    leave_a_stray_set();
    loop.run_for(1s);
    write(2);
    loop.run_for(15ms);
    ASSERT_EQ(sent.size(), 5U);
    answer(sent.back());
    loop.run_for(10min);
    write(3);
    loop.run_for(15ms);
    EXPECT_EQ(sent.size(), 6U);
}

TEST_F(Scheduling, OnlyAnEagerSetIsSentTwiceAtOnce) {
    write<wire::SwitchInfo>(1, 0, Effort::full);
    loop.run_for(150ms);
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(Scheduling, AStraySetHoldsBackItsOwnBlockUntilItIsAnswered) {
    leave_a_stray_set();
    write(1);
    write(1, 1);
    write(2);
    ASSERT_EQ(sent.size(), 4U);
    answer(sent[2]);
    answer(sent[3]);
    loop.run_for(100ms);
    EXPECT_EQ(sent.size(), 4U);
    answer(sent[0]);
    loop.run_for(2ms);
    EXPECT_EQ(sent.size(), 5U);
}

TEST_F(Scheduling, AStraySetHoldsBackAReadOfItsBlockUntilItTimesOut) {
    leave_a_stray_set();
    auto read = scheduler.get<wire::LftBlock>(Target{NodeId{1}}, 0, Effort::background);
    read.await_suspend(std::noop_coroutine());
    loop.run_for(180ms);
    EXPECT_EQ(sent.size(), 2U);
    loop.run_for(30ms);
    EXPECT_EQ(sent.size(), 3U);
}

TEST_F(Scheduling, ACopyThatOutlivesItsTryHoldsBackTheNextSetButNotTheRetry) {
    write(1);
    loop.run_for(225ms);
    ASSERT_EQ(sent.size(), 3U);
    answer(sent[2]);
    write(1);
    loop.run_for(10ms);
    EXPECT_EQ(sent.size(), 3U);
    loop.run_for(20ms);
    EXPECT_EQ(sent.size(), 4U);
}

TEST_F(Scheduling, ACancelledSetIsAStrayToo) {
    write(1, 0, Effort::full);
    tasks.clear();
    write(1, 0, Effort::full);
    loop.run_for(200ms);
    EXPECT_EQ(sent.size(), 1U);
    loop.run_for(30ms);
    EXPECT_EQ(sent.size(), 2U);
}

TEST_F(Scheduling, AHandoverWaitsForEveryStraySet) {
    leave_a_stray_set();
    write<wire::SmInfo>(2, 1, Effort::full);
    loop.run_for(180ms);
    EXPECT_EQ(sent.size(), 2U);
    loop.run_for(30ms);
    EXPECT_EQ(sent.size(), 3U);
}

TEST_F(Scheduling, TheNextTermWritesNothingBeforeTheStraySetsOfTheLastHaveEnded) {
    leave_a_stray_set();
    begin_another_term();
    write(2, 5, Effort::full);
    loop.run_for(180ms);
    EXPECT_EQ(sent.size(), 2U);
    loop.run_for(30ms);
    EXPECT_EQ(sent.size(), 3U);
}

TEST_F(Scheduling, NorDoesItReadWhatTheyMayChangeOnAnyDevice) {
    leave_a_stray_set();
    begin_another_term();
    auto table = successor->get<wire::LftBlock>(Target{NodeId{2}}, 0, Effort::background);
    auto node = successor->get<wire::NodeInfo>(Target{NodeId{3}}, 0, Effort::background);
    table.await_suspend(std::noop_coroutine());
    node.await_suspend(std::noop_coroutine());
    loop.run_for(180ms);
    ASSERT_EQ(sent.size(), 3U);
    EXPECT_EQ(sent[2].header.attribute, wire::NodeInfo::id);
    loop.run_for(30ms);
    EXPECT_EQ(sent.size(), 4U);
}

TEST_F(Scheduling, RepairGoesBeforePolling) {
    for (unsigned node = 1; node <= 12; ++node) ask(node, 1, Effort::background);
    ask(99);
    answer(sent[0]);
    EXPECT_EQ(node_of(sent.back()), 99U);
}

TEST_F(Scheduling, ALossShrinksTheWindow) {
    ask(1);
    loop.run_for(250ms);
    answer(sent.back());
    sent.clear();
    for (unsigned node = 1; node < 20; ++node) ask(node);
    EXPECT_EQ(sent.size(), 4U);
}

TEST_F(Scheduling, MatchesOnTheLowerHalfOfTheTransactionAndIgnoresDuplicates) {
    ask(1);
    wire::Smp rewritten = sent[0];
    rewritten.header.transaction |= 0xABCDULL << 32;
    answer(rewritten, wire::Status::invalid_field);
    ask(1);
    answer(rewritten);
    EXPECT_THAT(outcomes, testing::ElementsAre(Failure::Kind::refusal));
}

TEST_F(Scheduling, CancelledRequestsFreeTheirPlaces) {
    ask(1, 3);
    tasks.erase(tasks.begin(), tasks.begin() + 2);
    answer(sent[0]);
    loop.run_for(15ms);
    ASSERT_EQ(sent.size(), 3U);
    answer(sent[2]);
    EXPECT_EQ(outcomes.size(), 1U);
}

TEST_F(Scheduling, CopiesAndCancelledRequestsCountTowardsTheDriversLimit) {
    scheduler.adjust({.window = 0});
    for (unsigned node = 1; node <= 40; ++node) ask(node);
    loop.run_for(40ms);
    tasks.clear();
    for (unsigned node = 41; node <= 250; ++node) ask(node);
    for (unsigned round = 0; round < 20; ++round) {
        tasks.erase(tasks.begin(), tasks.begin() + 8);
        loop.run_for(5ms);
    }
    loop.run_for(55ms);
    ASSERT_EQ(sent.size(), most_outstanding_smps);
    answer(sent[0]);
    EXPECT_EQ(sent.size(), most_outstanding_smps + 1) << "the answer to a cancelled request frees its place";
}

TEST_F(Scheduling, PollsLeaveSomeOfTheDriversPlacesToARepair) {
    scheduler.adjust({.window = 0, .timeout = 5s});
    for (unsigned node = 1; node <= 200; ++node) ask(node, 1, Effort::background);
    loop.run_for(2s);
    EXPECT_LT(sent.size(), most_outstanding_smps - 32);
    ask(250);
    EXPECT_EQ(node_of(sent.back()), 250U);
}

TEST_F(Scheduling, CountsWhatAnEarlierSchedulerLeftInFlight) {
    for (unsigned left = 0; left < most_outstanding_smps; ++left) left_in_flight()[1000 + left] = loop.now() + 50ms;
    ask(1);
    loop.run_for(45ms);
    EXPECT_EQ(sent.size(), 0U);
    loop.run_for(15ms);
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(Scheduling, ATargetWithNoRouteFailsAtOnce) {
    ask(0);
    loop.run_for(1us);
    EXPECT_THAT(outcomes, testing::ElementsAre(Failure::Kind::no_route));
}

}  // namespace
}  // namespace weft
