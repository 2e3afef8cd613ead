// A manager that knows the fabric serves the hosts first, and one that only thinks so does no harm.
#include "sm/warm/pair.hpp"
#include "store/folder_storage.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

bool is_checking(const Station& station) {
    const ManagerStatus status = station.status();
    return status.snapshot && status.snapshot->is_provisional && !status.subnet_is_up && !status.settled &&
           troubles_of(station).find("W1200") != std::string::npos;
}

// Each cable with its rate and state, and each LFT entry, by names.
std::set<std::string> facts_of(const Snapshot& snapshot) {
    const Topology& topology = *snapshot.topology;
    std::set<std::string> facts;
    for (const SwitchId id : topology.switches()) {
        for (const PortNum number : topology.node_of(id).external_ports())
            if (const PortRef port = topology.port_of({id, number}); topology[port].peer)
                facts.insert(fmt::format("{} {} {} {}", topology.name(port), topology.name(topology[port].peer),
                                         topology[port].link.rate, static_cast<int>(snapshot[port].info.state)));
        for (const EndPortId to : topology.end_ports())
            facts.insert(fmt::format("{} {} {} {}", topology.name(id), topology.name(to), topology[to].lid,
                                     snapshot.routes->tables[id][topology[to].lid]));
    }
    return facts;
}

Config with_tenant(const Pair& pair, std::size_t other) {
    const std::string text =
        fmt::format("Default=0x7fff, ipoib : ALL=limited, SELF=full;\ntenant=0x10, defmember=full : {}, {};\n",
                    pair.gid(1).guid, pair.gid(other).guid);
    return configured("-p 9", {{partitions_path, text}});
}

TEST(WarmStart, ARestartServesBeforeItChecksAndMovesNothing) {
    Pair pair("fattree3 8");
    const sim::Statistics& sent = pair.cluster.fabric.statistics();
    const auto facts = facts_of(*pair.master.status().snapshot);
    const sim::Statistics before = sent;
    ASSERT_TRUE(pair.restarts_warm()) << pair.master.log.text();
    const std::uint64_t until_served = sent.smps - before.smps;
    EXPECT_EQ(pair.path(127, 3)->destination_lid, pair.cluster.fabric.lid(pair.cluster.host(3)));
    EXPECT_TRUE(is_checking(pair.master));
    EXPECT_EQ(pair.master.log.count("SUBNET UP"), 1U);
    EXPECT_EQ(facts_of(*pair.master.status().snapshot), facts);

    ASSERT_TRUE(pair.cluster.settle());
    EXPECT_LT(until_served, 12U * 128 + 6U * 80);  // by hosts and switches, and not by cables or LIDs
    EXPECT_EQ(sent.lft_sets, before.lft_sets);
    EXPECT_EQ(pair.cluster.fabric[pair.cluster.host(127)].reregistrations, 2U);
    EXPECT_EQ(facts_of(*pair.master.status().snapshot), facts);
    EXPECT_EQ(troubles_of(pair.master), "");
    pair.cluster.loop.run_for(1s);
    EXPECT_EQ(pair.master.daemon->health().latest()->summary(), "subnet up, all well");
    EXPECT_EQ(pair.cluster.faults(), "");
}

TEST(WarmStart, ThePictureOutlastsTheProcessInTheCacheFolder) {
    const ScratchFolder folder;
    Pair pair;
    for (const bool is_stored : {false, true}) {
        Cluster::kill(pair.master);
        pair.master.storage = nullptr;
        pair.master.storage = std::make_unique<FolderStorage>(folder.path(), pair.cluster.loop, pair.master.log.log());
        EXPECT_EQ(pair.restarts_warm(), is_stored);
        pair.rest();
    }
}

