// Tenants on a fabric: what an order writes, when it is done, and what outlasts a reload or a restart.
#include "replica/pair.hpp"
#include "support/administered.hpp"
#include "system/tenants/cloud.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Verb = TenantRequest::Verb;

TenantRequest joining(unsigned key, const std::vector<Guid>& ports, std::string name = "") {
    TenantRequest request{.verb = Verb::create_or_change, .name = std::move(name), .pkey = Pkey{key}};
    for (const Guid port : ports) request.added[port] = {};
    return request;
}

// All are given before the loop runs.
std::vector<std::string> order_all(Cluster& cluster, const Station& station,
                                   const std::vector<TenantRequest>& requests) {
    std::vector<std::string> answers(requests.size());
    for (std::size_t at = 0; at < requests.size(); ++at)
        station.manager().order_tenant(requests[at], [&answers, at](const OrderOutcome& outcome, const TenantEffect&) {
            answers[at] = text_of(outcome);
        });
    EXPECT_TRUE(cluster.loop.run_until([&] { return std::ranges::count(answers, "") == 0; }, 5min));
    return answers;
}

TEST_F(Cloud, ATenantIsMadeChangedAndDeleted) {
    start_with(closed_file);
    make_blue();
    EXPECT_EQ(table(1), "7fff 8010");
    EXPECT_TRUE(talk(1, 3, 0x10));
    EXPECT_FALSE(talk(1, 4, 0x10));
    EXPECT_EQ(get("/v1/path", {{"from", "node00001"}, {"to", "node00003"}})["partition"], "blue");
    EXPECT_EQ(get("/v1/groups", {{"group", "ff12:401b:8010::ffff:ffff"}}).verdict(), "200");

    EXPECT_EQ(change("BLUE", "{'add':['node00004=limited'], 'remove':['node00001']}")["changes"].size(), 2U);
    EXPECT_EQ(table(1), "7fff");
    EXPECT_EQ(table(4), "7fff 10");
    EXPECT_EQ(table_in_front_of(*this, 4), "7fff 10");
    EXPECT_EQ(logged("1 port loses full membership: node00001 (leaf0000 port 2). Asked by a test."), 1U);

    EXPECT_EQ(erase("0x8010").verdict(), "200");
    for (const std::size_t index : {2, 3, 4}) EXPECT_EQ(table(index) + table_in_front_of(*this, index), "7fff7fff");
    EXPECT_EQ(get("/v1/groups")["total"], 1);
    EXPECT_EQ(erase("blue").verdict(), "404 E8402");
    EXPECT_EQ(troubles(), "");
}

TEST_F(Cloud, ADryRunShowsWhoGainsAndLosesAndChangesNothing) {
    start_with(closed_file);
    make_blue();
    const auto before = std::pair(records(), fabric.statistics().sets);
    const Reply shown =
        send("POST", "/v1/partitions/blue", "{'members':['<2>=limited', '<3>', '<5>']}", {{"dry_run", "true"}});
    std::vector<std::string> changes;
    for (const Json& one : shown["changes"])
        changes.push_back(fmt::format("{} {} {}", one["node"].dump(), one["before"].dump(), one["after"].dump()));
    EXPECT_THAT(changes,
                testing::UnorderedElementsAre(R"("node00001" "full" "none")", R"("node00002" "full" "limited")",
                                              R"("node00005" "none" "full")"));
    EXPECT_EQ(send("DELETE", "/v1/partitions/blue", "", {{"dry_run", "true"}})["changes"].size(), 3U);
    expect_calm();
    EXPECT_EQ(std::pair(records(), fabric.statistics().sets), before);
}

