#include <tbb/global_control.h>

#include <set>

#include "helpers.hpp"
#include "routing/completion.hpp"
#include "verify/traffic.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Of the nodes whose names begin so.
GuidList list_of(const Topology& topology, std::string_view prefix) {
    GuidList list{.file = "list.txt"};
    for (const NodeId id : topology.nodes())
        if (topology[id].description.starts_with(prefix))
            list.entries.push_back({topology[id].guid, {}, list.entries.size() + 1});
    return list;
}

GuidList line_for(const Topology& topology, std::string_view name, std::vector<std::uint64_t> numbers = {}) {
    return {"list.txt", {{topology[node_named(topology, name)].guid, std::move(numbers), 7}}};
}

unsigned port_to(const Topology& topology, const Routes& routes, std::string_view at, std::string_view host) {
    return routes.tables[switch_named(topology, at)][lid_named(topology, host)].value();
}

double shift_bandwidth(const Topology& topology, const Routes& routes) {
    return measure_bandwidth(topology, routes.tables).shift;
}

TEST(Engines, RefuseOrPassTheVerifierOnDamagedAndSplitFabrics) {
    for (unsigned seed = 0; seed < 200; ++seed) {
        const Topology topology = random_fabric(seed);
        for (const std::string_view name : {"auto", "ftree", "updn", "dnup", "minhop"}) {
            SCOPED_TRACE(fmt::format("{}, seed {}", name, seed));
            const auto routes = find_engine(name)->route(topology, {});
            if (!routes) {
                ASSERT_NE(name, "auto");
                EXPECT_NE(routes.error().reason, "");
            } else if (name != "minhop" || !verify(topology, *routes).has_only_a_credit_loop()) {
                ASSERT_TRUE(is_sound(topology, *routes));
            }
        }
    }
}

TEST(Engines, RouteFabricsOfOneSwitchOrNone) {
    const Topology pair = parsed("Ca 1 \"A\"\n[1] \"B\"[1]\n\nCa 1 \"B\"\n[1] \"A\"[1]\n");
    const Topology single =
        parsed("Ca 1 \"A\"\n[1] \"S\"[1]\n\nSwitch 4 \"S\"\n[1] \"A\"[1]\n[2] \"S\"[3]\n[3] \"S\"[2]\n");
    for (const std::string_view name : {"auto", "ftree", "updn", "dnup", "minhop"})
        for (const Topology& topology : {Topology{}, pair, single})
            EXPECT_TRUE(is_sound(topology, routed(topology, name))) << name;
}

TEST(Engines, WarnOfAnOptionThatTheyDoNotRead) {
    const Topology topology = generated("fattree2 2 2 2");
    EXPECT_THAT(warnings_of(routed(topology, "auto", {.port_shifting = true})),
                HasSubstr("port_shifting has no effect"));
    EXPECT_EQ(warnings_of(routed(topology, "updn", {.port_shifting = true})), "");
}

TEST(Engines, NameTheLineOfAnUnknownGuidOrAnImpossiblePort) {
    const Topology topology = generated("fattree2 2 2 2");
    const Routes unknown = routed(topology, "ftree", {.roots = {"roots.txt", {{Guid{0xBAD}, {}, 3}}}});
    EXPECT_THAT(warnings_of(unknown), testing::AllOf(HasSubstr("roots.txt:3"), HasSubstr("0x0000000000000bad")));
    for (const std::vector<std::uint64_t>& numbers : {std::vector<std::uint64_t>{300, 2}, {3, 0}, {3, 256}, {3}})
        EXPECT_THAT(warnings_of(routed(topology, "minhop", {.hop_weights = line_for(topology, "leaf0000", numbers)})),
                    HasSubstr("list.txt:7"));
}