TEST(WarmStart, JoinsDuringTheCheckAreGrantedAndGetTheirTree) {
    Pair pair;
    const Station& standby = pair.add_standby(15);
    Cluster::kill(pair.master);
    ASSERT_TRUE(pair.starts_warm(standby));
    Lid group;
    for (const std::size_t host : {2, 9}) {
        const wire::McMemberRecord join{.mgid = {0xFF12'0000'0000'0000, Guid{1}},
                                        .port_gid = pair.gid(host),
                                        .q_key = 1,
                                        .pkey = default_pkey,
                                        .join_state = wire::join::full};
        group = pair.ask(host, wire::Method::set, join, linux_mask::creation)->mlid;
    }
    EXPECT_TRUE(is_checking(standby));
    pair.cluster.loop.run_for(2min);
    EXPECT_THAT(pair.cluster.fabric.send_data({pair.cluster.host(2), group}).receivers,
                testing::ElementsAre(pair.cluster.host(9)));
}

TEST(WarmStart, ATakeoverIsWarmHoweverTheMasterEnds) {
    const std::vector<std::function<void(Pair&)>> endings{
        [](Pair& pair) { Cluster::kill(pair.master); }, [](Pair& pair) { pair.master.manager().stop(); },
        [](Pair& pair) { pair.cluster.fabric.set_power(pair.master.at.node, false); },
        [](Pair& pair) { pair.cluster.fabric.set_power(pair.cluster.fabric[pair.master.at].cable.node, false); }};
    for (std::size_t index = 0; index < endings.size(); ++index) {
        SCOPED_TRACE(index);
        Pair pair;
        const Station& standby = pair.add_standby(15);
        endings[index](pair);
        ASSERT_TRUE(pair.starts_warm(standby)) << standby.log.text();
        EXPECT_TRUE(pair.path(4, 9).ok());
        EXPECT_TRUE(is_checking(standby));
        Cluster::kill(pair.master);
        pair.rest();
        EXPECT_EQ(pair.cluster.faults(), "");
    }
}

TEST(WarmStart, PathsKeepTheirSlsAndHostsGetTheirsToTheNewMaster) {
    Pair pair("ring 6 1", configured("-Q -R lash"));
    ASSERT_GT(pair.master.status().snapshot->routes->vls->count, 1);
    const auto sls = [&] {
        std::vector<Sl> all;
        for (std::size_t from = 0; from < 6; ++from)
            for (std::size_t to = 0; to < 6; ++to) all.push_back(pair.path(from, to)->sl);
        return all;
    };
    const std::vector<Sl> before = sls();
    const Station& standby = pair.add_standby(4);
    Cluster::kill(pair.master);
    ASSERT_TRUE(pair.starts_warm(standby));
    EXPECT_EQ(sls(), before);
    EXPECT_TRUE(is_checking(standby));
    for (std::size_t host = 0; host < 6; ++host)
        EXPECT_EQ(pair.cluster.fabric[pair.cluster.host(host)].info.sm_sl, before[(host * 6) + 4]);
    pair.rest();
    EXPECT_EQ(sls(), before);
    EXPECT_EQ(pair.cluster.fabric[pair.cluster.host(1)].reregistrations, 2U);
}

TEST(WarmStart, HostsAreToldAgainIfTheCheckEndsInOtherSls) {
    Pair pair("ring 6 1", configured("-Q -R lash"));
    pair.master.config = configured("-Q -R updn");
    ASSERT_TRUE(pair.restarts_warm());
    pair.cluster.loop.run_for(10s);
    ASSERT_EQ(pair.master.status().snapshot->routes->vls->count, 1);
    EXPECT_EQ(pair.cluster.fabric[pair.cluster.host(1)].reregistrations, 3U);
}

TEST(WarmStart, TheSaGrantsOnlyWhatTheNewMastersPolicyDoes) {
    Pair pair;
    ASSERT_THAT(reload(pair.cluster, pair.master, with_tenant(pair, 5)), testing::StartsWith("done"));
    Station& standby = pair.add_standby(15);
    ASSERT_THAT(reload(pair.cluster, standby, Pair::ranked(with_tenant(pair, 6), 0)), testing::StartsWith("done"));
    Cluster::kill(pair.master);
    ASSERT_TRUE(pair.starts_warm(standby));
    const Pkey tenant{0x8010};
    EXPECT_TRUE(pair.path(1, 6, tenant).ok());
    EXPECT_EQ(pair.path(1, 5, tenant).status, wire::sa_status::invalid_gid);
    const PortRef to = pair.cluster.host(1);
    for (const std::size_t host : {5, 6})
        EXPECT_EQ(pair.cluster.fabric.send_data({pair.cluster.host(host), pair.cluster.fabric.lid(to), {}, tenant})
                      .copies(to),
                  host == 6 ? 1U : 0U);
    EXPECT_TRUE(is_checking(standby));
}

TEST(WarmStart, NewMKeysWaitForTheFirstPass) {
    Pair pair("fattree3 4", {.m_key = 0x11, .m_key_protection = 2});
    pair.master.config.m_key = 0x22;
    ASSERT_TRUE(pair.restarts_warm());
    const wire::PortInfo& port = pair.cluster.fabric[pair.cluster.host(9)].info;
    EXPECT_EQ(std::pair(port.m_key, port.m_key_protection), std::pair(std::uint64_t{0x11}, std::uint8_t{2}));
    pair.rest();
    EXPECT_EQ(port.m_key, 0x22U);
}

TEST(WarmStart, HostsThatLeftOrRebootedMeanwhileAreNotSpokenOfAndKeepTheirLids) {
    Pair pair;
    const Lid lid = pair.cluster.fabric.lid(pair.cluster.host(9));
    Cluster::kill(pair.master);
    pair.cluster.fabric.set_power(pair.cluster.host(5).node, false);
    pair.cluster.fabric.reboot(pair.cluster.host(9).node);
    pair.cluster.loop.run_for(1s);
    ASSERT_TRUE(pair.restarts_warm());
    for (const std::size_t host : {5, 9}) EXPECT_EQ(pair.path(3, host).status, wire::sa_status::invalid_gid);
    EXPECT_TRUE(is_checking(pair.master));
    pair.rest();
    EXPECT_EQ(pair.path(3, 9)->destination_lid, lid);
    EXPECT_EQ(pair.cluster.faults(), "");
}

TEST(WarmStart, ADrainHoldsAndOneThatIsOrderedDuringTheCheckSeesEveryCable) {
    Pair pair("fattree2 4 6 3");
    const auto drain = [&](const char* name) {
        const Drain what{pair.cluster.fabric[pair.cluster.node(name)].node_info.node_guid};
        return order(pair.cluster, pair.master, &Manager::order_drain, what);
    };
    ASSERT_THAT(drain("spine0000"), testing::StartsWith("done"));
    pair.rest();
    const std::uint64_t writes = pair.cluster.fabric.statistics().lft_sets;
    ASSERT_TRUE(pair.restarts_warm());
    pair.rest();
    EXPECT_EQ(pair.cluster.fabric.statistics().lft_sets, writes);
    ASSERT_TRUE(pair.restarts_warm());
    EXPECT_THAT(drain("spine0001"), testing::StartsWith("done"));
}

TEST(WarmStart, ACableMayFailAtAnyMoment) {
    for (Duration moment = 0ms; moment < 24ms; moment += 700us)
        for (const unsigned port : {3, 4}) {
            Pair pair("fattree2 4 2 2");
            pair.cluster.restart(pair.master);
            pair.cluster.loop.run_for(moment);
            pair.cluster.fabric.cut(pair.cluster.port(port == 3 ? "leaf0000" : "leaf0002", port));
            pair.cluster.loop.run_for(12s);
            EXPECT_EQ(pair.cluster.faults(), "") << moment.count() << " " << port << "\n" << pair.master.log.text();
        }
}

TEST(WarmStart, NothingIsWrittenBesideAnotherMaster) {
    Pair pair;
    const Station& standby = pair.add_standby(15);
    // The picture is right in every detail, but its master is alive.
    Station& second = pair.cluster.stations.back();
    pair.cluster.restart(second);
    pair.rest();
    EXPECT_EQ(standby.status().state, wire::SmState::standby);
    EXPECT_EQ(standby.status().all_smps.sets, 0U);

    // This one is master, and has yet to write anything.
    Cluster::kill(pair.master);
    pair.master.config.priority = 0;
    ASSERT_TRUE(pair.cluster.loop.run_until([&] { return standby.is_master(); }, 5s));
    pair.cluster.restart(pair.master);
    ASSERT_TRUE(pair.cluster.loop.run_until([&] { return pair.master.status().state == wire::SmState::standby; }, 5s));
    EXPECT_EQ(pair.master.status().all_smps.sets, 0U);
}

struct Staleness {
    const char* sign;  // in the log
    std::function<void(Pair&)> cause;
};

void run_another_manager(Pair& pair, const Config& config, std::size_t host) {
    Station& other = pair.cluster.start(config, pair.cluster.host(host));
    pair.rest();
    order(pair.cluster, other, &Manager::order_reroute);
    Cluster::kill(other);
}

TEST(WarmStart, AStalePictureMeansAColdStart) {
    const std::vector<Staleness> cases{
        {"has had another master", [](Pair& pair) { run_another_manager(pair, {}, 7); }},
        {"does not show its routes", [](Pair& pair) { run_another_manager(pair, configured("-R updn"), 0); }},
        {"the local port is not Active",
         [](Pair& pair) {
             for (const NodeId node : pair.cluster.topology().nodes()) pair.cluster.fabric.reboot(node);
         }},
        {"LinearFDBTop", [](Pair& pair) { pair.cluster.fabric.reboot(pair.cluster.node("leaf0003")); }},
        {"has another cable",
         [](Pair& pair) {
             const PortRef one = pair.cluster.host(5), other = pair.cluster.host(9);
             const PortRef place = pair.cluster.fabric[one].cable;
             pair.cluster.fabric.connect(one, pair.cluster.fabric[other].cable);
             pair.cluster.fabric.connect(other, place);
             run_another_manager(pair, {}, 0);
         }},
        {"holds another LID",
         [](Pair& pair) { pair.cluster.fabric.edit(pair.cluster.host(5).node).ports[PortNum{1}].info.lid = Lid{50}; }},
        {"ask for other LIDs",
         [](Pair& pair) {
             pair.master.storage->save_lids({{pair.gid(5).guid, Lid{50}, Lid{50}}});
             pair.master.config.prefer_stored_lids = true;
         }},
        {"ask for other LIDs", [](Pair& pair) { pair.master.config.lmc = 1; }},
        {"number of VLs", [](Pair& pair) { pair.master.config.max_operational_vls = 2; }},
        {"is broken",
         [](Pair& pair) {
             const NodeId leaf = pair.cluster.fabric[pair.cluster.host(9)].cable.node;
             pair.cluster.fabric.cut({leaf, pair.cluster.fabric[leaf].route(pair.cluster.fabric.lid(pair.master.at))});
         }},
        {"SUBNET UP", [](Pair& pair) { pair.master.config.reassign_lids = true; }},
        {"is not used",
         [](Pair& pair) {
             pair.master.storage->journal().replace(store::Topic::fabric, picture_of(Pair("ring 4 2").master));
         }},
        {"W1201",
         [](Pair& pair) {
             store::Record record = picture_of(pair.master).front();
             record.value[record.value.size() / 2] ^= 1;
             pair.master.storage->journal().apply(store::Topic::fabric, {{record.key, record.value}});
         }},
        {"W1201", [](Pair& pair) {
             pair.master.storage->journal().apply(store::Topic::fabric, {{picture_of(pair.master).front().key}});
         }}};
    for (const Staleness& each : cases) {
        SCOPED_TRACE(each.sign);
        Pair pair("fattree2 4 3 2");
        Cluster::kill(pair.master);
        each.cause(pair);
        pair.cluster.loop.run_for(1s);
        EXPECT_FALSE(pair.restarts_warm());
        EXPECT_THAT(pair.master.log.text(), HasSubstr(each.sign));
        pair.rest();
        EXPECT_EQ(pair.cluster.faults(), "");
        pair.master.config.reassign_lids = false;
        EXPECT_TRUE(pair.restarts_warm()) << pair.master.log.text();
    }
}

}  // namespace
}  // namespace weft::test