TEST_F(Cloud, OnlyTheMembersAndTheirSwitchPortsGetSmpsAndOnlyTheirRecordsAreWritten) {
    for (const bool has_file : {false, true}) {
        if (has_file) write(partitions_path, closed_file);
        bring_up();
        std::uint64_t smps = fabric.statistics().smps;
        ASSERT_EQ(create("{'name':'blue', 'members':['<1>']}").verdict(), "200");
        EXPECT_EQ(fabric.statistics().smps - smps, 2U);

        smps = fabric.statistics().smps;
        const store::Journal& journal = station().storage->journal();
        const std::array since{std::pair(store::Topic::tenants, journal.last())};
        ASSERT_EQ(change("blue", "{'add':['<1>', '<2>', '<4>', '<6>']}").verdict(), "200");
        expect_calm();
        EXPECT_EQ(fabric.statistics().smps - smps, 6U);
        EXPECT_EQ(journal.updates_after(since).at(0).edits.size(), 3U);
        ASSERT_EQ(erase("blue").verdict(), "200");
    }
}

TEST_F(Cloud, ConcurrentOrdersShareOnePassAndEachStandsOrFallsWhole) {
    fabric.edit(host(5).node).node_info.partition_capacity = 2;
    start_with(closed_file);
    const std::uint64_t passes = station().status().passes, smps = fabric.statistics().smps;
    const auto answers = order_all(
        *this, station(),
        {joining(1, {guid(1), guid(5)}), joining(2, {guid(2), guid(5)}), joining(3, {guid(1)}), joining(1, {guid(3)})});
    EXPECT_THAT(answers, testing::ElementsAre(HasSubstr("done"), AllOf(HasSubstr("E8407"), HasSubstr("node00005")),
                                              HasSubstr("done"), HasSubstr("done")));
    expect_calm();
    EXPECT_EQ(station().status().passes - passes, 1U);
    EXPECT_EQ(fabric.statistics().smps - smps, 6U);
    EXPECT_EQ(table(1) + ", " + table(2), "7fff 8001 8003, 7fff");
}

TEST_F(Cloud, AFullSwitchPortRefusesAMemberAndOneThatArrivesTooFullIsATrouble) {
    fabric.cut(host(6));
    start_with(closed_file);
    std::vector<TenantRequest> requests;
    for (unsigned key = 1; key <= 31; ++key) requests.push_back(joining(key, {guid(1), guid(6)}));
    EXPECT_THAT(order_all(*this, station(), requests), testing::Each(HasSubstr("done")));
    const Reply refused = create("{'pkey':32, 'members':['<2>', '<1>']}");
    EXPECT_EQ(refused.verdict(), "409 E8407");
    EXPECT_THAT(refused.text, HasSubstr("the switch port in front of node00001"));
    EXPECT_EQ(table(2), "7fff");

    EXPECT_THAT(create("{'pkey':32, 'members':['<6>']}").text, HasSubstr("W8420"));
    fabric.restore(host(6));
    loop.run_for(3s);
    EXPECT_THAT(troubles(), AllOf(HasSubstr("W8432"), HasSubstr("node00006")));
    EXPECT_EQ(change("32", "{'add':['<6>']}")["details"][0]["code"], "E8411");
    EXPECT_EQ(erase("1").verdict(), "200");
    EXPECT_EQ(troubles(), "");
    EXPECT_TRUE(fabric[fabric[host(6)].cable].pkey_index(Pkey{32}));
}

