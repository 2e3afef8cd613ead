#include "sim/bench.hpp"

namespace weft::test {
namespace {

using namespace wire;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Kernel : public Bench {
protected:
    Kernel() {
        plant_routes();
        plant_active_links();
    }

    void query(Method method, RetryPolicy wait = retry_policy) {
        Mad mad{};
        encode(MadHeader{.mad_class = MadClass::administration, .class_version = 2, .method = method, .transaction = 5},
               mad);
        EXPECT_EQ(host->send({.lid = lid("a"), .queue_pair = 1, .sl = Sl{2}}, mad, wait), std::errc{});
        loop.run_for(1ms);
    }

    // To the last query, as an RMPP transfer.
    bool answer(std::size_t size) {
        std::vector<std::uint8_t> table = inbox.back().bytes;
        table.resize(size, 0xAB);
        table[3] = static_cast<std::uint8_t>(Method::get_table_response);
        table[26] = 1;
        return manager->send(inbox.back().from, table, {0ms, 1});
    }

    std::vector<Letter> host_inbox;
    std::unique_ptr<sim::Agent> host =
        fabric.register_agent(port("b", 1), {MadClass::administration, 2, true}, recorder(host_inbox));
};

TEST_F(Kernel, RewritesTheUpperHalfOfATransactionAndRefusesItsTwin) {
    Smp smp = request({1}, Method::get, NodeInfo::id);
    smp.header.transaction = 0xABCD'0000'0007;
    const std::uint64_t echoed = ask(smp)->header.transaction;
    EXPECT_EQ(echoed & UINT32_MAX, 7);
    EXPECT_NE(echoed >> 32, 0xABCD);
    EXPECT_TRUE(manager->send(directed_address, to_mad(smp), retry_policy));
    EXPECT_FALSE(manager->send(directed_address, to_mad(smp), retry_policy));
    EXPECT_FALSE(manager->send(directed_address, to_mad(request({2}, Method::get, NodeInfo::id)), retry_policy));
    EXPECT_THAT(fabric.refusals(), ElementsAre(HasSubstr("already in flight"), HasSubstr("the port that was opened")));
}

TEST_F(Kernel, HoldsBackTheSmpsBeyondItsLimitAndStartsTheirTimeoutsLate) {
    fabric.silence(node("A"));
    Smp smp = request({1}, Method::get, NodeInfo::id);
    for (unsigned transaction = 0; transaction < 130; ++transaction) {
        smp.header.transaction = transaction;
        EXPECT_TRUE(manager->send(directed_address, to_mad(smp), {100ms, 0}));
    }
    EXPECT_EQ(fabric.statistics().smps, 128);
    EXPECT_THAT(fabric.refusals(), ElementsAre(HasSubstr("holds it back")));
    loop.run_for(150ms);
    EXPECT_EQ(inbox.size(), 128);
    loop.run_for(100ms);
    EXPECT_EQ(inbox.size(), 130);
}

TEST_F(Kernel, RetriesAndThenHandsBackOnlyTheHeader) {
    fabric.silence(node("A"));
    const Instant began = loop.now();
    EXPECT_FALSE(ask(request({1}, Method::get, NodeInfo::id), directed_address, {100ms, 3}));
    EXPECT_EQ(loop.now() - began, 400ms);
    EXPECT_EQ(inbox.back().bytes.size(), mad_header_size);
    EXPECT_EQ(fabric.statistics().smps, 4);
    EXPECT_EQ(get<NodeDescription>({1, 2}).text(), "B") << "a silent switch still forwards";
}

TEST_F(Kernel, DiscardsTheResponseToARequestWithNoTimeout) {
    manager->send(directed_address, to_mad(request({1}, Method::get, NodeInfo::id)), {});
    loop.run_for(1s);
    EXPECT_TRUE(inbox.empty());
    EXPECT_THAT(fabric.refusals(), ElementsAre(HasSubstr("no timeout")));
}

TEST_F(Kernel, DeliversAWholeTransferAndReturnsOneThatIsNotAcknowledged) {
    query(Method::get_table);
    EXPECT_EQ(inbox.at(0).from, (Address{.lid = lid("b"), .queue_pair = 1, .sl = Sl{2}}));
    EXPECT_TRUE(answer(100'000));
    loop.run_for(10s);
    EXPECT_EQ(host_inbox.at(0).bytes.size(), 100'000);
    EXPECT_EQ(inbox.size(), 1);

    query(Method::get_table);
    host.reset();
    EXPECT_TRUE(answer(300));
    EXPECT_FALSE(answer(300)) << "a second response to one request";
    loop.run_for(4100ms);
    EXPECT_TRUE(inbox.back().timed_out);
    EXPECT_THAT(fabric.refusals(), IsEmpty());
}

TEST_F(Kernel, GivesEachMethodToOneAgentAndAnswersUnclaimedRequestsItself) {
    EXPECT_FALSE(fabric.register_agent(port("a", 1), {MadClass::administration, 2, true, {Method::get}}, {}));
    ASSERT_TRUE(manager->set_is_sm(true));
    EXPECT_FALSE(fabric.open_port(port("a", 1))->set_is_sm(true));
    EXPECT_TRUE(get<PortInfo>({}).capabilities().has(Capability::is_sm));

    manager.reset();
    EXPECT_FALSE(fabric[port("a", 1)].info.capabilities().has(Capability::is_sm));
    query(Method::get);
    EXPECT_EQ(decode<MadHeader>(host_inbox.at(0).bytes).status, Status::unsupported_attribute);
}

TEST_F(Kernel, CarriesSmInfoBetweenManagersBothWays) {
    const auto other = fabric.open_port(port("c", 1));
    other->start([&](const Incoming& in) {
        other->send(in.from, to_mad(response_to(decode<Smp>(in.bytes), Status::ok, payload_of(SmInfo{.priority = 9}))),
                    {});
    });
    EXPECT_EQ(get<SmInfo>({1, 2, 2, 1}).priority, 9);
    const Smp by_lid{.header = {.mad_class = MadClass::lid_routed, .method = Method::get, .attribute = SmInfo::id}};
    EXPECT_EQ(decode<SmInfo>(ask(by_lid, {.lid = lid("c")})->payload).priority, 9);
    EXPECT_THAT(fabric.refusals(), IsEmpty());
}

TEST(Noise, RepeatsFromItsSeed) {
    const auto arrivals = [](std::uint64_t seed) {
        EventLoop loop(EventLoop::Time::simulated);
        const Topology topology = parsed(triangle);
        sim::Fabric fabric(loop, topology, {.seed = seed, .noise = {0.2, 0.2, 0.2}, .leftovers = true});
        const auto manager = fabric.open_port(port_named(topology, "a", 1));
        std::vector<std::pair<Instant, bool>> times;
        manager->start([&](const Incoming& in) { times.emplace_back(loop.now(), in.timed_out); });
        Smp smp = directed_request(DirectedRoute().then(PortNum{1}), Method::get, NodeInfo::id, 0);
        for (; smp.header.transaction < 50; ++smp.header.transaction) {
            manager->send(directed_address, to_mad(smp), {200ms, 0});
            loop.run_for(1s);
        }
        EXPECT_EQ(times.size(), 50) << "each request ends exactly once";
        EXPECT_GT(fabric.statistics().lost, 5);
        return times;
    };
    EXPECT_EQ(arrivals(1), arrivals(1));
    EXPECT_NE(arrivals(1), arrivals(2));
}

}  // namespace
}  // namespace weft::test