TEST(Engines, GiveAPortsLidsDifferentSpines) {
    const Topology topology = generated("fattree2 4 3 4 2", 2);
    for (const std::string_view name : {"auto", "updn", "minhop"}) {
        const Routes routes = routed(topology, name);
        std::set<SwitchId> spines;
        for (int offset = 0; offset < 4; ++offset)
            spines.insert(path_of(topology, routes, switch_named(topology, "leaf0003"),
                                  lid_named(topology, "node00001") + offset)[1]);
        EXPECT_EQ(spines.size(), 4) << name;
    }
}

TEST(Engines, LoadACableByItsRate) {
    Topology topology = generated("fattree2 2 10 2");
    for (const std::string_view leaf : {"leaf0000", "leaf0001"}) {
        const PortRef slow = port_named(topology, leaf, 11);
        topology.connect(slow, topology[slow].peer, {.rate = {Width::x1, topology[slow].link.rate.speed}});
    }
    for (const std::string_view name : {"auto", "updn"}) {
        const Routes routes = routed(topology, name);
        int over_slow = 0;
        for (int host = 0; host < 10; ++host)
            over_slow += port_to(topology, routes, "leaf0001", fmt::format("node{:05}", host)) == 11 ? 1 : 0;
        EXPECT_EQ(over_slow, 2) << name;
    }
}

TEST(Auto, LetsNoShiftCollideOnAWholeTreeHoweverItIsCabled) {
    for (const std::string_view recipe :
         {"fattree3 8", "fattree3 8 5 --shuffle-ports", "fattree2 6 8 4 2 --shuffle-ports"}) {
        const Topology topology = generated(recipe);
        const Routes routes = routed(topology);
        EXPECT_NEAR(shift_bandwidth(topology, routes), 1, 1e-9) << recipe;
        EXPECT_EQ(warnings_of(routes), "");
    }
}

TEST(Auto, StillRoutesATreeThatLacksACableAsATreeAndNamesTheCable) {
    Topology topology = generated("fattree2 4 2 2");
    topology.disconnect(port_named(topology, "leaf0001", 3));
    for (const std::string_view name : {"auto", "ftree"}) {
        const Routes routes = routed(topology, name);
        EXPECT_EQ(routes.method, "fat tree of 2 levels");
        EXPECT_THAT(warnings_of(routes),
                    HasSubstr("1 pair of switches has no cable at all between them: leaf0001 to spine0000."));
    }
}

TEST(Auto, TellsNearlyEmptyLeavesFromSpinesWithHosts) {
    Topology topology = generated("fattree3 8 --io-hosts 6");
    for (const int host : {20, 21, 22, 40, 41, 42, 43})
        topology.retire(node_named(topology, fmt::format("node{:05}", host)));
    const Routes routes = routed(topology);
    EXPECT_EQ(routes.method, "fat tree of 3 levels");
    EXPECT_EQ(path_of(topology, routes, switch_named(topology, "leaf07-00"), lid_named(topology, "node00023")).size(),
              5);
    EXPECT_LE(measure_link_loads(topology, routes.tables).idle_links, 24);
}

TEST(Auto, AdaptsToHostNamesThatDoNotFollowTheCabling) {
    Topology topology = generated("fattree2 8 6 6");
    for (const auto& [a, b] :
         {std::pair("node00001", "node00020"), {"node00009", "node00035"}, {"node00016", "node00042"}}) {
        const NodeId first = node_named(topology, a), second = node_named(topology, b);
        std::swap(topology.edit(first).description, topology.edit(second).description);
    }
    const Routes by_name = routed(topology), by_leaf = routed(topology, "ftree");
    EXPECT_GT(shift_bandwidth(topology, by_name), 1.03 * shift_bandwidth(topology, by_leaf));
    EXPECT_GT(measure_bandwidth(topology, by_name.tables).random,
              0.99 * measure_bandwidth(topology, by_leaf.tables).random);

    for (std::size_t place = 0; place < by_leaf.host_order.size(); ++place)
        topology.describe(topology[by_leaf.host_order[place]].at.node, std::to_string(place));
    EXPECT_NEAR(shift_bandwidth(topology, by_leaf), 1, 1e-9);
}