TEST_F(Cloud, BroadcastGroupsAreCountedAgainstTheSmallestMft) {
    fabric.edit(node("spine0000")).switch_info.mft_capacity = 3;
    start_with(closed_file);
    EXPECT_THAT(create("{'name':'a', 'members':['<1>']}").text, HasSubstr("W8423"));
    EXPECT_EQ(create("{'name':'b', 'members':['<1>']}").verdict(), "200");
    EXPECT_EQ(create("{'name':'c', 'members':['<1>']}").verdict(), "409 E8408");
    EXPECT_EQ(create("{'name':'c', 'members':['<1>'], 'ipoib':false}").verdict(), "200");
    EXPECT_EQ(change("a", "{'members':[]}").verdict(), "200");

    // A host takes the MLID that has come free.
    const wire::McMemberRecord group{.mgid = {0xFF12'0000'0000'0000, Guid{7}},
                                     .port_gid = {default_subnet_prefix, guid(2)},
                                     .pkey = default_pkey,
                                     .join_state = 1};
    using Record = wire::McMemberRecord;
    const auto components = wire::mask_of(&Record::mgid, &Record::port_gid, &Record::join_state, &Record::q_key,
                                          &Record::traffic_class, &Record::pkey, &Record::sl, &Record::flow_label);
    const auto host_sends = [&](wire::Method method, std::uint64_t transaction) {
        station().daemon->administrator().receive(
            {{fabric.lid(host(2)), 1}, sa_request(method, group, components, transaction)});
        loop.run_for(1s);
    };
    host_sends(wire::Method::set, 1);
    EXPECT_EQ(change("c", "{'ipoib':true}").verdict(), "409 E8412");
    host_sends(wire::Method::delete_record, 2);
    EXPECT_EQ(get("/v1/groups", {{"group", "ff12:401b:fffc::ffff:ffff"}}).verdict(), "200");
}

TEST_F(Cloud, ANewMtuReachesTheBroadcastGroupAndOnlyTheMembersJoinAgain) {
    start_with(closed_file);
    make_blue();
    std::set<PortRef> asked_ports;
    fabric.on_client_reregister([&](PortRef port) { asked_ports.insert(port); });
    EXPECT_EQ(change("blue", "{'mtu':4096}").verdict(), "200");
    EXPECT_EQ(get("/v1/groups", {{"group", "ff12:401b:8010::ffff:ffff"}})["groups"][0]["mtu"], 4096);
    EXPECT_EQ(asked_ports, (std::set{host(1), host(2), host(3)}));
    fabric.on_client_reregister([](PortRef) {});
}

TEST_F(Cloud, ASilentMemberKeepsTheOrderOpenAndASilentStrangerDoesNot) {
    start_with(closed_file);
    make_blue();
    fabric.silence(host(3).node);
    for (int attempt = 0; attempt < 2; ++attempt) {
        const Reply partly = erase("0x10");
        EXPECT_EQ(partly.verdict(), "409 E8111");
        EXPECT_THAT(partly.text, AllOf(HasSubstr("E8410"), HasSubstr("node00003")));
    }
    EXPECT_EQ(table_in_front_of(*this, 3), "7fff");

    const Instant began = loop.now();
    EXPECT_EQ(create("{'name':'red', 'members':['<2>', '<4>']}").verdict(), "200");
    EXPECT_LT(loop.now() - began, station().config.timeout / 10);
    EXPECT_EQ(create("{'name':'green', 'pkey':'0x10', 'members':['<5>']}").verdict(), "409 E8111");

    fabric.silence(host(3).node, false);
    EXPECT_EQ(change("green", "{'members':['<5>']}").verdict(), "200");
    EXPECT_EQ(table(3), "7fff");
}

TEST_F(Cloud, TheFileAndTheDefaultPartitionAreNotChangedByOrders) {
    start_with(std::string(closed_file) + "storage=0x20, indx0 : <1>=full;\n");
    for (const char* body : {"{'pkey':'0x7fff'}", "{'pkey':'0x8020'}", "{'name':'Storage'}", "{'name':'default'}"})
        EXPECT_EQ(create(body).verdict(), "409 E8401") << body;
    EXPECT_EQ(change("storage", "{'add':['<2>']}").verdict(), "409 E8401");
    EXPECT_EQ(erase("0x20").verdict(), "409 E8401");
    EXPECT_THAT(records(), testing::IsEmpty());

    EXPECT_EQ(create("{'pkey':9, 'members':['<1>', '<2>'], 'index0':true}").verdict(), "200");
    EXPECT_THAT(create("{'pkey':8, 'members':['<2>'], 'index0':true}").text, HasSubstr("W8422"));
    for (const std::size_t index : {1, 2}) fabric.reboot(host(index).node);
    loop.run_for(3s);
    EXPECT_THAT(table(1), testing::StartsWith("8020 "));
    EXPECT_THAT(table(2), testing::StartsWith("8008 "));
}

TEST_F(Cloud, AFileWithATenantsKeyIsRefusedAtAReloadAndSuspendsItAtAStart) {
    start_with(closed_file);
    make_blue();
    write(partitions_path, std::string(closed_file) + "storage=0x10 : <4>=full;\n");
    EXPECT_THAT(post("/v1/reload").text, HasSubstr("E8433"));
    EXPECT_EQ(table(1) + ", " + table(4), "7fff 8010, 7fff");

    bring_up();
    EXPECT_EQ(table(1) + ", " + table(4), "7fff, 7fff 8010");
    EXPECT_THAT(troubles(), HasSubstr("E8430"));
    EXPECT_EQ(logged("E8430"), 1U);
    EXPECT_EQ(change("blue", "{'add':['<5>']}").verdict(), "409 E8401");

    write(partitions_path, std::string(closed_file) + "storage=0x11 : <4>=full;\n");
    EXPECT_EQ(post("/v1/reload").verdict(), "200");
    EXPECT_TRUE(talk(1, 2, 0x10));
    EXPECT_FALSE(talk(1, 4, 0x10));
    EXPECT_EQ(troubles(), "");
}

TEST_F(Cloud, ATenantMovesIntoTheFileWithoutAWrite) {
    start_with(closed_file);
    make_blue();
    const std::uint64_t sets = fabric.statistics().sets;
    write(partitions_path, std::string(closed_file) + "blue=0x10, ipoib, defmember=full : <1>, <2>, <3>;\n");
    EXPECT_THAT(post("/v1/reload")["warnings"].dump(), HasSubstr("W8434"));
    EXPECT_EQ(erase("0x10").verdict(), "200");
    EXPECT_EQ(fabric.statistics().sets, sets);
    EXPECT_EQ(troubles(), "");
}

TEST_F(Cloud, KeysThatWeftChoosesAvoidThoseOfTenants) {
    start_with(closed_file);
    EXPECT_EQ(create("{'pkey':1, 'members':['<1>']}").verdict(), "200");
    EXPECT_EQ(create("{'pkey':2}").verdict(), "200");
    EXPECT_EQ(erase("2").verdict(), "200");
    const std::string file = fmt::format("{}keyless : {}=full;\n", closed_file, guid(4));
    write(partitions_path, file);
    EXPECT_EQ(post("/v1/reload").verdict(), "200");
    EXPECT_EQ(table(1) + ", " + table(4), "7fff 8001, 7fff 8003");

    // At a start, the files are read before the journal.
    Reloader starting({}, {}, reader_of({{partitions_path, file}}));
    ASSERT_TRUE(starting.load());
    ASSERT_TRUE(starting.respect([this] { return read_tenants(station().storage->journal()); }));
    EXPECT_EQ(starting.config()->partitions->partitions().back().pkey, Pkey{3});
}

TEST_F(Cloud, WithNoFileAMemberThatMissedItsRemovalLosesItsKeyAfterARestart) {
    bring_up();
    EXPECT_THAT(create("{'name':'blue', 'pkey':'0x10', 'members':['<1>', '<2>', '<3>', '<4>']}").text,
                HasSubstr("W8421"));
    EXPECT_EQ(create("{'name':'red', 'pkey':'0x20', 'members':['<3>', '<4>', '<5>']}").verdict(), "200");
    fabric.silence(host(3).node);
    fabric.cut(host(4));
    loop.run_for(1s);
    EXPECT_EQ(change("blue", "{'remove':['<3>', '<4>']}").verdict(), "409 E8111");
    EXPECT_EQ(erase("red").verdict(), "409 E8111");

    restart(station());
    loop.run_for(20s);
    // This term has never seen it.
    EXPECT_THAT(change("blue", "{'remove':['<3>']}").text, HasSubstr("E8410"));
    EXPECT_THAT(erase("0x20").text, HasSubstr("E8410"));
    fabric.silence(host(3).node, false);
    fabric.restore(host(4));
    loop.run_for(60s);
    for (const std::size_t index : {3, 4, 5}) EXPECT_EQ(table(index) + table_in_front_of(*this, index), "ffffffff");
    EXPECT_TRUE(talk(1, 2, 0x10));
    EXPECT_EQ(logged("W5132") + logged("W5133"), 0U) << station().log.text();
    EXPECT_EQ(snapshot().config->partitions, nullptr);
}

TEST_F(Cloud, KeysThatWereFoundStayApartFromTenants) {
    start_with(std::string(closed_file) + "old=0x20, defmember=full : <1>, <2>;\n");
    make_blue();
    station().config = {};
    restart(station());
    loop.run_for(5s);
    EXPECT_EQ(table(1), "7fff 8020 8010");
    EXPECT_EQ(create("{'pkey':'0x20'}").verdict(), "409 E8401");
    EXPECT_EQ(change("blue", "{'remove':['<1>']}").verdict(), "200");
    EXPECT_EQ(table(1), "7fff 8020");
    EXPECT_THAT(snapshot().config->partitions->text(), AllOf(HasSubstr("=0x0020"), Not(HasSubstr("=0x0010"))));
}

TEST_F(Cloud, WithNoFileNoPortGetsAKeyThatTheDiskDoesNotKnow) {
    Station& only = add_station({}, host(0));
    only.storage = std::make_unique<SlowDisk>(loop, only);
    restart(only);
    loop.run_for(3s);
    only.manager().order_tenant(joining(0x10, {guid(1), guid(2)}), [](const auto&, const auto&) {});
    ASSERT_TRUE(loop.run_until([&] { return table(1) == "ffff 8010" && table(2) == "ffff 8010"; }, 5s));
    kill(only);
    static_cast<SlowDisk&>(*only.storage).lose_pending();
    restart(only);
    loop.run_for(3s);
    EXPECT_EQ(table(1), "ffff");
    make_blue();
}

class TenantPair : public Pair {
protected:
    [[nodiscard]] Guid guid(std::size_t host) const { return cluster.fabric[cluster.host(host)].guid; }
    std::string give(const Station& station, const TenantRequest& request) {
        return order_all(cluster, station, {request})[0];
    }
};

TEST_F(TenantPair, AStandbyWithNoFileKeepsTheTenantsAndEndsARemovalThatWasMissed) {
    start_both();
    EXPECT_THAT(give(first, joining(0x10, {guid(1), guid(2), guid(3)})), HasSubstr("done"));
    cluster.fabric.silence(cluster.host(3).node);
    EXPECT_THAT(give(first, {.pkey = Pkey{0x10}, .removed = {guid(3)}}), HasSubstr("E8410"));
    Cluster::kill(first);
    cluster.fabric.silence(cluster.host(3).node, false);
    cluster.loop.run_for(30s);
    ASSERT_TRUE(second.is_master());
    EXPECT_TRUE(is_tenant(1) && is_tenant(2));
    EXPECT_FALSE(is_tenant(3));
    EXPECT_EQ(second.log.count("W5132"), 0U);
}

TEST_F(TenantPair, KeysThatAMasterFoundBeforeItHeardOfTheirTenantFollowThatTenant) {
    start_both();
    split_network();
    EXPECT_THAT(give(first, joining(0x10, {guid(1), guid(2), guid(3)})), HasSubstr("done"));
    Cluster::kill(first);
    cluster.loop.run_for(30s);
    ASSERT_TRUE(second.is_master());
    first.config.priority = 0;
    cluster.network.blocked.clear();
    start(first);
    ASSERT_TRUE(second.is_master());
    EXPECT_THAT(give(second, {.pkey = Pkey{0x10}, .removed = {guid(3)}}), HasSubstr("done"));
    EXPECT_TRUE(is_tenant(1));
    EXPECT_FALSE(is_tenant(3));
}

TEST_F(TenantPair, ADeletionCountsAgainstATenantThatTheMasterHasNotHeardOf) {
    start_both(with_tenant({}));
    split_network();
    EXPECT_THAT(give(first, joining(0x12, {guid(3)})), HasSubstr("done"));
    kill_first();
    EXPECT_THAT(give(second, {.verb = TenantRequest::Verb::erase, .pkey = Pkey{0x12}}), HasSubstr("E8402"));
    cluster.network.blocked.clear();
    start(first);
    EXPECT_FALSE(cluster.fabric[cluster.host(3)].pkey_index(Pkey{0x12}));
    EXPECT_THAT(troubles_of(first), HasSubstr("W2508"));
}

}  // namespace
}  // namespace weft::test
