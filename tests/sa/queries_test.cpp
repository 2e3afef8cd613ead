#include "sa/bench.hpp"
#include "sa/query/selectors.hpp"

namespace weft::test {
namespace {

using testing::SizeIs;
using wire::PathRecord;
using wire::Rate;
using wire::Selector;

constexpr auto by_lids = mask_of(&PathRecord::source_lid, &PathRecord::destination_lid);
constexpr auto by_gids = mask_of(&PathRecord::source_gid, &PathRecord::destination_gid);

class Paths : public SaBench {
protected:
    SaAnswer<PathRecord> path(const char* from, const char* to, PathRecord wishes = {}, wire::ComponentMask more = 0) {
        wishes.source_gid = gid(from);
        wishes.destination_gid = gid(to);
        return ask(from, Method::get, wishes, by_gids | more);
    }
    static unsigned gigabits(const SaAnswer<PathRecord>& answer) {
        return wire::megabits_of(answer->rate.value) / 1000;
    }
};

TEST_F(Paths, HaveTheLeastRateAndMtuAlongTheirRoute) {
    relink("A", 3, {.rate = {Width::x4, Speed::hdr}, .mtu = Mtu::bytes1024});
    EXPECT_EQ(gigabits(path("a", "b")), 100U);
    EXPECT_EQ(path("a", "b")->mtu, wire::exactly(Mtu::bytes4096));

    const auto far = path("a", "c");
    EXPECT_EQ(gigabits(far), 40U);
    EXPECT_EQ(far->mtu, wire::exactly(Mtu::bytes1024));
    EXPECT_EQ(far->packet_life, wire::exactly<std::uint8_t>(18));
    EXPECT_TRUE(far->reversible);
    EXPECT_EQ(far->source_lid, lid("a"));
    EXPECT_EQ(far->destination_lid, lid("c"));
    EXPECT_EQ(path("a", "a")->packet_life.value, 0);
}

TEST_F(Paths, AreTheSameWhetherOrNotTheirRoutesAreFollowed) {
    replace_fabric(generated("fattree3 4"));
    const auto all_paths = [&] {
        administrator.receive({{Lid{1}, 1}, sa_request(Method::get_table, PathRecord{}, 0, ++transaction)});
        loop.run_for(1ms);
        return SaAnswer<PathRecord>::of(replies.back().bytes).records;
    };
    const auto evident = all_paths();
    const std::uint64_t followed = administrator.statistics().routes_followed;
    EXPECT_LT(followed, evident.size() / 2);

    // A narrow cable that no route uses.
    const auto add_switch = [&](int guid) {
        NodeRecord record;
        record.ports.resize(2);
        snapshot.records.add(Shared(std::move(record)));
        return topology.add_node({NodeType::switch_node, Guid{guid}}, 1);
    };
    const PortRef one{add_switch(1), PortNum{1}}, other{add_switch(2), PortNum{1}};
    topology.connect(one, other, {.mtu = Mtu::bytes256});
    publish();
    EXPECT_EQ(all_paths(), evident);
    EXPECT_EQ(administrator.statistics().routes_followed, followed + evident.size());

    // With a slow cable in use, following one way gives what following both does.
    relink("leaf00-00", 3, {.rate = {Width::x1}});
    const auto both_ways = all_paths();
    EXPECT_NE(both_ways, evident);
    topology.disconnect(one);
    publish();
    EXPECT_EQ(all_paths(), both_ways);
}

TEST(RateCodes, AreTheSameByBothWaysOfFindingThem) {
    for (const std::uint32_t rate : wire::rate_megabits)
        for (const std::uint32_t megabits : {rate - 1, rate, rate + 1})
            EXPECT_EQ(sa::rate_code_within(megabits), wire::rate_within(megabits)) << megabits;
}

TEST_F(Paths, ComeDownToWhatSelectorsAskButNeverGoUp) {
    const auto with_rate = [&](Selector selector, unsigned wanted) {
        return path("a", "c", {.rate = {selector, wire::rate_within(wanted * 1000)}}, mask_of(&PathRecord::rate));
    };
    EXPECT_EQ(gigabits(with_rate(Selector::exactly, 10)), 10U);
    EXPECT_EQ(gigabits(with_rate(Selector::less_than, 30)), 28U);
    EXPECT_EQ(gigabits(with_rate(Selector::greater_than, 30)), 40U);
    EXPECT_EQ(with_rate(Selector::greater_than, 40).status, refusal::no_records);
    EXPECT_EQ(with_rate(Selector::exactly, 56).status, refusal::no_records);

    const auto below = [&](Mtu mtu) {
        return path("a", "c", {.mtu = {Selector::less_than, mtu}}, mask_of(&PathRecord::mtu));
    };
    EXPECT_EQ(below(Mtu::bytes2048)->mtu.value, Mtu::bytes1024);
    EXPECT_EQ(below(Mtu::bytes256).status, refusal::no_records);
}

TEST_F(Paths, UseOnlyRatesThatOldHostsKnowIfToldTo) {
    relink("a", 1, {.rate = {Width::x4, Speed::ndr}});
    EXPECT_EQ(gigabits(path("a", "a")), 400U);
    config.original_rates_only = true;
    publish();
    EXPECT_EQ(gigabits(path("a", "a")), 300U);
}

TEST_F(Paths, NeedAPartitionThatBothEndsShare) {
    set_pkeys("a", {0x7FFF, 0x8005});
    set_pkeys("b", {0x7FFF, 0x0005});
    set_pkeys("c", {0x7FFF, 0x8006});
    EXPECT_EQ(path("a", "b")->pkey, Pkey{0x8005});
    EXPECT_EQ(path("b", "a")->pkey, Pkey{0x0005});
    EXPECT_EQ(path("a", "b", {.pkey = default_pkey}, mask_of(&PathRecord::pkey)).status, refusal::no_records);
    EXPECT_EQ(path("a", "c").status, refusal::invalid_gid);
    const PathRecord between{.destination_lid = lid("c"), .source_lid = lid("a")};
    EXPECT_EQ(ask(trusted, Method::get, between, by_lids).status, refusal::no_records);
}

TEST_F(Paths, EndWhereTheTablesDo) {
    topology.disconnect(port_named(topology, "B", 2));
    publish();
    EXPECT_EQ(path("a", "c").status, refusal::no_records);
    unplug("b");
    EXPECT_EQ(path("a", "b").status, refusal::invalid_gid);
}

TEST_F(Paths, TakeTheLevelOfARoutingOnSeveralLanes) {
    Routes routes = *snapshot.routes;
    routes.vls.edit().count = 4;
    routes.vls.edit().sls.assign(3, Indexed<SwitchId, Sl>(3, Sl{3}));
    snapshot.routes = std::make_shared<const Routes>(routes);
    publish();
    EXPECT_EQ(path("a", "c")->sl, Sl{3});
    EXPECT_EQ(path("a", "c", {.sl = Sl{1}}, mask_of(&PathRecord::sl)).status, refusal::no_records);
}

TEST_F(Paths, CoverEveryPairOfLidsButAGetGivesOne) {
    topology.set_lid(topology.find_end_port(guid("a")), Lid{16}, 1);
    topology.set_lid(topology.find_end_port(guid("c")), Lid{18}, 1);
    snapshot.routes = routed(topology);
    publish();
    const PathRecord ends{.destination_gid = gid("c"), .source_gid = gid("a"), .path_count = 2};
    EXPECT_THAT(table("a", ends, by_gids), SizeIs(4));
    const auto best = table("a", ends, by_gids | mask_of(&PathRecord::path_count));
    ASSERT_THAT(best, SizeIs(2));
    EXPECT_EQ(best[1].source_lid, Lid{17});
    EXPECT_EQ(best[1].destination_lid, Lid{19});
    EXPECT_TRUE(path("a", "c").ok());
    EXPECT_EQ(ask("a", Method::get, ends, mask_of(&PathRecord::source_gid)).status, refusal::too_many_records);
}

TEST_F(Paths, JoinTwoHostsWithoutASwitch) {
    replace_fabric(parsed("Hca 1 \"a\"\n[1] \"b\"[1]\n\nHca 1 \"b\"\n[1] \"a\"[1]\n"));
    EXPECT_EQ(path("a", "b")->destination_lid, lid("b"));
}

TEST_F(Paths, LeadToGroupsToo) {
    const auto answer =
        ask("a", Method::get, PathRecord{.destination_gid = broadcast_mgid, .source_gid = gid("a")}, by_gids);
    EXPECT_EQ(answer->destination_lid, first_multicast_lid);
}

TEST_F(Paths, OfAMultiPathRequestShareAsLittleAsTheyCan) {
    using wire::MultiPathRecord;
    const auto ask_for = [&](std::uint8_t destinations) {
        wire::Mad request = sa_request(
            Method::get_multi, MultiPathRecord{.path_count = 2, .source_count = 2, .destination_count = destinations},
            mask_of(&MultiPathRecord::path_count, &MultiPathRecord::source_count, &MultiPathRecord::destination_count),
            1);
        std::size_t at = 8 * (wire::sa_header_size + MultiPathRecord::Layout::bytes);
        for (const char* name : {"a", "b", "c", "A"})
            wire::write_field(gid(name), request.data(), std::exchange(at, at + 128), 128);
        return exchange<PathRecord>("a", request);
    };
    const auto paths = ask_for(2).records;
    ASSERT_THAT(paths, SizeIs(2));
    EXPECT_NE(paths[0].source_lid, paths[1].source_lid);
    EXPECT_NE(paths[0].destination_lid, paths[1].destination_lid);
    EXPECT_EQ(ask_for(200).status, refusal::invalid_request);
}

using Records = SaBench;

TEST_F(Records, AreChosenByAnyComponent) {
    using wire::NodeRecord;
    EXPECT_THAT(table<NodeRecord>("a"), SizeIs(6));
    EXPECT_THAT(table("a", NodeRecord{.info = {.node_type = 2}}, 1 << 4), SizeIs(3));
    EXPECT_EQ(ask("a", Method::get, NodeRecord{.description = wire::NodeDescription::of("c")}, 1 << 14)->lid, lid("c"));
    EXPECT_EQ(ask("a", Method::get, NodeRecord{.info = {.port_guid = guid("b")}}, 1 << 8)->lid, lid("b"));
    EXPECT_EQ(ask("a", Method::get, NodeRecord{.lid = Lid{999}}, 1).status, refusal::no_records);
    EXPECT_EQ(ask("a", Method::get, NodeRecord{}, 0).status, refusal::too_many_records);
    EXPECT_THAT(table<wire::LinkRecord>("a"), SizeIs(10));
    EXPECT_THAT(table("a", wire::LinkRecord{.to_lid = lid("A")}, mask_of(&wire::LinkRecord::to_lid)), SizeIs(3));
}

TEST_F(Records, OfPortsCanBeChosenBySingleCapabilityBits) {
    record_of("c").info.capability_mask = 0x80002;
    publish();
    wire::Mad request =
        sa_request(Method::get_table, wire::PortInfoRecord{.info = {.capability_mask = 0x80000}}, 1 << 7, 1);
    EXPECT_THAT(exchange<wire::PortInfoRecord>("a", request).records, SizeIs(0));
    wire::write_bits(request.data(), 160, 32, wire::match_capability_bits);
    EXPECT_EQ(exchange<wire::PortInfoRecord>("a", request)->lid, lid("c"));
}

TEST_F(Records, HideKeysAndOtherPartitionsFromUntrustedCallers) {
    const wire::PortInfoRecord port{.lid = lid("b"), .info = {.m_key = 0x5EC2E7}};
    EXPECT_EQ(ask("a", Method::get, port, 1)->info.m_key, 0U);
    EXPECT_EQ(ask(trusted, Method::get, port, 1)->info.m_key, 0x5EC2E7U);
    EXPECT_EQ(ask("a", Method::get, port, 1 | 1 << 3).status, refusal::no_records) << "a key must not be guessable";
    EXPECT_EQ(table<wire::SmInfoRecord>(trusted).at(0).info.key, 0U);
    EXPECT_EQ(ask("a", Method::get_table, wire::PkeyTableRecord{}, 0).status, refusal::invalid_request);

    set_pkeys("b", {0x7FFF});
    set_pkeys("c", {0x7FFF});
    EXPECT_THAT(table<wire::NodeRecord>("b"), SizeIs(5));
    EXPECT_THAT(table<wire::NodeRecord>({"b", 1}), SizeIs(6));
}

TEST_F(Records, ThatMustFirstBeReadWaitForTheManagerButNotForEver) {
    const wire::Sl2VlRecord wanted{.lid = lid("b")};
    EXPECT_EQ(ask("a", Method::get_table, wanted, 1).status, std::nullopt);
    EXPECT_THAT(take_demands<TableRead>(), SizeIs(1));
    record_of("b").tables = std::make_shared<const PortTables>(PortTables{.sl2vl = {{}}, .complete = true});
    publish();
    EXPECT_THAT(SaAnswer<wire::Sl2VlRecord>::of(replies.at(0).bytes).records, SizeIs(1));

    ask("a", Method::get_table, wire::Sl2VlRecord{.lid = lid("c")}, 1);
    loop.run_for(6s);
    EXPECT_EQ(SaAnswer<wire::Sl2VlRecord>::of(replies.at(0).bytes).status, Status::busy);
}

using Requests = SaBench;

TEST_F(Requests, ThatAreWrongGetTheirStatusOrAreCounted) {
    const wire::Mad good = sa_request(Method::get, wire::ClassPortInfo{}, 0, 1);
    const auto with = [&](std::size_t byte, std::uint8_t value) {
        wire::Mad bad = good;
        bad[byte] = value;
        return exchange<wire::ClassPortInfo>("a", bad).status;
    };
    EXPECT_NE(exchange<wire::ClassPortInfo>("a", good)->capability_mask2 & 1 << 12, 0U);
    EXPECT_EQ(with(2, 1), Status::bad_version);
    EXPECT_EQ(with(3, 0x13), Status::unsupported_method);
    EXPECT_EQ(with(3, 0x02), Status::unsupported_attribute);
    EXPECT_EQ(with(17, 0x99), Status::unsupported_attribute);
    EXPECT_EQ(with(3, 0x81), std::nullopt);
    EXPECT_EQ(with(43, 7), std::nullopt);
    EXPECT_EQ(exchange<wire::ClassPortInfo>("a", wire::Bytes(good).first(30)).status, std::nullopt);
    unplug("b");
    EXPECT_EQ(exchange<wire::ClassPortInfo>("b", good).status, std::nullopt);

    const sa::Statistics counted = administrator.statistics();
    EXPECT_EQ(
        std::tuple(counted.answered, counted.refused, counted.malformed, counted.wrong_key, counted.unknown_source),
        std::tuple(1U, 4U, 2U, 1U, 1U));
    EXPECT_EQ(log.count("W2002"), 1U);
}

TEST_F(Requests, GetNoAnswerFromAStandby) {
    administrator.publish(nullptr);
    EXPECT_EQ(ask("a", Method::get, wire::ClassPortInfo{}, 0).status, std::nullopt);
}

TEST_F(Requests, OfAFloodingHostDelayAndDisplaceOnlyItsOwn) {
    const wire::Mad request = sa_request(Method::get, wire::ClassPortInfo{}, 0, 1);
    for (int i = 0; i < 10'000; ++i) deliver("b", request);
    deliver("c", request);
    loop.run_for(1ms);
    EXPECT_EQ(replies.at(1).to.lid, lid("c"));
    EXPECT_EQ(administrator.statistics().overflowed, 10'001 - replies.size());
    EXPECT_LT(replies.size(), 5000U);
}

TEST_F(Requests, ForLargeTablesHoldUpNoOthersAndHaveALimit) {
    replace_fabric(generated("fattree3 6"));
    const std::size_t ports = topology.end_ports().size();
    const wire::Mad all_paths = sa_request(Method::get_table, PathRecord{}, 0, 1);
    for (int repeat = 0; repeat < 2; ++repeat) administrator.receive({{Lid{1}, 1}, all_paths});
    ASSERT_TRUE(loop.run_until([&] { return administrator.statistics().repeated == 1; }, 1ms));
    administrator.receive({{Lid{2}, 1}, sa_request(Method::get, wire::ClassPortInfo{}, 0, 2)});
    loop.run_for(1ms);
    ASSERT_THAT(replies, SizeIs(2));
    EXPECT_THAT(SaAnswer<PathRecord>::of(replies[1].bytes).records, SizeIs(ports * ports));

    replace_fabric(generated("fattree3 14"));
    for (const wire::Mad& request : {all_paths, sa_request(Method::get_table, wire::Sl2VlRecord{}, 0, 3)}) {
        administrator.receive({{Lid{1}, 1}, request});
        loop.run_for(1ms);
        EXPECT_EQ(SaAnswer<PathRecord>::of(replies.back().bytes).status, refusal::no_resources);
    }
    EXPECT_THAT(replies, SizeIs(4));
    EXPECT_THAT(take_demands<TableRead>(), SizeIs(0));
    EXPECT_EQ(log.count("W2003"), 1U);
}

}  // namespace
}  // namespace weft::test
