#include "sm/steps/managed.hpp"
#include "support/fabrics.hpp"
#include "verify/verifier.hpp"

namespace weft::test {
namespace {

// These would fold all levels onto one lane and starve the rest.
constexpr const char* hostile_tables = "qos TRUE\nqos_sl2vl 0,0,0,0,0,0,0,0\nqos_vlarb_low 0:1\nqos_vlarb_high 0:1\n";

// The daemon's routes, with the lane maps that the simulated switches really hold.
Routes as_programmed(Managed& site) {
    const Topology& topology = *site.snapshot().topology;
    Routes routes = *site.snapshot().routes;
    VlAssignment& lanes = routes.vls.edit();
    lanes.maps.clear();
    lanes.map_choices.assign(topology.switches().size(), {});
    for (const SwitchId id : topology.switches()) {
        const sim::Device& device = site.fabric[site.topology().find_node(topology.node_of(id).guid)];
        for (const PortNum input : device.ports.ids()) {
            for (const PortNum output : device.ports.ids()) {
                const Sl2VlMap& map = device.sl2vl(input, output).vls;
                lanes.map_choices[id].push_back(std::ranges::find(lanes.maps, map) - lanes.maps.begin());
                if (lanes.map_choices[id].back() == lanes.maps.size()) lanes.maps.push_back(map);
            }
        }
    }
    return routes;
}

bool has_weight(const sim::DevicePort& port, Vl lane) {
    const auto serves = [lane](const wire::VlArbitrationEntry& entry) { return entry.vl == lane && entry.weight > 0; };
    return std::ranges::any_of(port.arbitration,
                               [&](const auto& block) { return std::ranges::any_of(block.entries, serves); });
}

void expect_safe_lanes(Managed& site) {
    const Topology& topology = *site.snapshot().topology;
    const VlAssignment& lanes = *site.snapshot().routes->vls;
    ASSERT_GT(lanes.count, 1) << site.station().log.text();
    EXPECT_EQ(text_of(verify(topology, as_programmed(site)).faults), "");

    const auto switch_of = [&](std::size_t host) {
        return topology[topology.find_end_port(site.fabric[site.host(host)].guid)].attachment.id;
    };
    for (std::size_t to = 1; to < 25; ++to) {
        const Sl level = lanes.sl_between(switch_of(0), switch_of(to));
        EXPECT_TRUE(site.talk(0, to, 0xFFFF, level)) << to;
        const sim::Device& leaf = site.fabric[site.fabric[site.host(0)].cable.node];
        const PortNum out = leaf.route(site.fabric.lid(site.host(to)));
        EXPECT_TRUE(
            has_weight(leaf.ports[out], leaf.sl2vl(site.fabric[site.host(0)].cable.port, out).vls[level.value()]))
            << to;
    }
}

TEST(Lanes, ARoutingKeepsItsLanesWhateverTheQosKeysSay) {
    for (const char* engine :
         {"lash", "lash\nlash_start_vl 2\nuse_optimized_slvl FALSE", "dfsssp", "nue\nnue_max_num_vls 4"}) {
        SCOPED_TRACE(engine);
        Managed site("torus 5x5 1", {.leftovers = true});
        site.write(options_path, fmt::format("{}routing_engine {}", hostile_tables, engine));
        site.bring_up();
        expect_safe_lanes(site);
    }
}

TEST(Lanes, TheTorusEngineGetsATableForEachTurn) {
    Managed site("torus 5x5 1", {});
    const auto guid = [&](const char* name) { return site.topology()[site.node(name)].guid; };
    site.write("/etc/opensm/torus-2QoS.conf", fmt::format("torus 5 5 1\nxp_link {0} {1}\nyp_link {0} {2}",
                                                          guid("sw00-00"), guid("sw01-00"), guid("sw00-01")));
    site.write(options_path, fmt::format("{}routing_engine torus-2QoS,no_fallback", hostile_tables));
    site.bring_up();
    expect_safe_lanes(site);
}

TEST(Lanes, AReloadCanBringSeveralAndTakeThemAway) {
    Managed site("torus 5x5 1", {});
    site.bring_up();
    const std::string options = fmt::format("{}routing_engine lash\n", hostile_tables);
    site.write(options_path, options);
    site.write(qos_path, "qos-ulps\ndefault : 3\nend-qos-ulps");
    site.reload();
    expect_safe_lanes(site);
    EXPECT_EQ(site.logged("carry its SLs and not the policy's"), 1);

    site.write(options_path, options + "qos_swe_max_vls 1");
    site.reload();
    site.loop.run_for(1s);
    EXPECT_EQ(site.snapshot().routes->vls->count, 1);
    EXPECT_EQ(site.faults(), "");
}

TEST(Lanes, OnlyTablesThatDifferAreSentAndWholeSwitchesAtOnce) {
    Managed site("fattree2 3 2 2");
    site.write(options_path, "qos TRUE");
    site.bring_up();
    site.write(options_path, "qos TRUE\nqos_swe_sl2vl 1,0");
    // One packet for the cables of each switch, and two for its enhanced port 0.
    EXPECT_EQ(site.reload(), 3 * site.topology().switches().size());
    site.write(options_path, "qos TRUE\nqos_swe_sl2vl 1,0\nqos_ca_vlarb_high 0:9");
    EXPECT_EQ(site.reload(), 6);
    EXPECT_EQ(site.fabric[site.host(3)].arbitration.at(2).entries[0].weight, 9);
}

TEST(Lanes, ASwitchThatRefusesWildcardsGetsItsTablesOneByOne) {
    Managed site("torus 5x5 1", {});
    const NodeId liar = site.node("sw01-01");
    site.fabric.edit(liar).switch_info.optimised_sl2vl = 0;
    site.fabric.rewrite_replies(liar, [](const wire::Smp& request, auto& reply) {
        if (request.header.attribute == wire::SwitchInfo::id) wire::write_bits(reply.data(), (64 * 8) + 94, 2, 1);
    });
    site.write(options_path, "qos TRUE\nrouting_engine lash");
    site.start(site.loaded());
    ASSERT_TRUE(site.settle());
    EXPECT_EQ(site.fabric.refusals().size(), 1) << "it is tried once";
    expect_safe_lanes(site);
}

TEST(Lanes, SwitchPortsWithTheSameLaneTablesKeepTheirOwnIdlePkeys) {
    Managed site("fattree2 3 2 2");
    const NodeId leaf = site.fabric[site.host(0)].cable.node;
    for (const PortNum port : site.topology()[leaf].external_ports())
        site.fabric.edit(leaf).ports[port].pkeys = {Pkey{0x8100 + port.value()}};
    site.write(options_path, "qos TRUE\npart_enforce off");
    site.bring_up();
    site.station().manager().demand(TableRead{site.topology()[leaf].guid});
    site.expect_calm();
    site.write(options_path, "qos TRUE\npart_enforce off\nqos_swe_sl2vl 1,0");
    site.reload();
    const NodeId known = site.snapshot().topology->find_node(site.topology()[leaf].guid);
    for (const PortNum port : site.topology()[leaf].external_ports())
        EXPECT_EQ((site.snapshot()[{known, port}].tables->idle_pkeys.at(0)), Pkey{0x8100 + port.value()});
}

TEST(Lanes, ALevelThatLeadsNowhereIsReported) {
    EXPECT_THAT(messages("-Q", {{options_path, "qos_swe_sl2vl 0,15"}, {partitions_path, "a=1, sl=1 : ALL;"}}),
                testing::HasSubstr("SL 1, used by partition a (0x0001), is on VL 15 of switches, which discards it"));
}

}  // namespace
}  // namespace weft::test
