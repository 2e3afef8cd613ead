// Hosts on a simulated fabric, with a whole daemon: what they ask for must work on the wire.
#include <gmock/gmock.h>

#include "store/folder_storage.hpp"
#include "support/administered.hpp"
#include "support/cluster.hpp"
#include "support/config_files.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::SizeIs;
using wire::McMemberRecord;
using wire::Method;
using wire::PathRecord;

constexpr Lid broadcast = first_multicast_lid;

class Hosts : public testing::Test {
protected:
    void make(std::string_view recipe, const sim::Settings& settings = {.watchdog = true}) {
        cluster.emplace(recipe, settings);
        for (const EndPortId id : cluster->topology().end_ports())
            if (cluster->topology().is_host(id)) hosts.push_back(cluster->topology()[id].at);
    }
    void start(const Config& config = {}) {
        master = &cluster->start(config);
        settle();
    }
    // The first call starts the daemon, with this configuration.
    void restart_from_folder(const Config& config = {}) {
        if (master == nullptr) master = &cluster->start(config);
        Cluster::kill(*master);
        master->storage.reset();
        master->storage = std::make_unique<FolderStorage>(folder.path(), cluster->loop, master->log.log());
        cluster->restart(*master);
        settle();
    }
    void settle() { ASSERT_TRUE(cluster->settle()); }
    void TearDown() override { EXPECT_THAT(cluster->fabric.refusals(), SizeIs(0)); }

    void for_each_switch(const std::function<void(sim::Device&)>& change) {
        for (const SwitchId id : cluster->topology().switches())
            change(cluster->fabric.edit(cluster->topology()[id].node));
    }
    [[nodiscard]] Gid gid(PortRef host) const { return {default_subnet_prefix, cluster->fabric[host].guid}; }
    [[nodiscard]] std::uint64_t mft_sets() const { return cluster->fabric.statistics().mft_sets; }

    // As the kernel does: ten tries of 100 ms.
    template <class Record>
    SaAnswer<Record> ask(PortRef from, Method method, const Record& record, wire::ComponentMask components,
                         std::uint32_t modifier = 0) {
        std::optional<SaAnswer<Record>> answer;
        const auto agent = cluster->fabric.register_agent(
            from, {wire::MadClass::administration, 2, true},
            [&](const Incoming& in) { answer = in.timed_out ? SaAnswer<Record>{} : SaAnswer<Record>::of(in.bytes); });
        wire::Mad request = sa_request(method, record, components, 1);
        wire::write_bits(request.data(), 160, 32, modifier);
        EXPECT_EQ(agent->send({cluster->fabric[from].info.sm_lid, 1}, request, {100ms, 9}), std::errc{});
        EXPECT_TRUE(cluster->loop.run_until([&] { return answer.has_value(); }, 5s));
        return answer.value();
    }

    McMemberRecord join_broadcast(PortRef host) {
        const McMemberRecord wanted{
            .mgid = broadcast_mgid, .port_gid = gid(host), .pkey = default_pkey, .join_state = 1};
        return ask(host, Method::set, wanted, linux_mask::broadcast_join).records.at(0);
    }
    void join_everyone() {
        for (const PortRef host : hosts) join_broadcast(host);
        settle();
    }
    // IPoIB makes its other groups in the image of the broadcast group.
    Lid join_ip_group(PortRef host, std::uint64_t address, std::uint8_t join_state = wire::join::full) {
        McMemberRecord wanted = join_broadcast(host);
        wanted.mgid.guid = Guid{address};
        wanted.join_state = join_state;
        return ask(host, Method::set, wanted, linux_mask::ipoib_join)->mlid;
    }

    void expect_delivery(Lid group, const std::vector<PortRef>& senders, std::vector<PortRef> receivers) {
        std::ranges::sort(receivers);
        for (const PortRef from : senders) {
            std::vector<PortRef> others = receivers;
            std::erase(others, from);
            const sim::Delivery delivery = cluster->fabric.send_data({.from = from, .to = group});
            ASSERT_EQ(delivery.receivers, others) << "from " << cluster->topology().name(from) << master->log.text();
        }
    }

