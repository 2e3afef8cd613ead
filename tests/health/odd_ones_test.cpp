// The odd one out, on a topology alone.
#include "health/odd/odd_ones.hpp"

#include <gmock/gmock.h>

#include <set>

#include "health/rails.hpp"

namespace weft::test {
namespace {

std::string odd_in(const Topology& topology) { return lines_of(health::odd_ones(topology, Hosts(topology))); }

void unplug(Topology& topology, std::string_view name, unsigned port) {
    // Discovery would not have found an adapter with no link.
    const PortRef end = port_named(topology, name, port);
    topology.disconnect(end);
    if (const EndPortId rail = topology[end].end_port) topology.edit(rail).attachment = {};
}

void take_out(Topology& topology, std::string_view name) {
    const Node node = topology[node_named(topology, name)];
    for (const Port& port : node.ports)
        if (port.peer) unplug(topology, topology[port.peer.node].description, port.peer.port.value());
}

TEST(OddOnes, WholeFabricsHaveNone) {
    for (const char* recipe :
         {"fattree2 2 1 1",   "fattree2 4 2 2",   "fattree2 12 6 4 3", "fattree2 9 4 3 --io-hosts 2",
          "fattree3 4",       "fattree3 4 2",     "fattree3 8 3",      "fattree3 12",
          "torus 3x3 1",      "torus 4x4x2 2",    "mesh 2x3 1",        "mesh 3x3x3 1",
          "ring 4 1",         "hypercube 4 1",    "dragonfly 4 2 2",   "dragonfly 8 1 1",
          "dragonfly+ 2 4 2", "dragonfly+ 3 4 2", "dragonfly+ 5 6 2",  "random 8 3 1",
          "random 12 7 1",    "random 40 6 2"})
        for (const char* more : {"", " --shuffle-ports", " --shuffle-ports --seed 5"})
            EXPECT_EQ(odd_in(generated(std::string(recipe) + more)), "") << recipe << more;
    EXPECT_EQ(odd_in(railed(6, 4)), "");
}

TEST(OddOnes, NamesEachMissingTrunkOfATree) {
    for (const char* recipe : {"fattree2 18 2 9 2", "fattree3 12", "fattree3 12 --shuffle-ports"}) {
        const Topology whole = generated(recipe), damaged = generated(std::string(recipe) + " --fail-links 2");
        std::set<std::set<Guid>> cut, named;
        for (const SwitchId id : whole.switches())
            for (const PortNum port : whole.node_of(id).external_ports())
                if (const SwitchPort far = whole.far_switch({id, port}); far && !damaged.far_switch({id, port}))
                    cut.insert({whole.node_of(id).guid, whole.node_of(far.id).guid});
        for (const health::Finding& finding : health::odd_ones(damaged, Hosts(damaged)))
            named.insert({finding.nodes.front().node, finding.nodes.back().node});
        EXPECT_FALSE(cut.empty());
        EXPECT_EQ(named, cut) << recipe;
    }
}

TEST(OddOnes, NamesAMissingLeafOrSpineOnce) {
    Topology tree = generated("fattree2 6 2 4 2");
    take_out(tree, "leaf0002");
    EXPECT_EQ(odd_in(tree),
              "warning W7520 A leaf seems to be missing: nothing is on ports 5, 6 of any of spine0000, "
              "spine0001, spine0002, spine0003.\n");
    tree = generated("fattree2 6 2 4 2");
    take_out(tree, "spine0001");
    EXPECT_THAT(odd_in(tree), testing::MatchesRegex("warning W7520 A spine seems to be missing[^\n]*\n"));
}

TEST(OddOnes, NamesAHostThatLacksARailOrHasASlowOne) {
    Topology topology = railed(6, 4);
    unplug(topology, "gpu03 mlx5_2", 1);
    const PortRef slow = port_named(topology, "gpu05 mlx5_1", 1);
    topology.connect(slow, topology[slow].peer, {{Width::x1, topology[slow].link.rate.speed}});
    EXPECT_THAT(odd_in(topology),
                testing::MatchesRegex(
                    "warning W7521 gpu03 has 3 rails, and hosts like it have 4: it lacks mlx5_2 port 1.\n"
                    "warning W7523 The cable from leaf0001 port 5 to gpu05 mlx5_1 port 1 runs at 1x[^\n]*\n"));
}

TEST(OddOnes, TakesARowOfSmallerHostsAndAThinLeafAsMeant) {
    Topology topology = railed(12, 4);
    for (const unsigned host : {10, 11, 12})
        for (const unsigned rail : {2, 3}) unplug(topology, fmt::format("gpu{} mlx5_{}", host, rail), 1);
    for (const unsigned port : {13, 15, 17}) unplug(topology, "leaf0001", port);
    EXPECT_EQ(odd_in(topology), "");
}

TEST(OddOnes, NamesACableFromASwitchToItself) {
    Topology topology = generated("ring 3 2");
    topology.connect(port_named(topology, topology.name(SwitchId{0}), 1),
                     port_named(topology, topology.name(SwitchId{0}), 2));
    EXPECT_THAT(odd_in(topology), testing::MatchesRegex("warning W7524 [^\n]*\n"));
}

}  // namespace
}  // namespace weft::test
