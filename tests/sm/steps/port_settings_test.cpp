// PortInfo and lane tables are written only in the ways that hardware is known to take.
#include "sm/steps/managed.hpp"
#include "snapshot/routed_sl.hpp"

namespace weft::test {
namespace {

wire::PortInfo& info_of(Managed& site, PortRef port) { return site.fabric.edit(port.node).ports[port.port].info; }

// How many ports reach the SA on an SL other than 0.
std::size_t expect_routed_sm_levels(Managed& site) {
    const Snapshot& snapshot = site.snapshot();
    const Topology& topology = *snapshot.topology;
    std::size_t raised = 0;
    for (const EndPortId id : topology.end_ports()) {
        const Sl level = site.fabric[site.topology()[site.topology().find_end_port(topology[id].guid)].at].info.sm_sl;
        EXPECT_EQ(level, routed_sl(topology, *snapshot.routes->vls, id, snapshot.own_port, Sl{})) << topology.name(id);
        raised += level != Sl{};
    }
    return raised;
}

TEST(MasterSmSl, FollowsTheRoutingThroughReloadsAndARestart) {
    Managed site("torus 5x5 1", {});
    for (const SwitchId id : site.topology().switches())
        site.fabric.edit(site.topology()[id].node).switch_info.enhanced_port0 = id.value() % 2 == 0;
    site.write(options_path, "qos TRUE\nrouting_engine lash");
    site.bring_up();
    EXPECT_GT(expect_routed_sm_levels(site), 0);
    site.bring_up();
    EXPECT_GT(expect_routed_sm_levels(site), 0);
    site.write(options_path, "qos TRUE\nrouting_engine updn");
    site.reload();
    EXPECT_EQ(expect_routed_sm_levels(site), 0);
    site.write(options_path, "qos TRUE\nrouting_engine lash");
    site.reload();
    EXPECT_GT(expect_routed_sm_levels(site), 0);
}

TEST(LinkSettings, AnAdapterInInitTakesNewVlsWithDownAndIsUpWithTheSubnet) {
    Managed site("fattree2 3 2 2", {.training_time = 700ms});
    site.loop.run_for(1s);
    Config config;
    config.max_operational_vls = 2;
    Station& station = site.start(config);
    ASSERT_TRUE(site.loop.run_until([&] { return station.log.count("SUBNET UP") > 0; }, 30s));
    EXPECT_EQ(site.faults(), "") << station.log.text();
    for (const std::size_t host : {0, 3}) {
        EXPECT_EQ(site.fabric[site.host(host)].info.operational_vls, 2);
        EXPECT_EQ(site.fabric[site.host(host)][wire::Counter::link_downed], 1);
    }
    EXPECT_EQ(station.log.count("W1"), 0) << station.log.text();
}

TEST(LinkSettings, AnAdapterThatDoesNotShowItsMtuBackLosesItsLinkOnce) {
    Managed site("fattree2 3 2 2");
    site.fabric.rewrite_replies(site.host(3).node, [](const wire::Smp& request, auto& reply) {
        if (request.header.attribute == wire::PortInfo::id) wire::write_bits(reply.data(), (64 * 8) + 288, 4, 1);
    });
    site.bring_up();
    EXPECT_EQ(site.faults(), "");
    EXPECT_EQ(site.fabric[site.host(3)][wire::Counter::link_downed], 1);
}

TEST(LinkSettings, AnEnhancedPort0IsNeverGivenMoreVls) {
    Managed site("fattree2 3 2 2");
    const PortRef port0{site.fabric[site.host(0)].cable.node, management_port};
    info_of(site, port0).vl_capacity = 4;
    info_of(site, port0).operational_vls = 1;
    site.write(options_path, "qos TRUE");
    site.bring_up();
    EXPECT_TRUE(site.fabric[port0].is_active());
    EXPECT_EQ(site.fabric[port0].info.operational_vls, 1);
}

TEST(LinkSettings, APinnedWidthStaysOnAPortThatKnowsNo2x) {
    Managed site("fattree2 3 2 2");
    wire::PortInfo& edr = info_of(site, site.fabric[site.host(1)].cable);
    wire::PortInfo& hdr = info_of(site, site.fabric[site.host(2)].cable);
    edr.widths_supported = 3;
    hdr.widths_supported = 19;
    edr.widths_enabled = hdr.widths_enabled = 2;
    site.bring_up();
    EXPECT_EQ(edr.widths_enabled, 2);
    EXPECT_EQ(hdr.widths_enabled, 19);
}

}  // namespace
}  // namespace weft::test
