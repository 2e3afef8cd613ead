#include <gmock/gmock.h>

#include "routing/engines/general/general.hpp"
#include "routing/engines/mesh/mesh.hpp"
#include "routing/graph/helpers.hpp"
#include "routing/repair.hpp"
#include "verify/traffic.hpp"

namespace weft {
namespace {

using namespace test;
using testing::HasSubstr;

void limit_vls(Topology& topology, PortRef cable, std::uint8_t vls) {
    topology.connect(cable, topology[cable].peer, {.vls = vls});
}

TEST(GraphEngines, DeclineOrPassTheVerifierOnAnyFabric) {
    std::mt19937 random(1);
    std::map<std::string, int> routed, on_vls;
    for (int round = 0; round < 120 && !HasFailure(); ++round) {
        const std::string recipe = random_recipe(random);
        SCOPED_TRACE(fmt::format("round {}: {}", round, recipe));
        Topology topology = generated(recipe, round % 5 == 0 ? 1 : 0);
        // These may split the fabric.
        for (int cut = 0; cut < (round % 4) * 2; ++cut)
            if (const PortRef cable = random_cable(topology, random)) topology.hold_out(cable, true);
        if (round % 7 == 0) topology.set_present(SwitchId{random() % topology.switches().size()}, false);
        if (const PortRef cable = random_cable(topology, random); cable && round % 3 == 0)
            limit_vls(topology, cable, 2);

        const RoutingOptions options{.qos = round % 2 == 0, .nue_max_vls = 0, .mesh_analysis = round % 4 < 2};
        expect_sound(topology, route_general(SwitchGraph(topology), options));
        sound_routes("nue", topology, options);
        for (const char* engine : {"lash", "dfsssp"}) {
            const auto routes = find_engine(engine)->route(topology, options);
            if (!routes) {
                EXPECT_THAT(routes.error().reason, testing::HasSubstr("its routes need more than"));
                continue;
            }
            expect_sound(topology, *routes);
            ++routed[engine];
            on_vls[engine] += routes->vls->count > 1;
        }
        for (const char* engine : {"sssp", "dor"}) {
            const Verdict verdict = verify(topology, *find_engine(engine)->route(topology, options));
            EXPECT_TRUE(verdict.passed() || verdict.has_only_a_credit_loop()) << engine;
        }
    }
    for (const char* engine : {"lash", "dfsssp"}) {
        EXPECT_GT(routed[engine], 60) << engine;
        EXPECT_GT(on_vls[engine], 10) << engine;
    }
}

TEST(Auto, NamesTheShapeAndKeepsToOneVlWithoutQos) {
    for (const auto& [recipe, shape] :
         std::map<std::string, std::string>{{"torus 5x5 1 --fail-links 4", "torus 5x5 less 2 links"},
                                            {"mesh 5x3 1", "mesh 5x3"},
                                            {"hypercube 5 1", "hypercube of 5 dimensions"},
                                            {"dragonfly 4 1 2", "dragonfly of 9 groups"},
                                            {"dragonfly+ 4 3 2", "dragonfly+ of 4 groups"},
                                            {"random 24 5 1", "irregular fabric"}}) {
        const Routes routes = sound_routes("auto", generated(recipe));
        EXPECT_THAT(routes.method, testing::StartsWith(shape));
        EXPECT_EQ(routes.vls->count, 1);
    }
}

TEST(Auto, CarriesMoreThanUpDownOnATorusAndMoreStillWithVls) {
    const Topology topology = generated("torus 7x7 2");
    const auto carried = [&](const Routes& routes) { return measure_bandwidth(topology, routes.tables, 50).random; };
    const double one_vl = carried(sound_routes("auto", topology));
    EXPECT_GT(one_vl, 1.05 * carried(sound_routes("updn", topology)));
    EXPECT_GT(carried(sound_routes("auto", topology, {.qos = true})), 1.03 * one_vl);
}

TEST(Auto, SparesASlowCable) {
    Topology topology = generated("hypercube 3 4");
    const PortRef slow = cable_between(topology, "sw00-00-00", "sw00-00-01");
    const auto lids_on_it = [&] {
        Routes routes = sound_routes("auto", topology);
        return std::ranges::count(routes.tables[topology[slow.node].switch_id].edit_entries(), slow.port);
    };
    const auto before = lids_on_it();
    topology.connect(slow, topology[slow].peer, {.rate = {Width::x1, Speed::sdr}});
    EXPECT_LT(lids_on_it(), before);
}

TEST(Auto, ReportsProgress) {
    std::vector<double> reports;
    sound_routes("auto", generated("ring 9 2"), {.progress = [&](auto, double done) { reports.push_back(done); }});
    EXPECT_GT(reports.size(), 10U);
    EXPECT_THAT(reports, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
}

TEST(Lmc, SpreadsAPortsLidsOverDifferentPaths) {
    const Topology topology = generated("dragonfly 4 1 2", 1);
    const SwitchGraph graph(topology);
    for (const char* engine : {"auto", "nue", "dfsssp"}) {
        const Routes routes = sound_routes(engine, topology, {.qos = true});
        for (const Destination& host : graph.hosts_in_order())
            EXPECT_TRUE(std::ranges::any_of(graph.switches(), [&](SwitchId at) {
                return routes.tables[at][host.lid] != routes.tables[at][host.lid + 1];
            })) << engine;
    }
}

TEST(Lmc, LeavesNoCableOfATreeIdleAndCostsTheFirstLidsNoBandwidth) {
    const Topology single = generated("fattree3 8");
    for (const char* engine : {"auto", "ftree", "minhop", "updn", "dnup", "sssp", "dfsssp", "nue"}) {
        const double shift = measure_bandwidth(single, sound_routes(engine, single).tables, 32).shift;
        for (const std::uint8_t lmc : {1, 2}) {
            const Topology topology = generated("fattree3 8", lmc);
            const Routes routes = sound_routes(engine, topology);
            EXPECT_EQ(measure_link_loads(topology, routes.tables).idle_links, 0U) << engine << +lmc;
            EXPECT_GT(measure_bandwidth(topology, routes.tables, 32).shift, 0.9 * shift) << engine << +lmc;
        }
    }
}

TEST(ShortestPathEngines, AreSafeOnOneVlOfATree) {
    const Topology topology = generated("fattree3 6");
    for (const char* engine : {"sssp", "dfsssp", "lash", "dor"})
        EXPECT_EQ(measure_link_loads(topology, sound_routes(engine, topology).tables).max_hops, 4U) << engine;
    const LinkLoads loads = measure_link_loads(topology, sound_routes("sssp", topology).tables);
    EXPECT_LT(loads.max_routes, 1.3 * loads.mean_routes);
}

TEST(Dfsssp, SaysWhyItLacksVls) {
    Topology topology = generated("torus 5x5x5 1");
    EXPECT_THAT(refusal("dfsssp", topology), HasSubstr("without QoS"));
    limit_vls(topology, port_named(topology, "node00000", 1), 2);
    EXPECT_THAT(refusal("dfsssp", topology, {.qos = true}), HasSubstr("more than the 2 VLs"));
    EXPECT_LE(sound_routes("auto", topology, {.qos = true}).vls->count, 2);
}

TEST(Nue, UsesNoMoreVlsThanItIsGiven) {
    const Topology topology = generated("torus 5x5 1");
    EXPECT_EQ(sound_routes("nue", topology, {.qos = true}).vls->count, 1);
    EXPECT_EQ(sound_routes("nue", topology, {.qos = true, .nue_max_vls = 2}).vls->count, 2);
    const Routes without_qos = sound_routes("nue", topology, {.nue_max_vls = 2});
    EXPECT_EQ(without_qos.vls->count, 1);
    EXPECT_EQ(without_qos.warnings.at(0).code, Code("W3502"));
}

TEST(Dor, FollowsThePortSearchOrder) {
    const Topology topology = generated("mesh 3x3 1");
    const SwitchId corner = switch_named(topology, "sw00-00");
    const Lid far = lid_named(topology, "sw02-02");
    const PortNum along_y = cable_between(topology, "sw00-00", "sw00-01").port;
    EXPECT_NE(sound_routes("dor", topology).tables[corner][far], along_y);
    const RoutingOptions options{.port_search_orders = {"order", {{topology.node_of(corner).guid, {along_y.value()}}}}};
    EXPECT_EQ(find_engine("dor")->route(topology, options)->tables[corner][far], along_y);
}

TEST(Dor, IsSafeOnMeshesAndHypercubes) {
    for (const char* recipe : {"mesh 6x5 1", "mesh 3x4x3 1", "hypercube 5 1"}) sound_routes("dor", generated(recipe));
}

TEST(Lash, NeedsFewVlsAfterMeshAnalysis) {
    for (const auto& [recipe, vls] : std::map<std::string, int>{
             {"mesh 8x8", 1}, {"torus 4x4x4", 1}, {"ring 9", 2}, {"torus 6x6", 3}, {"torus 6x6x6", 4}})
        for (const char* ports : {"", "--shuffle-ports"}) {
            const Topology topology = generated(fmt::format("{} 1 {}", recipe, ports));
            EXPECT_EQ(sound_routes("lash", topology, {.qos = true, .mesh_analysis = true}).vls->count, vls) << recipe;
        }
}

TEST(Lash, StartsAtTheGivenVl) {
    const Topology topology = generated("ring 8 1");
    const Routes routes = sound_routes("lash", topology, {.qos = true, .lash_first_vl = Vl{6}});
    std::set<unsigned> sls;
    for (const auto& row : routes.vls->sls)
        for (const Sl sl : row) sls.insert(sl.value());
    EXPECT_THAT(sls, testing::ElementsAre(6, 7));
    EXPECT_THAT(refusal("lash", topology, {.qos = true, .lash_first_vl = Vl{7}}), HasSubstr("lash_start_vl"));
    EXPECT_THAT(refusal("lash", topology, {.lash_first_vl = Vl{1}}), HasSubstr("without QoS"));
}

TEST(VlRepair, KeepsEverySlThroughFaultsAndRestoresTheRoutes) {
    std::mt19937 random(1);
    for (int round = 0; round < 40 && !HasFailure(); ++round) {
        const std::string recipe = random_recipe(random);
        SCOPED_TRACE(recipe);
        const Topology whole = generated(recipe);
        const Routes first =
            sound_routes(round % 2 == 0 ? "lash" : "nue", whole, {.qos = round % 4 != 1, .nue_max_vls = 2});
        Repairer repairer(whole, first);
        Topology topology = whole;
        for (int fault = 0; fault < 4; ++fault) {
            if (fault == 2) topology.set_present(SwitchId{random() % topology.switches().size()}, false);
            if (const PortRef cable = random_cable(topology, random)) topology.disconnect(cable);
            const Routes routes = repairer.repair(topology)->routes;
            expect_sound(topology, routes);
            EXPECT_TRUE(routes.vls.shares_with(first.vls));
            if (fault == 0 && round % 3 == 0) {
                EXPECT_EQ(repairer.repair(topology = whole)->routes.tables, first.tables);
            }
        }
        expect_sound(whole, repairer.repair(whole)->routes);
    }
}

std::string shape_of(const Topology& topology) {
    const SwitchGraph graph(topology);
    const std::optional<Mesh> mesh = analyse_mesh(graph);
    return mesh ? mesh->shape() : "none";
}

TEST(MeshAnalysis, FindsTheShapeWhateverThePortsAndDamage) {
    for (const std::string shape : {"torus 8x6x3", "torus 6x4x4", "torus 9x7", "torus 3x3x3x3", "torus 5x5x2",
                                    "torus 6x5x4x3", "mesh 9x7", "mesh 5x4x3", "mesh 8x4x2", "mesh 4x4x4"})
        for (const char* damage : {"", "--fail-links 4 --seed 2", "--fail-links 2 --fail-switches 2 --seed 3"})
            EXPECT_EQ(shape_of(generated(fmt::format("{} 1 --shuffle-ports {}", shape, damage))), shape) << damage;
    EXPECT_EQ(shape_of(generated("torus 4x4x4 1")), "hypercube of 6 dimensions (torus 4x4x4)");
    EXPECT_EQ(shape_of(generated("ring 11 1")), "ring of 11");
}

TEST(MeshAnalysis, TellsOpenAxesFromRingsAndCountsParallelCablesOnce) {
    Topology topology = generated("torus 6x5 2");
    for (int y = 0; y < 5; ++y)
        topology.disconnect(cable_between(topology, fmt::format("sw02-0{}", y), fmt::format("sw03-0{}", y)));
    topology.connect(port_named(topology, "sw00-00", 1), port_named(topology, "sw00-01", 1));
    EXPECT_EQ(shape_of(topology), "torus 6(open)x5");
}

TEST(MeshAnalysis, FindsNoneInOtherFabrics) {
    for (const char* recipe : {"fattree3 6", "fattree2 6 2 3", "random 64 4 1", "random 60 6 1", "dragonfly 4 1 2"})
        EXPECT_EQ(shape_of(generated(recipe)), "none") << recipe;
    Topology miswired = generated("torus 5x5 2");
    miswired.connect(port_named(miswired, "sw00-00", 1), port_named(miswired, "sw02-02", 1));
    EXPECT_EQ(sound_routes("lash", miswired, {.qos = true, .mesh_analysis = true}).warnings.at(0).code, Code("W3501"));
}

}  // namespace
}  // namespace weft
