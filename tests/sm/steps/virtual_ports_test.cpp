// Virtual ports: the guard, their P_Keys and LIDs, and what outlasts a reload, a restart and a silent device.
#include "snapshot/virtual_ports.hpp"

#include "sm/steps/pkey_tables.hpp"
#include "support/orders.hpp"
#include "wire/vendor_port_info.hpp"

namespace weft::test {
namespace {

using sim::ModifierReading;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr Guid machine(unsigned number) { return Guid{0x0AAA'0000 + number}; }

// Each leaf has hosts on ports 1 and 2, and spines on ports 3 and 4. The manager runs on host 0.
class VirtualFunctions : public testing::Test {
protected:
    // The machines that `members` lists are in partition 0x10.
    static Config with_mode(std::uint8_t mode, const std::string& members = "0xaaa0001") {
        Config config =
            configured("", {{partitions_path, fmt::format("Default=0x7fff, ipoib : ALL=full, ALL_VCAS=limited;\n"
                                                          "blue=0x10, defmember=full : {};\n",
                                                          members)}});
        config.virtual_ports.mode = mode;
        return config;
    }
    Station& start(Config config = with_mode(2), std::size_t host = 0) {
        Station& station = cluster.start(std::move(config), cluster.host(host));
        rest(3s);
        return station;
    }
    void rest(Duration time = 10ms) {
        cluster.loop.run_for(time);
        EXPECT_TRUE(cluster.settle());
    }
    void add(std::size_t host, std::uint16_t index, unsigned number, bool needs_lid = false) {
        fabric.add_virtual_port(cluster.host(host), index, {machine(number), needs_lid, fmt::format("vm{}", number)});
    }
    sim::Virtualization& firmware(std::size_t host) {
        const PortRef at = cluster.host(host);
        return fabric.edit(at.node).ports[at.port].virtualization;
    }
    sim::VirtualDevicePort& function(std::size_t host, std::uint16_t index) { return firmware(host).ports.at(index); }
    bool is_active(std::size_t host, std::uint16_t index) { return function(host, index).is_active(); }
    std::string keys_of(std::size_t host, std::uint16_t index) { return shown(function(host, index).pkeys); }
    std::string keys_in_front_of(std::size_t host) { return shown(fabric[fabric[cluster.host(host)].cable].pkeys); }
    static const VirtualPorts& listed(const Station& station) { return virtual_ports_of(*station.status().snapshot); }

    // Whether every switch forwards its own LID as the host's, and a packet arrives.
    bool follows_its_host(std::size_t host, std::uint16_t index) {
        const PortRef at = cluster.host(host);
        const Lid lid = function(host, index).info.lid;
        for (const NodeId node : cluster.topology().nodes())
            if (fabric[node].is_switch() && !fabric[node].silent &&
                fabric[node].route(lid) != fabric[node].route(fabric.lid(at)))
                return false;
        return lid != fabric.lid(at) && fabric.send_data({cluster.host(0), lid}).copies(at) == 1;
    }
    // Counts the SMPs about virtual ports that the host answers from now on.
    struct Traffic {
        unsigned gets = 0, sets = 0;
    };
    const Traffic& watch(std::size_t host) {
        Traffic& traffic = watched.emplace_back();
        fabric.rewrite_replies(cluster.host(host).node, [&traffic](const wire::Smp& request, auto&) {
            if (request.header.attribute >= wire::VendorCapabilities::id)
                ++(request.header.method == wire::Method::set ? traffic.sets : traffic.gets);
        });
        return traffic;
    }
    // The host answers all but these SMPs from now on.
    void drop_replies(std::size_t host, wire::AttributeId attribute) {
        fabric.rewrite_replies(cluster.host(host).node, [attribute](const wire::Smp& request, auto& reply) {
            if (request.header.attribute == attribute) reply.clear();
        });
    }
    void change_guid(std::size_t host, std::uint16_t index, Guid guid) {
        function(host, index).info.guid = guid;
        fabric.describe_virtual_port(cluster.host(host), index, "changed");
        rest();
    }
    std::string make_red(const Station& station, const std::vector<Guid>& members) {
        TenantRequest request{.verb = TenantRequest::Verb::create, .name = "red", .pkey = Pkey{0x20}};
        for (const Guid member : members) request.added.insert({member, {}});
        return change_tenant(station, request);
    }
    std::string take_from_red(const Station& station, Guid member) {
        return change_tenant(station, {.verb = TenantRequest::Verb::change, .name = "red", .removed = {member}});
    }
    std::string change_tenant(const Station& station, const TenantRequest& request) {
        const auto answer = std::make_shared<std::string>();
        station.manager().order_tenant(
            request, [answer](const OrderOutcome& outcome, const TenantEffect&) { *answer = text_of(outcome); });
        cluster.loop.run_until([&] { return !answer->empty(); }, 5min);
        return *answer;
    }
    void TearDown() override { EXPECT_THAT(fabric.refusals(), IsEmpty()); }

    std::list<Traffic> watched;
    Cluster cluster{"fattree2 4 2 2"};
    sim::Fabric& fabric = cluster.fabric;
};

TEST_F(VirtualFunctions, AreLeftAloneByDefaultAtNoCost) {
    const auto packets = [](bool has_them) {
        Cluster site("fattree2 2 2 2");
        for (std::size_t host = 0; host < 4; ++host) {
            site.fabric.edit(site.host(host).node).set_capability(wire::Capability::virtual_ports, has_them);
            if (has_them) site.fabric.add_virtual_port(site.host(host), 1, {machine(host)});
        }
        const Station& station = site.start(with_mode(0));
        site.loop.run_for(25s);
        EXPECT_THAT(order(site, station, &Manager::order_sweep), StartsWith("done"));
        return site.fabric.statistics().smps;
    };
    EXPECT_EQ(packets(true), packets(false));

    add(3, 1, 1);
    const Traffic& traffic = watch(3);
    const Station& station = start(with_mode(0));
    rest(25s);
    EXPECT_EQ(traffic.gets + traffic.sets, 0U);
    EXPECT_EQ(station.status().snapshot->virtual_ports, nullptr);
}

TEST_F(VirtualFunctions, ComeUpWithTheirOwnPartitions) {
    add(3, 1, 1);
    add(3, 200, 2);
    add(0, 1, 3);
    firmware(5).reading = ModifierReading::low_half;
    add(5, 4, 4);
    const Station& station = start(with_mode(2, "0xaaa0001, 0xaaa0004"));
    EXPECT_EQ(station.log.count("unproven on hardware"), 1U);
    EXPECT_EQ(keys_of(3, 1), "7fff 8010");
    EXPECT_EQ(keys_of(3, 200), "7fff");
    EXPECT_EQ(keys_of(5, 4), "7fff 8010");
    EXPECT_TRUE(is_active(0, 1));
    const auto arrives = [&](std::uint16_t from) {
        return fabric.send_data({cluster.host(3), fabric.lid(cluster.host(5)), {}, Pkey{0x10}, from, machine(4)})
                   .copies(cluster.host(5)) == 1;
    };
    EXPECT_TRUE(arrives(1));
    EXPECT_FALSE(arrives(200));
    EXPECT_FALSE(arrives(0));

    ASSERT_EQ(listed(station).size(), 4U);
    const VirtualPort& port = *listed(station).find(machine(1));
    EXPECT_TRUE(port.is_active());
    EXPECT_EQ(port.description, "vm1");
    EXPECT_EQ(port.lid, fabric.lid(cluster.host(3)));
    EXPECT_EQ(shown(port.granted_pkeys), "7fff 8010");
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, ComeAndGoCheaplyAndRerouteNothing) {
    const Station& station = start();
    const auto before = station.status().snapshot;
    const sim::Statistics start = fabric.statistics();
    add(3, 1, 1);
    rest();
    EXPECT_TRUE(is_active(3, 1));
    EXPECT_LT(fabric.statistics().smps - start.smps, 20U);
    EXPECT_EQ(keys_in_front_of(3), "ffff 8010");

    fabric.describe_virtual_port(cluster.host(3), 1, "renamed");
    rest();
    EXPECT_EQ(listed(station).find(machine(1))->description, "renamed");
    fabric.remove_virtual_port(cluster.host(3), 1);
    rest();
    EXPECT_EQ(listed(station).size(), 0U);
    EXPECT_EQ(keys_in_front_of(3), "ffff");
    EXPECT_EQ(fabric.statistics().lft_sets, start.lft_sets);
    EXPECT_EQ(station.status().snapshot->routes, before->routes);
    EXPECT_EQ(station.status().snapshot->topology, before->topology);
    EXPECT_EQ(station.log.count("Changed:") + station.log.count("W14"), 0U) << station.log.text();
}

TEST_F(VirtualFunctions, AreFoundByEitherFormOfTrapOrByThePoll) {
    firmware(2).numbers_traps_in_header = true;
    firmware(3).raises_traps = false;
    start();
    add(2, 1, 1);
    add(3, 1, 2);
    rest();
    EXPECT_TRUE(is_active(2, 1));
    EXPECT_FALSE(is_active(3, 1));
    rest(11s);
    EXPECT_TRUE(is_active(3, 1));
}

TEST_F(VirtualFunctions, OfADeviceThatFailsTheGuardAreLeftUntouched) {
    std::vector<const Traffic*> traffic;
    for (const ModifierReading reading :
         {ModifierReading::second_byte, ModifierReading::from_one, ModifierReading::ignored}) {
        const std::size_t host = 2 + traffic.size();
        firmware(host).reading = reading;
        firmware(host).enabled = reading == ModifierReading::second_byte;
        add(host, 1, host);
        add(host, 2, 10 + host);
        traffic.push_back(&watch(host));
    }
    add(6, 1, 1);
    Station& station = start();
    rest(25s);
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done"));
    for (const Traffic* one : traffic) EXPECT_EQ(one->sets, 0U);
    EXPECT_EQ(station.log.count("W1401"), 3U) << station.log.text();
    EXPECT_THAT(troubles_of(station), AllOf(HasSubstr("W1401"), HasSubstr("2 more")));
    EXPECT_EQ(listed(station).failed_guards().size(), 3U);
    EXPECT_TRUE(is_active(6, 1));
    EXPECT_EQ(cluster.faults(), "");

    // New firmware.
    for (std::size_t host = 2; host < 5; ++host) {
        firmware(host).reading = ModifierReading::high_half;
        fabric.reboot(cluster.host(host).node);
    }
    rest(5s);
    EXPECT_TRUE(is_active(4, 2));
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, OfADeviceThatForgetsPkeysStayInInit) {
    firmware(3).keeps_pkeys = false;
    add(3, 1, 1);
    Station& station = start();
    EXPECT_FALSE(is_active(3, 1));
    EXPECT_THAT(troubles_of(station), HasSubstr("W1404"));
    EXPECT_THAT(order(cluster, station, &Manager::catch_up), HasSubstr("virtual ports' P_Keys"));
    EXPECT_EQ(cluster.faults(), "");
    firmware(3).keeps_pkeys = true;
    rest(11s);
    EXPECT_TRUE(is_active(3, 1));
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, FollowTheModeAcrossReloads) {
    add(3, 1, 1, true);
    Station& station = start(with_mode(0));
    EXPECT_THAT(reload(cluster, station, with_mode(2)), StartsWith("done\n\n"));
    EXPECT_TRUE(follows_its_host(3, 1));
    const Lid lid = function(3, 1).info.lid;

    const Traffic& traffic = watch(3);
    EXPECT_THAT(reload(cluster, station, with_mode(0)), StartsWith("done\n\n"));
    rest(25s);
    EXPECT_EQ(traffic.gets + traffic.sets, 0U);
    EXPECT_TRUE(is_active(3, 1));
    EXPECT_EQ(fabric[cluster.node("leaf0000")].route(lid), no_port);

    EXPECT_THAT(reload(cluster, station, with_mode(2)), StartsWith("done\n\n"));
    EXPECT_EQ(function(3, 1).info.lid, lid);
    EXPECT_TRUE(follows_its_host(3, 1));

    EXPECT_THAT(reload(cluster, station, with_mode(1)), StartsWith("done\n\n"));
    EXPECT_FALSE(firmware(3).enabled);
    EXPECT_FALSE(is_active(3, 1));
    EXPECT_EQ(listed(station).size(), 0U);
    EXPECT_EQ(keys_in_front_of(3), "ffff");
}

TEST_F(VirtualFunctions, OfASilentAdapterHoldUpAReloadAndLoseKeysAtTheSwitch) {
    add(3, 1, 1);
    Station& station = start();
    fabric.silence(cluster.host(3).node);
    EXPECT_THAT(reload(cluster, station, with_mode(2, "0xaaa0002")),
                AllOf(HasSubstr("E8112"), HasSubstr("virtual ports' P_Keys")));
    EXPECT_EQ(keys_in_front_of(3), "ffff");
    EXPECT_EQ(shown(listed(station).find(machine(1))->granted_pkeys), "7fff");
    fabric.silence(cluster.host(3).node, false);
    rest(70s);
    EXPECT_EQ(keys_of(3, 1), "7fff");
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, OfTenantsGetTheirKeysBeforeOrAfterTheyArrive) {
    add(3, 1, 2);
    const Station& station = start();
    TenantRequest request{.verb = TenantRequest::Verb::create, .name = "red", .pkey = Pkey{0x20}};
    request.added = {{machine(2), {}}, {machine(3), {}}};
    EXPECT_THAT(change_tenant(station, request), StartsWith("done\n\n"));
    EXPECT_THAT(keys_of(3, 1), testing::EndsWith("20"));
    add(4, 1, 3);
    rest();
    EXPECT_THAT(keys_of(4, 1), testing::EndsWith("20"));
    EXPECT_THAT(change_tenant(station, {.verb = TenantRequest::Verb::erase, .name = "red"}), StartsWith("done\n\n"));
    EXPECT_EQ(keys_of(3, 1), "7fff");
    EXPECT_EQ(keys_in_front_of(4), "ffff");
}

TEST_F(VirtualFunctions, CannotTakeAnotherPortsGuid) {
    add(3, 1, 1);
    const Station& station = start();
    add(4, 1, 1);
    fabric.add_virtual_port(cluster.host(5), 1, {fabric[cluster.host(6)].guid});
    fabric.add_virtual_port(cluster.host(5), 2, {Guid{}});
    rest();
    EXPECT_FALSE(is_active(4, 1) || is_active(5, 1) || is_active(5, 2));
    EXPECT_EQ(keys_in_front_of(4), "ffff");
    EXPECT_EQ(station.log.count("W1402"), 2U) << station.log.text();

    // The machine has moved.
    fabric.remove_virtual_port(cluster.host(3), 1);
    fabric.remove_virtual_port(cluster.host(5), 1);
    rest();
    EXPECT_EQ(keys_of(4, 1), "7fff 8010");
    EXPECT_TRUE(is_active(4, 1));
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, OneThatIsReplacedDuringItsSetUpGetsItsOwnKeys) {
    start();
    for (unsigned reply = 1; reply < 16; ++reply) {
        fabric.rewrite_replies(cluster.host(3).node, [this, reply, seen = 0U](const wire::Smp&, auto&) mutable {
            if (++seen == reply) add(3, 1, 2);
        });
        add(3, 1, 1);
        rest();
        EXPECT_TRUE(is_active(3, 1)) << reply;
        EXPECT_EQ(keys_of(3, 1), function(3, 1).info.guid == machine(1) ? "7fff 8010" : "7fff") << reply;
    }
}

TEST_F(VirtualFunctions, ComeUpWhicheverReplyIsLost) {
    const Station& station = start();
    for (unsigned lost = 1; lost < 16; ++lost) {
        fabric.rewrite_replies(cluster.host(3).node, [lost, seen = 0U](const wire::Smp&, auto& reply) mutable {
            if (++seen == lost) reply.clear();
        });
        add(3, 1, 1);
        rest(1s);
        EXPECT_TRUE(is_active(3, 1)) << lost;
    }
    EXPECT_EQ(station.log.count("W14"), 0U);
}

TEST_F(VirtualFunctions, WaitForAPortWhoseLinkHasBouncedUnseen) {
    add(3, 1, 1);
    Station& station = start();
    // The link is back in Init when the new term, which has just found it Active, asks it to register again.
    bool has_bounced = false;
    fabric.rewrite_replies(cluster.host(3).node, [&](const wire::Smp& request, auto&) {
        if (request.header.attribute != wire::VirtualizationInfo::id || std::exchange(has_bounced, true)) return;
        const PortRef at = cluster.host(3), in_front = fabric[at].cable;
        for (const PortRef end : {at, in_front})
            fabric.edit(end.node).ports[end.port].info.state = wire::PortState::init;
        fabric.edit(in_front.node).switch_info.port_state_changed = true;
        function(3, 1).info.state = wire::PortState::init;
    });
    cluster.restart(station);
    rest(5s);
    EXPECT_TRUE(is_active(3, 1));
    fabric.rewrite_replies(cluster.host(3).node, {});
}

TEST_F(VirtualFunctions, OwnLidsFollowTheirHostsThroughRepairs) {
    // So many that they lie in other LFT blocks than their hosts' LIDs.
    for (std::uint16_t index = 1; index <= 70; ++index) add(2 + (index % 6), index, index, true);
    fabric.add_virtual_port(cluster.host(3), 100, {.guid = machine(100), .lid_of = 1});
    Station& station = start();
    const auto all_follow = [&] {
        for (std::uint16_t index = 1; index <= 70; ++index)
            if (!follows_its_host(2 + (index % 6), index)) return false;
        return true;
    };
    EXPECT_TRUE(all_follow());
    EXPECT_EQ(listed(station).find(machine(100))->lid, function(3, 1).info.lid);
    fabric.cut(cluster.port("leaf0001", 3));
    rest();
    EXPECT_TRUE(all_follow());
    fabric.restore(cluster.port("leaf0001", 3));
    fabric.reboot(cluster.node("spine0001"));
    rest(10s);
    EXPECT_TRUE(all_follow());

    const std::uint64_t writes = fabric.statistics().lft_sets;
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done\n\n"));
    EXPECT_EQ(fabric.statistics().lft_sets, writes);
    EXPECT_EQ(station.log.count("W1178"), 0U);
}

TEST_F(VirtualFunctions, OwnLidsAreUsedAgain) {
    add(3, 1, 1, true);
    const Station& station = start();
    const auto routes = station.status().snapshot->routes;
    const Lid lid = function(3, 1).info.lid;
    const std::uint64_t writes = fabric.statistics().lft_sets;
    fabric.remove_virtual_port(cluster.host(3), 1);
    rest();
    add(3, 2, 2, true);
    rest();
    EXPECT_EQ(function(3, 2).info.lid, lid);
    EXPECT_EQ(fabric.statistics().lft_sets, writes);

    fabric.remove_virtual_port(cluster.host(3), 2);
    rest();
    add(6, 1, 3, true);
    rest();
    EXPECT_EQ(function(6, 1).info.lid, lid);
    EXPECT_TRUE(follows_its_host(6, 1));
    EXPECT_EQ(station.status().snapshot->routes, routes);
}

TEST_F(VirtualFunctions, WaitForALidWhenNoneIsLeft) {
    for (const NodeId node : cluster.topology().nodes()) fabric.edit(node).switch_info.lft_capacity = 64;
    fabric.cut(cluster.host(7));
    for (std::uint16_t index = 1; index <= 51; ++index) add(3, index, index, true);
    const Station& station = start();
    EXPECT_THAT(troubles_of(station), HasSubstr("W1403"));
    EXPECT_FALSE(is_active(3, 51));
    fabric.remove_virtual_port(cluster.host(3), 1);
    fabric.remove_virtual_port(cluster.host(3), 2);
    rest();
    EXPECT_TRUE(follows_its_host(3, 51));
    EXPECT_EQ(troubles_of(station), "");

    // A new host gets the LID that is vacant.
    fabric.restore(cluster.host(7));
    rest(5s);
    EXPECT_EQ(cluster.faults(), "");
    for (std::uint16_t index = 3; index <= 51; ++index) EXPECT_TRUE(follows_its_host(3, index)) << index;
}

TEST_F(VirtualFunctions, OutlastARestartAndATakeoverUndisturbed) {
    add(3, 1, 1, true);
    add(6, 1, 2, true);
    Station& first = start();
    Station& second = start(with_mode(2), 5);
    const Lid lid = function(3, 1).info.lid;
    const std::uint64_t writes = fabric.statistics().lft_sets;
    bool has_lost_a_key = false;
    fabric.rewrite_replies(fabric[cluster.host(3)].cable.node,
                           [&](const wire::Smp&, auto&) { has_lost_a_key |= keys_in_front_of(3) != "ffff 8010"; });
    const auto expect_as_before = [&](const Station& master) {
        ASSERT_TRUE(master.is_master());
        EXPECT_EQ(listed(master).find(machine(1))->lid, lid);
        EXPECT_TRUE(follows_its_host(3, 1));
        EXPECT_EQ(fabric.statistics().lft_sets, writes);
        EXPECT_GT(std::exchange(function(3, 1).reregistrations, 0), 0U);
        EXPECT_FALSE(has_lost_a_key);
    };
    // The second has no record of them.
    Cluster::kill(first);
    rest(60s);
    expect_as_before(second);
    cluster.restart(second);
    rest(3s);
    EXPECT_EQ(second.log.count("The SA answers, and"), 1U) << second.log.text();
    expect_as_before(second);
    fabric.rewrite_replies(fabric[cluster.host(3)].cable.node, {});
}

TEST_F(VirtualFunctions, OfAnAdapterThatIsSilentAtARestartKeepTheirLidsAndRoutes) {
    add(3, 1, 1, true);
    Station& station = start();
    const Lid lid = function(3, 1).info.lid;
    fabric.silence(cluster.host(3).node);
    cluster.restart(station);
    rest(10s);
    add(6, 1, 2, true);
    fabric.cut(cluster.port("leaf0001", 3));
    rest(1s);
    EXPECT_NE(function(6, 1).info.lid, lid);
    EXPECT_TRUE(follows_its_host(3, 1));
    fabric.silence(cluster.host(3).node, false);
    rest(70s);
    EXPECT_EQ(listed(station).find(machine(1))->lid, lid);

    // After a power cut, only the record tells.
    fabric.reboot(cluster.host(3).node);
    cluster.restart(station);
    rest(10s);
    EXPECT_EQ(function(3, 1).info.lid, lid);
}

TEST_F(VirtualFunctions, KeepTheirKeysWithoutAPartitionsFile) {
    add(3, 1, 1);
    add(4, 1, 1000);
    Cluster::kill(start());
    Config config;
    config.virtual_ports.mode = 2;
    start(config, 5);
    EXPECT_EQ(keys_of(3, 1), "7fff 8010");
    EXPECT_EQ(keys_of(4, 1), "7fff");
    EXPECT_EQ(keys_in_front_of(3), "ffff 8010");
}

TEST_F(VirtualFunctions, AreMendedByTheAudit) {
    add(3, 1, 1, true);
    add(4, 1, 2, true);
    Station& station = start();
    const Lid lid = std::exchange(function(4, 1).info.lid, Lid{60});
    function(3, 1).pkeys = keys({0x7FFF, 0x8010, 0x8777});
    fabric.edit(cluster.node("spine0000")).lft[lid.value()] = PortNum{1};
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done\n\n"));
    EXPECT_EQ(keys_of(3, 1), "7fff 8010");
    EXPECT_EQ(function(4, 1).info.lid, lid);
    EXPECT_TRUE(follows_its_host(4, 1));
    EXPECT_EQ(station.log.count("W1178"), 3U) << station.log.text();
}

TEST_F(VirtualFunctions, OneAtWorkThatLosesItsGuidLosesItsKeysButNotItsLid) {
    const Guid newcomer = fabric[cluster.host(7)].guid;
    fabric.cut(cluster.host(7));
    fabric.add_virtual_port(cluster.host(3), 1, {newcomer, true});
    for (std::uint16_t index = 1; index <= 3; ++index) add(4, index, index, true);
    start(with_mode(2, "ALL_VCAS"));
    fabric.restore(cluster.host(7));
    change_guid(4, 2, Guid{});
    change_guid(4, 3, machine(1));
    rest(5s);
    EXPECT_EQ(keys_of(3, 1) + keys_of(4, 2) + keys_of(4, 3), "");
    EXPECT_EQ(keys_of(4, 1), "7fff 8010");
    EXPECT_EQ(keys_in_front_of(3), "ffff");

    add(4, 4, 2, true);
    add(6, 1, 6, true);
    rest();
    std::set<Lid> lids{function(3, 1).info.lid, function(6, 1).info.lid};
    for (const auto& [index, port] : firmware(4).ports) lids.insert(port.info.lid);
    EXPECT_EQ(lids.size(), 6U);

    const Traffic& traffic = watch(3);
    rest(25s);
    EXPECT_LT(traffic.sets, 10U) << "only polls";
    const Lid lid = function(4, 3).info.lid;
    change_guid(4, 3, machine(3));
    EXPECT_EQ(keys_of(4, 3), "7fff 8010");
    EXPECT_EQ(function(4, 3).info.lid, lid);
}

TEST_F(VirtualFunctions, OneThatKeepsItsKeysWithoutItsGuidHoldsUpOrders) {
    add(3, 1, 2);
    Station& station = start();
    ASSERT_THAT(make_red(station, {machine(2)}), StartsWith("done"));
    firmware(3).keeps_pkeys = false;
    change_guid(3, 1, Guid{});
    EXPECT_THAT(take_from_red(station, machine(2)), HasSubstr("E8410"));
    EXPECT_THAT(order(cluster, station, &Manager::catch_up), HasSubstr("virtual ports' P_Keys"));
    firmware(3).keeps_pkeys = true;
    rest(11s);
    EXPECT_THAT(take_from_red(station, machine(2)), StartsWith("done\n\n"));
    EXPECT_EQ(keys_of(3, 1), "");
    EXPECT_EQ(troubles_of(station), "");
}

// The attribute is the first that the survey asks for, with CapabilityMask2 and without it.
class UnreadVirtualFunctions : public VirtualFunctions, public testing::WithParamInterface<wire::AttributeId> {};
INSTANTIATE_TEST_SUITE_P(AfterARestart, UnreadVirtualFunctions,
                         testing::Values(wire::VirtualizationInfo::id, wire::VendorCapabilities::id));

TEST_P(UnreadVirtualFunctions, KeepTheirLidsAndWhatThePolicyGrants) {
    fabric.edit(cluster.host(3).node).node_info.vendor_id = wire::mellanox_vendor_id;
    fabric.edit(cluster.host(3).node)
        .set_capability(wire::Capability::virtual_ports, GetParam() == wire::VirtualizationInfo::id);
    add(3, 1, 1, true);
    add(3, 2, 2);
    Station& station = start();
    ASSERT_THAT(make_red(station, {machine(2), machine(9)}), StartsWith("done"));
    drop_replies(3, GetParam());
    cluster.restart(station);
    cluster.loop.run_for(20s);
    EXPECT_EQ(keys_in_front_of(3), "ffff 8010 8020");
    EXPECT_THAT(troubles_of(station), HasSubstr("node00003"));
    add(6, 1, 3, true);
    EXPECT_THAT(take_from_red(station, machine(2)), HasSubstr("E8410"));
    EXPECT_EQ(keys_in_front_of(3), "ffff 8010");
    EXPECT_NE(function(6, 1).info.lid, function(3, 1).info.lid);

    fabric.rewrite_replies(cluster.host(3).node, {});
    rest(130s);
    EXPECT_EQ(keys_of(3, 2), "7fff");
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, OneThatWaitsForAGuidDoesNotGetItAtARestart) {
    add(3, 1, 1);
    Station& station = start();
    add(2, 1, 1);
    rest();
    for (const bool is_wholly_silent : {true, false}) {
        fabric.silence(cluster.host(3).node, is_wholly_silent);
        drop_replies(3, wire::VirtualizationInfo::id);
        cluster.restart(station);
        cluster.loop.run_for(30s);
        EXPECT_FALSE(is_active(2, 1)) << is_wholly_silent;
        EXPECT_THAT(troubles_of(station), HasSubstr("W1402"));
    }
    fabric.cut(cluster.host(3));
    rest(5s);
    EXPECT_TRUE(is_active(2, 1));
}

TEST_F(VirtualFunctions, OneThatMovedWhileNoManagerRanComesUp) {
    add(3, 1, 1);
    Station& station = start();
    Cluster::kill(station);
    fabric.remove_virtual_port(cluster.host(3), 1);
    add(2, 1, 1);
    cluster.restart(station);
    rest(3s);
    EXPECT_TRUE(is_active(2, 1));
    EXPECT_EQ(station.log.count("W14"), 0U);
}

TEST_F(VirtualFunctions, ThoseThatCannotBeActivatedDoNotKeepTheManagerBusy) {
    const Station& station = start();
    unsigned attempts = 0;
    fabric.rewrite_replies(cluster.host(3).node, [&](const wire::Smp& request, auto& reply) {
        firmware(3).state_changed = true;
        if (request.header.attribute != wire::VPortInfo::id || request.header.method != wire::Method::set) return;
        if (++attempts > 100) return;
        function(3, 1).info.state = wire::PortState::init;
        auto refusal = wire::decode<wire::Smp>(reply);
        refusal.header.status = wire::Status::invalid_field;
        wire::encode(refusal, reply);
    });
    add(3, 1, 1);
    rest(25s);
    EXPECT_LT(attempts, 10U);
    EXPECT_THAT(troubles_of(station), HasSubstr("W1404"));
    attempts = 100;
    rest(11s);
    EXPECT_TRUE(is_active(3, 1));
    EXPECT_EQ(troubles_of(station), "");
    fabric.rewrite_replies(cluster.host(3).node, {});
}

TEST_F(VirtualFunctions, ThoseAtWorkOnADeviceThatFailsTheGuardKeepTheirKeysAndLids) {
    add(3, 1, 1, true);
    Station& station = start();
    firmware(3).reading = ModifierReading::second_byte;
    cluster.restart(station);
    rest(25s);
    add(6, 1, 2, true);
    rest();
    EXPECT_THAT(troubles_of(station), HasSubstr("W1401"));
    EXPECT_EQ(keys_in_front_of(3), "ffff 8010");
    EXPECT_TRUE(follows_its_host(3, 1));

    // This one has no record of them.
    Cluster::kill(station);
    Station& next = start(with_mode(2), 5);
    EXPECT_EQ(keys_in_front_of(3), "ffff 8010");
    EXPECT_THAT(reload(cluster, next, with_mode(2, "0xaaa0002")), StartsWith("done"));
    EXPECT_EQ(keys_in_front_of(3), "ffff");
    EXPECT_THAT(reload(cluster, next, with_mode(1)), StartsWith("done"));
    EXPECT_TRUE(is_active(3, 1));
}

TEST_F(VirtualFunctions, ADeviceThatFailsTheGuardOnceEnabledCanBeDisabledAgain) {
    firmware(3).reading = ModifierReading::second_byte;
    add(3, 1, 1);
    Station& station = start();
    EXPECT_THAT(troubles_of(station), HasSubstr("W1401"));
    ASSERT_TRUE(firmware(3).enabled);
    EXPECT_THAT(reload(cluster, station, with_mode(1)), StartsWith("done"));
    EXPECT_FALSE(firmware(3).enabled);
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(VirtualFunctions, ComeUpOnADeviceThatShowsNothingWhileDisabled) {
    firmware(3).refuses_while_disabled = true;
    add(3, 1, 1);
    const Station& station = start();
    EXPECT_TRUE(is_active(3, 1));
    EXPECT_EQ(troubles_of(station), "");
}

}  // namespace
}  // namespace weft::test