    ScratchFolder folder;
    std::optional<Cluster> cluster;
    Station* master = nullptr;
    std::vector<PortRef> hosts;
};

TEST_F(Hosts, RunIpoibAsLinuxDoes) {
    make("fattree3 4");
    start();
    EXPECT_EQ(mft_sets(), 0U) << "clean switches need no clearing";
    EXPECT_TRUE(ask(hosts[3], Method::get, wire::ClassPortInfo{}, 0).ok());
    join_everyone();
    const std::vector listeners{hosts[1], hosts[2], hosts[9]};
    const Lid group = join_ip_group(hosts[15], 0xFB, wire::join::send_only_full);
    for (const PortRef host : listeners) EXPECT_EQ(join_ip_group(host, 0xFB), group);
    settle();
    expect_delivery(broadcast, hosts, hosts);
    expect_delivery(group, {hosts[1], hosts[9], hosts[15]}, listeners);

    const PathRecord neighbour{
        .destination_gid = gid(hosts[9]), .source_gid = gid(hosts[1]), .path_count = 1, .pkey = default_pkey};
    const PathRecord path = ask(hosts[1], Method::get, neighbour, linux_mask::ipoib_path).records.at(0);
    EXPECT_EQ(cluster->fabric.send_data({hosts[1], path.destination_lid, path.sl, path.pkey}).copies(hosts[9]), 1U);

    const McMemberRecord leaving{
        .mgid = {broadcast_mgid.prefix, Guid{0xFB}}, .port_gid = gid(hosts[9]), .join_state = 1};
    EXPECT_TRUE(ask(hosts[9], Method::delete_record, leaving, linux_mask::leave).ok());
    settle();
    expect_delivery(group, {hosts[15]}, {hosts[1], hosts[2]});
}