TEST(Auto, GivesTheSameTablesOnOneThread) {
    const Topology topology = generated("fattree3 16 --fail-links 3");
    const Routes routes = routed(topology);
    const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
    EXPECT_EQ(routed(topology).tables, routes.tables);
}

TEST(Auto, KeepsTheLevelsOfBadlyWornTrees) {
    for (int seed = 0; seed < 10; ++seed) {
        const Topology topology =
            generated(fmt::format("fattree3 8 --fail-links 15 --fail-switches 2 --seed {}", seed));
        const Routes routes = routed(topology);
        EXPECT_EQ(routes.method, "fat tree of 3 levels") << seed;
        EXPECT_TRUE(is_sound(topology, routes));
    }
}

TEST(Auto, RoutesTheSameWhileAHostIsAway) {
    Topology topology = generated("fattree3 6 --fail-links 5");
    const Routes before = routed(topology);
    topology.disconnect(port_named(topology, "node00004", 1));
    const Routes after = routed(topology);
    EXPECT_EQ(after.tables, before.tables);
    EXPECT_EQ(after.host_order[4], EndPortId{});
    EXPECT_EQ(after.host_order[5], before.host_order[5]);
}

TEST(FatTree, RefusesATorusUnlessItIsGivenRoots) {
    const Topology topology = generated("torus 4x4 2");
    EXPECT_THAT(find_engine("ftree")->route(topology, {}).error().reason, HasSubstr("not a tree"));
    EXPECT_TRUE(is_sound(topology, routed(topology, "ftree", {.roots = list_of(topology, "sw00-00")})));
}

TEST(FatTree, IsSafeWhateverRootsItIsGiven) {
    unsigned accepted = 0;
    for (unsigned seed = 800; seed < 900; ++seed) {
        const Topology topology = random_fabric(seed);
        std::mt19937 random(seed);
        RoutingOptions options;
        for (unsigned count = 1 + (random() % 5); count > 0; --count)
            options.roots.entries.push_back({topology.node_of(SwitchId{random() % topology.switches().size()}).guid});
        if (const auto routes = find_engine("ftree")->route(topology, options)) {
            ASSERT_TRUE(is_sound(topology, *routes)) << seed;
            ++accepted;
        }
    }
    EXPECT_GT(accepted, 50U);
}

TEST(FatTree, ConnectsIoNodesOnSpinesSafelyAndSaysHowManyReverseHopsThatTakes) {
    const Topology topology = generated("fattree3 8 --io-hosts 6");
    RoutingOptions options{.roots = list_of(topology, "spine"),
                           .compute_nodes = list_of(topology, "node"),
                           .io_nodes = list_of(topology, "io")};
    const Routes none_allowed = routed(topology, "ftree", options);
    EXPECT_TRUE(is_sound(topology, none_allowed));
    EXPECT_THAT(warnings_of(none_allowed), HasSubstr("takes 1 to connect 14 pairs"));
    EXPECT_THAT(warnings_of(none_allowed), HasSubstr("takes 2 to connect 16 pairs"));
    options.max_reverse_hops = 1;
    EXPECT_THAT(warnings_of(routed(topology, "ftree", options)), Not(HasSubstr("takes 1")));
    options.max_reverse_hops = 2;
    EXPECT_EQ(warnings_of(routed(topology, "ftree", options)), "");
}

TEST(FatTree, KeepsComputeNodesBalancedWhenIoNodesShareTheirLeaves) {
    Topology topology = generated("fattree2 4 5 4");
    RoutingOptions options;
    std::vector<NodeId> io_nodes;
    for (const int host : {1, 7, 13, 15}) {
        io_nodes.push_back(node_named(topology, fmt::format("node{:05}", host)));
        options.io_nodes.entries.push_back({topology[io_nodes.back()].guid});
    }
    const Routes routes = routed(topology, "ftree", options);
    EXPECT_EQ(routes.host_order.size(), 16);
    for (const NodeId id : io_nodes) topology.retire(id);
    EXPECT_NEAR(shift_bandwidth(topology, routes), 1, 1e-9);
}

