#include "sa/bench.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;
using wire::GuidInfoRecord;
using wire::InformInfo;
using wire::McMemberRecord;
using wire::ServiceRecord;
using wire::TrapNumber;
namespace join_state = wire::join;

Gid mgid(unsigned number) { return {0xFF12'0000'0000'0000, Guid{number}}; }

class Registrations : public SaBench {
protected:
    McMemberRecord member(const char* host, const Gid& group, std::uint8_t state = join_state::full) const {
        return {.mgid = group, .port_gid = gid(host), .q_key = 0xB1B, .pkey = default_pkey, .join_state = state};
    }
    SaAnswer<McMemberRecord> join(const char* host, const Gid& group, std::uint8_t state = join_state::full) {
        return ask(host, Method::set, member(host, group, state), linux_mask::creation);
    }
    SaAnswer<McMemberRecord> leave(const char* host, const Gid& group, std::uint8_t state = join_state::full) {
        return ask(host, Method::delete_record, member(host, group, state), linux_mask::leave);
    }
    std::vector<MulticastRole> roles() {
        std::vector<MulticastRole> found;
        for (const auto& change : take_demands<MembershipChange>()) found.push_back(change.role);
        return found;
    }

    static constexpr auto whole_service = mask_of(&ServiceRecord::service_id, &ServiceRecord::gid, &ServiceRecord::pkey,
                                                  &ServiceRecord::lease_seconds, &ServiceRecord::key);
    ServiceRecord service(const char* host, std::uint64_t id, std::uint32_t lease = wire::endless_lease) const {
        return {.service_id = id, .gid = gid(host), .pkey = default_pkey, .lease_seconds = lease};
    }

    SaAnswer<GuidInfoRecord> set_alias(const char* host, Guid alias, Method method = Method::set) {
        return ask(host, method, GuidInfoRecord{.lid = lid(host), .table = {{Guid{}, alias}}}, 0x3 | 1 << 5);
    }

    static InformInfo interest(unsigned trap = 0xFFFF) {
        return {.first_lid = permissive_lid,
                .generic = 1,
                .subscribe = 1,
                .type = 0xFFFF,
                .number = static_cast<std::uint16_t>(trap),
                .producer = 0xFF'FFFF};
    }
    // Answers each Report, and returns their trap numbers.
    std::vector<unsigned> heard_by(const char* host) {
        loop.run_for(10ms);
        std::vector<unsigned> numbers;
        for (std::size_t next = 0; next < reports.size(); ++next) {
            Sent report = reports[next];
            if (report.to.lid != lid(host)) continue;
            const auto issued =
                wire::decode<wire::IssuedNotice>(wire::Bytes(report.bytes).subspan(wire::sa_header_size));
            numbers.push_back(static_cast<unsigned>(issued.notice.number));
            report.bytes[3] = static_cast<std::uint8_t>(Method::report_response);
            deliver(host, report.bytes);
            loop.run_for(1ms);
        }
        std::erase_if(reports, [&](const Sent& report) { return report.to.lid == lid(host); });
        return numbers;
    }
};

TEST_F(Registrations, TheBroadcastGroupIsThereFromTheStartAndStays) {
    const auto joined = ask("b", Method::set, member("b", broadcast_mgid), linux_mask::broadcast_join);
    EXPECT_EQ(std::tuple(joined->mlid, joined->q_key, joined->mtu.value, wire::megabits_of(joined->rate.value)),
              std::tuple(first_multicast_lid, 0xB1BU, Mtu::bytes2048, 10'000U));
    EXPECT_TRUE(leave("b", broadcast_mgid).ok());
    EXPECT_THAT(table<McMemberRecord>("b"), SizeIs(1));
}

TEST_F(Registrations, JoinsAccumulateAndLeavesSubtract) {
    using enum MulticastRole;
    EXPECT_EQ(join("a", mgid(1), join_state::non_member).status, refusal::invalid_request);
    EXPECT_TRUE(join("a", mgid(1), join_state::send_only_full).ok());
    EXPECT_EQ(join("a", mgid(1), join_state::non_member)->join_state, 0xA);
    EXPECT_TRUE(join("b", mgid(1), join_state::send_only).ok());
    EXPECT_EQ(leave("a", mgid(1), join_state::full).status, refusal::invalid_request);
    EXPECT_EQ(leave("a", mgid(1), join_state::non_member)->join_state, 0x8);
    EXPECT_THAT(roles(), ElementsAre(sender, receiver, sender, sender));

    EXPECT_TRUE(leave("a", mgid(1), join_state::send_only_full).ok());
    EXPECT_THAT(roles(), ElementsAre(none, none));
    EXPECT_EQ(join("a", mgid(2))->mlid, first_multicast_lid + 1) << "the LID is free again";
}

TEST_F(Registrations, ANewGroupSuitsEveryHostUnlessItsCreatorAsksForMore) {
    EXPECT_EQ(wire::megabits_of(join("a", mgid(1))->rate.value), 40'000U);
    McMemberRecord fast = member("a", mgid(2));
    fast.rate = wire::exactly(wire::rate_within(200'000));
    EXPECT_TRUE(ask("a", Method::set, fast, linux_mask::creation | mask_of(&McMemberRecord::rate)).ok());
    EXPECT_EQ(join("b", mgid(2)).status, refusal::invalid_request);

    McMemberRecord other = member("b", mgid(1));
    other.q_key = 7;
    EXPECT_EQ(ask("b", Method::set, other, linux_mask::creation).status, refusal::invalid_request);
    other.mgid = {broadcast_mgid.prefix, Guid{1}};
    EXPECT_EQ(ask("b", Method::set, other, linux_mask::creation).status, refusal::invalid_request);
    EXPECT_EQ(log.count("W2105"), 1U);
}

TEST_F(Registrations, ASlowHostIsRefusedWithItsPortBothRatesAndTheRemedy) {
    relink("b", 1, {.rate = {Width::x1, Speed::sdr}});
    EXPECT_EQ(join("b", broadcast_mgid).status, refusal::invalid_request);
    const std::string name = topology.name(topology.owner_of(lid("b")));
    EXPECT_THAT(name, testing::EndsWith(" port 2)"));
    for (const char* part : {name.c_str(), "2.5 Gb/s", "the group at 10", "Check that cable, or lower rate="})
        EXPECT_EQ(log.count(part), 1U) << log.text();
}

TEST_F(Registrations, JoinsOfAMissingGroupCostOneCountedMessage) {
    for (int i = 0; i < 30; ++i) {
        const char* host = i % 2 == 0 ? "b" : "c";
        EXPECT_EQ(ask(host, Method::set, member(host, mgid(9)), linux_mask::broadcast_join).status,
                  refusal::insufficient_components);
    }
    EXPECT_EQ(log.count("W2103"), 1U);
    loop.run_for(11min);
    ask("b", Method::set, member("b", mgid(9)), linux_mask::broadcast_join);
    EXPECT_EQ(log.count("30 times"), 1U);
}

TEST_F(Registrations, SolicitedNodeGroupsShareALidAndAWarningComesBeforeLidsRunOut) {
    topology.edit(switch_named(topology, "B")).mft_capacity = 32;
    publish();
    const auto solicited = [](unsigned number) { return Gid{0xFF12'601B'FFFF'0000, Guid{0x1'FF00'0000 + number}}; };
    for (unsigned number = 0; number < 40; ++number)
        EXPECT_EQ(join("b", solicited(number))->mlid, first_multicast_lid + 1);
    EXPECT_TRUE(leave("b", solicited(0)).ok());
    EXPECT_THAT(roles(), ElementsAre(MulticastRole::receiver));

    for (unsigned number = 1; number <= 30; ++number) EXPECT_TRUE(join("a", mgid(number)).ok());
    EXPECT_EQ(log.count("W2102"), 1U);
    EXPECT_EQ(join("a", mgid(31)).status, refusal::no_resources);
    EXPECT_EQ(log.count(fmt::format("that {} can hold", topology.name(switch_named(topology, "B")))), 2U);
}

TEST_F(Registrations, NobodyActsForAnotherPortWithoutTheKey) {
    EXPECT_EQ(ask("a", Method::set, member("b", broadcast_mgid), linux_mask::creation).status, refusal::denied);
    EXPECT_EQ(ask("a", Method::set, service("b", 1), whole_service).status, refusal::denied);
    EXPECT_EQ(ask("a", Method::set, GuidInfoRecord{.lid = lid("b")}, 0x23).status, refusal::denied);

    EXPECT_TRUE(ask(trusted, Method::set, member("b", broadcast_mgid), linux_mask::creation).ok());
    EXPECT_TRUE(ask(trusted, Method::set, service("b", 1), whole_service).ok());
    EXPECT_FALSE(ask("a", Method::delete_record, member("b", broadcast_mgid), linux_mask::leave).ok());
    EXPECT_FALSE(ask("a", Method::delete_record, service("b", 1), whole_service).ok());

    EXPECT_EQ(table<McMemberRecord>(trusted).at(0).port_gid, gid("b"));
    EXPECT_EQ(table<McMemberRecord>("a").at(0).port_gid, Gid{});
    EXPECT_THAT(table("a", member("b", {}), mask_of(&McMemberRecord::port_gid)), SizeIs(0));
}

TEST_F(Registrations, AJoinWithMgid0NamesAnotherPortOnlyFromTheManagersOwn) {
    EXPECT_EQ(ask("c", Method::set, member("b", {}), linux_mask::creation).status, refusal::denied);
    EXPECT_THAT(roles(), SizeIs(0));
    EXPECT_TRUE(ask("c", Method::set, member("c", {}), linux_mask::creation).ok());

    const auto made = ask("a", Method::set, member("b", {}), linux_mask::creation);
    ASSERT_TRUE(made.ok());
    EXPECT_FALSE(ask("c", Method::delete_record, member("b", made->mgid), linux_mask::leave).ok());
    EXPECT_TRUE(ask("a", Method::delete_record, member("b", made->mgid), linux_mask::leave).ok());
}

TEST_F(Registrations, AnAliasEndsWhenThePortWithThatGuidArrives) {
    const Guid newcomer{0x7771};
    ASSERT_TRUE(set_alias("b", newcomer).ok());
    McMemberRecord disguised = member("b", broadcast_mgid);
    disguised.port_gid.guid = newcomer;
    ASSERT_TRUE(ask("b", Method::set, disguised, linux_mask::creation).ok());
    roles();

    Topology grown = topology;
    const NodeId node = grown.add_node({.type = NodeType::adapter, .guid = Guid{0x7770}, .description = "d"}, 1, {});
    const EndPortId port = grown.add_end_port({node, PortNum{1}}, newcomer);
    grown.connect({node, PortNum{1}}, port_named(grown, "C", 2));
    grown.set_lid(port, Lid{40});
    replace_fabric(grown);
    EXPECT_THAT(roles(), ElementsAre(MulticastRole::none));
}

TEST_F(Registrations, ThoseThatAreNotMadeAgainAfterClientReregisterEnd) {
    for (const char* host : {"b", "c"}) {
        for (const unsigned number : {1, 2}) {
            join(host, mgid(number), join_state::full | join_state::send_only_full);
            ask(host, Method::set, service(host, number), whole_service);
            ask(host, Method::set, interest(100 + number), 0);
        }
    }
    join("b", mgid(3));
    loop.run_for(5min);
    record_of("b").asked_to_reregister = loop.now();  // c is not asked, or does not answer
    join("b", mgid(1));                               // sooner than the SA hears that b was asked
    publish();
    loop.run_for(20s);
    ask("b", Method::set, service("b", 1), whole_service);
    ask("b", Method::set, interest(101), 0);
    const auto groups_of = [&](const char* host) {
        return table(trusted, member(host, {}), mask_of(&McMemberRecord::port_gid));
    };
    EXPECT_THAT(groups_of("b"), SizeIs(3));

    loop.run_for(20s);
    ASSERT_THAT(groups_of("b"), SizeIs(1));
    EXPECT_EQ(groups_of("b")[0].join_state, join_state::full);
    EXPECT_THAT(groups_of("c"), SizeIs(2));
    EXPECT_THAT(table<McMemberRecord>("a"), SizeIs(3)) << "the broadcast group, and two of three";
    EXPECT_THAT(table<ServiceRecord>(trusted), SizeIs(3));
    EXPECT_THAT(table<wire::InformInfoRecord>(trusted), SizeIs(3));
}

TEST_F(Registrations, NoneEndsWhileTheManagerIsNotTheMaster) {
    join("b", mgid(1));
    record_of("b").asked_to_reregister = loop.now();
    publish();
    roles();
    administrator.publish(nullptr);
    loop.run_for(5min);
    EXPECT_THAT(roles(), SizeIs(0));
}

TEST_F(Registrations, Trap64WaitsUntilThePortIsActive) {
    ask("b", Method::set, interest(64), 0);
    unplug("c");
    record_of("c").info.state = wire::PortState::init;
    topology.connect(port_named(topology, "c", 1), port_named(topology, "C", 1));
    publish();
    EXPECT_THAT(heard_by("b"), ElementsAre());
    record_of("c").info.state = wire::PortState::active;
    publish();
    publish();
    EXPECT_THAT(heard_by("b"), ElementsAre(64));
}

TEST_F(Registrations, ADeadQueuePairDoesNotDelayALiveOneOfTheSamePort) {
    administrator.receive({{lid("b"), 5}, sa_request(Method::set, interest(66), 0, ++transaction)});
    ask("b", Method::set, interest(66), 0);
    for (unsigned number = 1; number <= 5; ++number) join("a", mgid(number));
    std::size_t heard = 0;
    for (std::size_t next = 0; next < reports.size(); ++next) {
        Sent report = reports[next];
        if (report.to.queue_pair == 5) continue;
        ++heard;
        report.bytes[3] = static_cast<std::uint8_t>(Method::report_response);
        deliver("b", report.bytes);
        loop.run_for(1ms);
    }
    EXPECT_EQ(heard, 5U);
}

TEST_F(Registrations, AnswersAndReportsTravelOnTheRoutingsLevel) {
    Routes routes = *snapshot.routes;
    routes.vls.edit().first = 2;
    snapshot.routes = std::make_shared<const Routes>(std::move(routes));
    publish();
    ask("c", Method::set, interest(66), 0);
    EXPECT_EQ(replies.at(0).to.sl, Sl{2});
    join("a", mgid(1));
    EXPECT_EQ(reports.at(0).to.sl, Sl{2});
}

TEST_F(Registrations, QuotasStopOnePortAndNotTheOthers) {
    config.groups_per_port = config.services_per_port = config.subscriptions_per_port = 1;
    publish();
    EXPECT_TRUE(ask("a", Method::set, member("b", {}), linux_mask::creation).ok()) << "on a's quota";
    EXPECT_EQ(join("a", mgid(1)).status, refusal::no_resources);
    for (const unsigned number : {1, 1, 2}) {
        const Status expected = number == 1 ? Status::ok : refusal::no_resources;
        EXPECT_EQ(join("b", mgid(number)).status, expected);
        EXPECT_EQ(ask("b", Method::set, service("b", number), whole_service).status, expected);
        EXPECT_EQ(ask("b", Method::set, interest(number), 0).status, expected);
    }
    EXPECT_TRUE(join("c", mgid(2)).ok());
}

TEST_F(Registrations, ARequestThatComesTwiceActsOnce) {
    const wire::Mad creation = sa_request(Method::set, member("b", {}), linux_mask::creation, 1000);
    const Gid made = exchange<McMemberRecord>("b", creation)->mgid;
    EXPECT_EQ(exchange<McMemberRecord>("b", creation)->mgid, made);
    const wire::Mad departure = sa_request(Method::delete_record, member("b", made), linux_mask::leave, 1001);
    for (const wire::Mad& request : {departure, departure, creation})
        EXPECT_TRUE(exchange<McMemberRecord>("b", request).ok());
    EXPECT_THAT(table<McMemberRecord>("b"), SizeIs(1));
}

TEST_F(Registrations, ServicesEndWithTheirLeaseAndKeepTheirKeySecret) {
    ServiceRecord locked = service("b", 1, 10);
    locked.key[0] = 42;
    EXPECT_TRUE(ask("b", Method::set, locked, whole_service).ok());
    loop.run_for(6s);
    EXPECT_EQ(table<ServiceRecord>("c").at(0).lease_seconds, 4U);
    EXPECT_EQ(table<ServiceRecord>("c").at(0).key[0], 0);
    EXPECT_EQ(table<ServiceRecord>(trusted).at(0).key[0], 42);

    EXPECT_TRUE(ask("b", Method::set, locked, whole_service).ok());
    loop.run_for(9s);
    EXPECT_THAT(table<ServiceRecord>("c"), SizeIs(1));
    loop.run_for(2s);
    EXPECT_THAT(table<ServiceRecord>("c"), SizeIs(0));
}

TEST_F(Registrations, AliasesResolveInPathsAndJoinsUntilTheyAreDeleted) {
    const Gid alias{default_subnet_prefix, set_alias("b", {})->table.guids[1]};
    EXPECT_EQ(take_demands<AliasChange>().at(0).alias, alias.guid);
    EXPECT_EQ(set_alias("b", {})->table.guids[1], alias.guid);
    EXPECT_EQ(set_alias("c", alias.guid)->table.guids[1], Guid{});
    EXPECT_EQ(set_alias("c", guid("a"))->table.guids[1], Guid{});

    const wire::PathRecord to_alias{.destination_gid = alias, .source_gid = gid("a"), .pkey = default_pkey};
    EXPECT_EQ(ask("a", Method::get, to_alias, linux_mask::ipoib_path)->destination_lid, lid("b"));
    McMemberRecord as_alias = member("b", broadcast_mgid);
    as_alias.port_gid = alias;
    EXPECT_TRUE(ask("b", Method::set, as_alias, linux_mask::broadcast_join).ok());

    EXPECT_TRUE(set_alias("b", {}, Method::delete_record).ok());
    EXPECT_THAT(roles(), ElementsAre(MulticastRole::receiver, MulticastRole::none));
    EXPECT_EQ(ask("a", Method::get, to_alias, linux_mask::ipoib_path).status, refusal::invalid_gid);
}

TEST_F(Registrations, APortThatLeavesLosesThemAll) {
    join("b", mgid(1));
    set_alias("b", Guid{77});
    ask("b", Method::set, service("b", 1), whole_service);
    ask("b", Method::set, interest(), 0);
    const auto count = [&] {
        std::size_t found = 0;
        administrator.read_registrations([&](const store::Registrations& all) { found = all.size(); });
        loop.run_for(1ms);
        return found;
    };
    EXPECT_EQ(count(), 6U);
    unplug("b");
    EXPECT_EQ(count(), 1U) << "the broadcast group";
}

TEST_F(Registrations, APortThatLeavesAPartitionLeavesItsGroups) {
    set_pkeys("b", {0xFFFF, 0x8005});
    McMemberRecord inside = member("b", mgid(1));
    inside.pkey = Pkey{0x8005};
    EXPECT_TRUE(ask("b", Method::set, inside, linux_mask::creation).ok());
    EXPECT_THAT(table<McMemberRecord>("c"), SizeIs(1));
    EXPECT_FALSE(ask("c", Method::set, member("c", mgid(1)), linux_mask::leave).ok());
    set_pkeys("b", {0xFFFF});
    EXPECT_THAT(roles(), ElementsAre(MulticastRole::receiver, MulticastRole::none));
}

TEST_F(Registrations, AreDemandedAgainInANewTerm) {
    join("b", broadcast_mgid);
    set_alias("b", Guid{77});
    demands.clear();
    administrator.publish(nullptr);
    ++snapshot.term;
    publish();
    ASSERT_THAT(demands, SizeIs(3));
    EXPECT_EQ(std::get<DemandsComplete>(demands.back()).term, snapshot.term);
}

TEST_F(Registrations, SubscribersHearWhatTheyAskedForAndMaySee) {
    EXPECT_EQ(ask("b", Method::set, interest(256), 0).status, refusal::invalid_request);
    ask(trusted, Method::set, interest(), 0);
    ask("b", Method::set, interest(), 0);
    ask("c", Method::set, interest(66), 0);
    join("a", mgid(1));
    leave("a", mgid(1));
    for (const auto trap : {TrapNumber::capabilities_changed, TrapNumber::bad_m_key})
        administrator.forward({.generic = true, .number = trap, .issuer = lid("A")});
    EXPECT_EQ(reports.at(0).to.queue_pair, 77U);
    EXPECT_THAT(heard_by("a"), ElementsAre(66, 67, 144, 256));
    EXPECT_THAT(heard_by("b"), ElementsAre(66, 67, 144));
    EXPECT_THAT(heard_by("c"), ElementsAre(66));

    set_pkeys("b", {0x7FFF});
    set_pkeys("c", {0x7FFF});
    unplug("c");
    topology.connect(port_named(topology, "c", 1), port_named(topology, "C", 1));
    publish();
    EXPECT_THAT(heard_by("a"), ElementsAre(65, 64));
    EXPECT_THAT(heard_by("b"), ElementsAre());
}

TEST_F(Registrations, ReportsLeaveByAPkeyThatReachesTheSubscriber) {
    ask("b", Method::set, interest(66), 0);
    set_pkeys("a", {0x8010, 0xFFFF});  // the manager's, whose index 0 the subscription came in by
    join("a", mgid(1));
    EXPECT_EQ(reports.at(0).to.pkey_index, 1);
}

TEST_F(Registrations, ASilentSubscriberGetsOneReportAtATimeAndDelaysNobody) {
    for (const char* host : {"b", "c"}) ask(host, Method::set, interest(66), 0);
    for (unsigned number = 1; number <= 20; ++number) join("a", mgid(number));
    EXPECT_THAT(heard_by("c"), SizeIs(20));
    EXPECT_THAT(reports, SizeIs(1));
    loop.run_for(30s);
    EXPECT_THAT(reports, SizeIs(20));

    InformInfo no_more = interest(66);
    no_more.subscribe = 0;
    EXPECT_TRUE(ask("b", Method::set, no_more, 0).ok());
    EXPECT_EQ(ask("b", Method::set, no_more, 0).status, refusal::invalid_request);
}

}  // namespace
}  // namespace weft::test