TEST_F(Hosts, ResolveRoutesAsRdmaCmAndSrpDo) {
    constexpr std::uint32_t device_management = 1 << 19;
    make("fattree3 4");
    const PortRef initiator = hosts[2], target = hosts[12];
    cluster->fabric.edit(target.node).ports[target.port].info.capability_mask |= device_management;
    start();

    std::vector<wire::Notice> reports;
    const auto listener = cluster->fabric.register_agent(
        initiator, {wire::MadClass::administration, 2, true, {Method::report}}, [&](const Incoming& in) {
            reports.push_back(wire::decode<wire::Notice>(in.bytes.subspan(wire::sa_header_size)));
        });
    for (const std::uint16_t trap : {64, 144}) {
        const wire::InformInfo interest{{}, permissive_lid, {}, 1, 1, 0xFFFF, trap, 1, 0, 0xFF'FFFF};
        EXPECT_TRUE(ask(initiator, Method::set, interest, 0).ok());
    }
    const auto targets =
        ask(initiator, Method::get_table, wire::PortInfoRecord{.info = {.capability_mask = device_management}}, 1 << 7,
            wire::match_capability_bits);
    ASSERT_THAT(targets.records, SizeIs(1));
    const Guid found = ask(initiator, Method::get, wire::NodeRecord{targets->lid}, 1)->info.port_guid;

    const PathRecord route{.service_id = 0x0106'1234,
                           .destination_gid = {default_subnet_prefix, found},
                           .source_gid = gid(initiator),
                           .reversible = true,
                           .path_count = 1,
                           .pkey = default_pkey};
    for (const auto mask : {linux_mask::rdma_cm_path, linux_mask::srp_path}) {
        const PathRecord path = ask(initiator, Method::get, route, mask).records.at(0);
        EXPECT_EQ(path.service_id, route.service_id);
        EXPECT_EQ(cluster->fabric.send_data({initiator, path.destination_lid, path.sl}).copies(target), 1U);
        EXPECT_EQ(cluster->fabric.send_data({target, path.source_lid, path.sl}).copies(initiator), 1U);
    }

    cluster->fabric.reboot(target.node);
    cluster->loop.run_for(2s);
    cluster->fabric.set_description(target.node, "storage");
    cluster->loop.run_for(2s);
    ASSERT_FALSE(reports.empty());
    EXPECT_EQ(wire::decode<wire::GidDetails>(reports.front().details).gid, gid(target));
    EXPECT_EQ(reports.back().number, wire::TrapNumber::capabilities_changed);
}

TEST_F(Hosts, JoinAtTheCostOfTheBlocksThatChange) {
    make("fattree3 4");
    start();
    const PortRef last = hosts.back();
    hosts.pop_back();
    join_everyone();
    EXPECT_LE(mft_sets(), cluster->topology().switches().size()) << "a burst is one write to a switch";

    const sim::Statistics before = cluster->fabric.statistics();
    join_broadcast(last);
    settle();
    EXPECT_EQ(cluster->fabric.statistics().sets, before.sets + 1);
    for_each_switch([](const sim::Device& device) {
        EXPECT_EQ(device.switch_info.mft_top, last_unicast_lid + (device.mft.empty() ? 0 : 32));
    });
}

TEST_F(Hosts, KeepTheirGroupThroughTheLossOfEachSwitchAndCable) {
    for (const char* recipe : {"fattree3 4", "torus 3x3 1"}) {
        hosts.clear();
        make(recipe);
        start();
        join_everyone();
        const auto expect_no_loop = [&] {
            for (int step = 0; step < 100; ++step, cluster->loop.run_for(30us))
                ASSERT_THAT(cluster->fabric.send_data({.from = hosts[0], .to = broadcast}).receivers,
                            testing::IsSubsetOf(hosts));
            settle();
        };
        for (const SwitchId id : cluster->topology().switches()) {
            const NodeId node = cluster->topology()[id].node;
            const std::vector<PortNum> ports = cluster->fabric[node].multicast_ports(broadcast);
            if (ports.empty() || !cluster->topology().far_switch({id, ports.back()})) continue;
            cluster->fabric.cut({node, ports.back()});
            expect_no_loop();
            expect_delivery(broadcast, hosts, hosts);
            cluster->fabric.restore({node, ports.back()});
            expect_no_loop();
            if (cluster->topology().far_switch({id, ports.front()})) {
                cluster->fabric.reboot(node);
                cluster->loop.run_for(1min);
            }
            expect_delivery(broadcast, hosts, hosts);
        }
        EXPECT_EQ(master->log.count("E2201"), 0U);
        EXPECT_EQ(cluster->faults(), "");
    }
}

TEST_F(Hosts, GetNoPacketTwiceWhileASwitchThatTakesNoWritesHoldsAnOldTree) {
    make("ring 5 1", {});
    start();
    join_everyone();
    for (const PortRef host : hosts) {
        const NodeId near = cluster->fabric[host].cable.node;
        const PortRef cable{near, PortNum{cluster->topology()[near].ports.size() - 1}};
        for (const PortRef other : std::span(hosts).subspan(1)) {
            const NodeId frozen = cluster->fabric[other].cable.node;
            cluster->fabric.cut(cable);
            cluster->loop.run_for(10min);
            cluster->fabric.silence(frozen);
            cluster->fabric.restore(cable);
            cluster->loop.run_for(30s);
            // What that switch does with its own host's packets is out of anyone's hands.
            for (const PortRef from : hosts) {
                if (from == other) continue;
                ASSERT_THAT(cluster->fabric.send_data({.from = from, .to = broadcast}).receivers,
                            testing::IsSubsetOf(hosts));
            }
            cluster->fabric.silence(frozen, false);
            cluster->loop.run_for(10min);
            join_everyone();
            expect_delivery(broadcast, hosts, hosts);
        }
    }
}

TEST_F(Hosts, GetNothingFromWhatAnEarlierManagerLeft) {
    make("fattree3 4", {.leftovers = true});
    bool has_top = false;
    for_each_switch([&](sim::Device& device) {
        has_top = !has_top;
        device.set_capability(wire::Capability::mft_top, has_top);
        if (!has_top) device.switch_info.mft_top = Lid{};
    });
    start();
    const std::vector members{hosts[0], hosts[7]};
    for (const PortRef host : members)
        for (unsigned address = 1; address <= 40; ++address) join_ip_group(host, address);
    settle();
    for (unsigned offset = 0; offset <= 40; ++offset) expect_delivery(broadcast + offset, members, members);
    for (unsigned offset = 41; offset < 100; ++offset) expect_delivery(broadcast + offset, hosts, {});
}

TEST_F(Hosts, CanUseSwitchesWithSmallTablesOrNone) {
    make("fattree3 4");
    unsigned spines = 0;
    for_each_switch([&](sim::Device& device) {
        device.switch_info.mft_capacity = device.description.text().starts_with("spine") && ++spines < 4 ? 0 : 20;
    });
    start();
    for (const PortRef host : hosts)
        for (unsigned address = 1; address < 20; ++address) join_ip_group(host, address);
    settle();
    for (unsigned offset = 0; offset < 20; ++offset) expect_delivery(broadcast + offset, {hosts[0]}, hosts);
}

TEST_F(Hosts, NoticeNothingOfARestart) {
    make("fattree3 4");
    restart_from_folder();
    join_everyone();
    const Lid group = join_ip_group(hosts[5], 7);
    join_ip_group(hosts[10], 7);
    settle();

    const std::uint64_t before = mft_sets();
    restart_from_folder();
    EXPECT_EQ(mft_sets(), before);
    expect_delivery(broadcast, hosts, hosts);
    EXPECT_EQ(join_ip_group(hosts[11], 7), group);
}

TEST_F(Hosts, LoseRestoredGroupsThatTheyDoNotJoinAgainUnlessTheyCouldNotBeAsked) {
    make("fattree2 3 2 2");
    cluster->fabric.edit(hosts[3].node).set_capability(wire::Capability::client_reregister, false);
    restart_from_folder();
    const Lid group = join_ip_group(hosts[1], 7);
    for (const std::size_t host : {2, 3}) join_ip_group(hosts[host], 7);
    cluster->loop.run_for(2min);
    expect_delivery(group, {hosts[1]}, {hosts[2], hosts[3]});

    restart_from_folder();
    join_ip_group(hosts[1], 7);
    cluster->loop.run_for(10s);
    expect_delivery(group, {hosts[1]}, {hosts[2], hosts[3]});
    cluster->loop.run_for(1min);
    expect_delivery(group, {hosts[1], hosts[3]}, {hosts[1], hosts[3]});
}

TEST_F(Hosts, GetTheirGroupsBackIfTheyWereOnlySilentAtARestart) {
    make("fattree2 3 2 2");
    restart_from_folder({.no_client_reregistration = true});
    const Lid group = join_ip_group(hosts[1], 7);
    for (const std::size_t host : {2, 3}) join_ip_group(hosts[host], 7);
    settle();

    for (const std::size_t host : {2, 3}) cluster->fabric.silence(hosts[host].node);
    restart_from_folder();
    cluster->fabric.reboot(hosts[3].node);
    for (const std::size_t host : {2, 3}) cluster->fabric.silence(hosts[host].node, false);
    cluster->loop.run_for(2min);
    expect_delivery(group, {hosts[1]}, {hosts[2]});
}

TEST_F(Hosts, KeepReceivingWhileTheyOrTheirLeafAreSilentAtARestart) {
    make("fattree2 4 2 2");
    restart_from_folder({.no_client_reregistration = true});
    const Lid group = join_ip_group(hosts[1], 7);
    for (const std::size_t host : {2, 3, 7}) join_ip_group(hosts[host], 7);
    settle();

    cluster->fabric.silence(hosts[2].node);
    cluster->fabric.silence(cluster->node("leaf0003"));
    restart_from_folder();
    cluster->loop.run_for(1min);
    const std::vector members{hosts[1], hosts[2], hosts[3], hosts[7]};
    expect_delivery(group, members, members);

    cluster->fabric.cut(hosts[2]);
    settle();
    EXPECT_THAT(cluster->fabric[cluster->node("leaf0001")].multicast_ports(group),
                testing::Not(testing::Contains(PortNum{1})));
}

TEST_F(Hosts, GetNoMulticastIfItIsDisabled) {
    make("fattree3 4");
    start({.disable_multicast = true});
    join_everyone();
    expect_delivery(broadcast, hosts, {});
}

TEST_F(Hosts, HaveTheirAliasesWrittenAndTheirTablesReadOnce) {
    make("fattree3 4");
    start();
    const Lid lid = cluster->fabric.lid(hosts[4]);
    const wire::GuidInfoRecord alias{.lid = lid, .block = 1, .table = {{Guid{0xA11A5}}}};
    EXPECT_TRUE(ask(hosts[4], Method::set, alias, 0x13).ok());
    settle();
    EXPECT_EQ(cluster->fabric[hosts[4]].aliases.at(8), Guid{0xA11A5});
    EXPECT_TRUE(ask(hosts[4], Method::delete_record, alias, 0x13).ok());
    settle();
    EXPECT_EQ(cluster->fabric[hosts[4]].aliases.at(8), Guid{});

    const PortRef leaf = cluster->fabric[hosts[4]].cable;
    wire::Sl2VlTable planted;
    planted.vls[9] = Vl{3};
    cluster->fabric.edit(leaf.node).set_sl2vl(PortNum{3}, PortNum{2}, planted);
    const wire::Sl2VlRecord wanted{cluster->fabric.lid(leaf), PortNum{3}, PortNum{2}};
    EXPECT_EQ(ask(hosts[1], Method::get, wanted, 0x7)->map, planted);
    const std::uint64_t before = cluster->fabric.statistics().smps;
    EXPECT_THAT(ask(hosts[1], Method::get_table, wire::VlArbitrationRecord{wanted.lid, PortNum{1}}, 0x3).records,
                SizeIs(4));
    EXPECT_EQ(cluster->fabric.statistics().smps, before);
}

TEST_F(Hosts, AreAskedToRejoinTheirIpGroupsByAReloadWithAnotherMtuAndByNoOther) {
    make("fattree2 2 2 1");
    start();
    const Lid mlid = join_ip_group(hosts[1], 1);
    const auto reregistrations_after = [this](const std::string& text) {
        const auto before = cluster->fabric[hosts[1]].reregistrations;
        master->manager().reconfigure(std::make_shared<const Config>(configured("", {{partitions_path, text}})));
        settle();
        return cluster->fabric[hosts[1]].reregistrations - before;
    };
    EXPECT_EQ(reregistrations_after("Default=0x7fff, ipoib : ALL=full;"), 0U);
    EXPECT_EQ(reregistrations_after("Default=0x7fff, ipoib, mtu=1024 : ALL=full;"), 1U);
    EXPECT_EQ(join_broadcast(hosts[2]).mtu.value, Mtu::bytes1024);
    EXPECT_EQ(join_ip_group(hosts[2], 1), mlid);
}

TEST_F(Hosts, RejoinTheirIpGroupsAfterARestartWithAnotherMtu) {
    make("fattree2 2 2 1");
    restart_from_folder();
    const Lid mlid = join_ip_group(hosts[1], 1);
    cluster->loop.run_for(5s);

    master->config = configured("", {{partitions_path, "Default=0x7fff, ipoib, mtu=1024 : ALL=full;"}});
    restart_from_folder();
    EXPECT_EQ(join_broadcast(hosts[2]).mtu.value, Mtu::bytes1024);
    EXPECT_NE(join_ip_group(hosts[2], 2), mlid) << "the stored group still holds its MLID";
    EXPECT_EQ(join_ip_group(hosts[2], 1), mlid);
}

}  // namespace
}  // namespace weft::test