TEST(MinHop, IsSafeOnATreeAndShowsItsLoopOnARing) {
    const Topology tree = generated("fattree3 6"), ring = generated("torus 7 1");
    EXPECT_TRUE(is_sound(tree, routed(tree, "minhop")));
    EXPECT_TRUE(verify(ring, routed(ring, "minhop")).has_only_a_credit_loop());
    EXPECT_TRUE(is_sound(ring, routed(ring, "updn")));
}

TEST(MinHop, ObeysEachOfItsLists) {
    const Topology topology = generated("fattree2 3 3 3");  // a leaf's ports 4 to 6 lead up
    const auto ports = [&](const RoutingOptions& options) {
        const Routes routes = routed(topology, "minhop", options);
        std::string text;
        for (int host = 3; host < 9; ++host)
            text += std::to_string(port_to(topology, routes, "leaf0000", fmt::format("node{:05}", host)));
        return text;
    };
    EXPECT_EQ(ports({}), "456456");
    EXPECT_EQ(ports({.routing_order = line_for(topology, "node00005")}), "564456");
    EXPECT_EQ(ports({.ignored_ports = line_for(topology, "node00003", {1})}), "445645");
    EXPECT_EQ(ports({.hop_weights = line_for(topology, "leaf0000", {5, 2})}), "464646");
    EXPECT_EQ(ports({.port_search_orders = line_for(topology, "leaf0000", {6, 4})}), "645645");
    EXPECT_EQ(ports({.port_shifting = true}), "456564");
    EXPECT_EQ(ports({.scatter_seed = 5}), ports({.scatter_seed = 5}));
    EXPECT_NE(ports({.scatter_seed = 5}), ports({.scatter_seed = 6}));
}

TEST(UpDown, RanksFromTheGivenRootAndBreaksTiesByTheGivenIds) {
    const Topology ring = generated("torus 5 1");
    const auto hops = [&](std::string_view highest, std::string_view from, std::string_view to) {
        const Routes routes =
            routed(ring, "updn", {.roots = line_for(ring, "sw00"), .switch_ids = line_for(ring, highest, {0})});
        return path_of(ring, routes, switch_named(ring, from), lid_named(ring, to)).size() - 1;
    };
    // The lower of the two far switches may not be passed through.
    EXPECT_EQ(hops("sw02", "sw01", "sw03"), 2);
    EXPECT_EQ(hops("sw03", "sw01", "sw03"), 3);
}

TEST(Completion, FillsHolesAndKeepsEveryOtherEntry) {
    const Topology topology = generated("fattree3 6");
    const Routes whole = routed(topology);
    Routes routes{.tables = whole.tables};
    const SwitchGraph graph(topology);
    for (const Destination& destination : graph.destinations())
        for (const SwitchId at : graph.switches())
            if (!destination.is_host) routes.tables[at].set(destination.lid, no_port);
    ASSERT_TRUE(complete_routes(graph, routes));
    EXPECT_TRUE(is_sound(topology, routes));
    for (const Destination& host : graph.hosts_in_order())
        for (const SwitchId at : graph.switches()) ASSERT_EQ(routes.tables[at][host.lid], whole.tables[at][host.lid]);
}

TEST(Completion, RoutesAnyFabricFromNothing) {
    for (unsigned seed = 0; seed < 100; ++seed) {
        const Topology topology = random_fabric(seed);
        Routes routes;
        ASSERT_TRUE(complete_routes(SwitchGraph(topology), routes)) << seed;
        ASSERT_TRUE(is_sound(topology, routes)) << seed;
    }
}

TEST(Completion, RefusesRoutesThatHoldALoop) {
    const Topology ring = generated("torus 7 1");
    Routes routes = routed(ring, "minhop");
    EXPECT_THAT(complete_routes(SwitchGraph(ring), routes).error().reason, HasSubstr("credit loop"));
}

}  // namespace
}  // namespace weft::test
