#include "verify/verifier.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/fabrics.hpp"
#include "verify/full_check.hpp"
#include "verify/traffic.hpp"
#include "verify/turn_counts.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

// Each switch's port on a shortest path to `root`, among the ports that `may_use` allows.
SpanningTree toward(const Topology& topology, SwitchId root, auto may_use) {
    SpanningTree tree(topology.switches().size(), no_port);
    std::vector<SwitchId> reached{root};
    for (std::size_t next = 0; next < reached.size(); ++next)
        for (const PortNum port : topology.node_of(reached[next]).external_ports()) {
            const SwitchPort near{reached[next], port}, far = topology.far_switch(near);
            if (!far || far.id == root || tree[far.id] != no_port || topology[near].held_out || !may_use(near, far))
                continue;
            tree[far.id] = far.port;
            reached.push_back(far.id);
        }
    return tree;
}

Routes shortest_paths(const Topology& topology, auto may_use) {
    Routes routes{.tables = Lfts(topology.switches().size())};
    for (const EndPortId id : topology.end_ports()) {
        if (!topology.is_destination(id)) continue;
        const SwitchPort last = topology[id].attachment;
        SpanningTree tree = toward(topology, last.id, may_use);
        tree[last.id] = last.port;
        for (const SwitchId at : topology.switches())
            for (const Lid lid : topology[id].lids()) routes.tables[at].set(lid, tree[at]);
    }
    return routes;
}

constexpr auto any_cable = [](SwitchPort, SwitchPort) { return true; };

// Routes on a spanning forest, which cannot deadlock.
Routes along_a_tree(const Topology& topology) {
    SpanningTree forest(topology.switches().size(), no_port);
    std::vector<bool> covered(forest.size());
    for (const SwitchId root : topology.switches()) {
        if (covered[root.value()]) continue;
        const SpanningTree tree = toward(topology, root, any_cable);
        for (const SwitchId at : topology.switches())
            if (tree[at] != no_port) forest[at] = tree[at], covered[at.value()] = true;
    }
    Routes routes = shortest_paths(
        topology, [&](SwitchPort a, SwitchPort b) { return forest[a.id] == a.port || forest[b.id] == b.port; });
    routes.backbones = {forest};
    return routes;
}

std::string faults(const Verdict& verdict) { return fmt::format("{}", fmt::join(verdict.faults, "\n")); }

// Ports 1 and 2 have hosts. The safe routes leave out the cable between sw02 and sw03.
struct Ring : testing::Test {
    Topology topology = generated("ring 5 2");
    Routes routes = along_a_tree(topology);
    const Lid far_host = lid_named(topology, "node00004");  // on sw02

    static SwitchId at(int index) { return SwitchId{index}; }
    [[nodiscard]] PortNum port(int from, int to) const { return toward(topology, at(to), any_cable)[at(from)]; }
    [[nodiscard]] Verdict verdict() const { return verify(topology, routes); }

    // Shortest paths, with those that use the cable between sw04 and sw00 on SL 1.
    void use_a_dateline() {
        routes = shortest_paths(topology, any_cable);
        VlAssignment& vls = routes.vls.edit();
        vls.count = 2;
        vls.sls.assign(5, Indexed<SwitchId, Sl>(5));
        for (int a = 0; a < 5; ++a)
            for (int b = 0; b < 5; ++b) vls.sls[at(a)][at(b)] = Sl{std::abs(a - b) > 2 ? 1 : 0};
    }
};

TEST_F(Ring, PassesSoundRoutes) { EXPECT_EQ(faults(verdict()), ""); }

TEST_F(Ring, ShowsACreditLoopHopByHop) {
    routes = shortest_paths(topology, any_cable);
    const Verdict found = verdict();
    ASSERT_TRUE(found.has_only_a_credit_loop());
    ASSERT_EQ(found.credit_loop.size(), 5);
    for (std::size_t hop = 0; hop < 5; ++hop) {
        const LoopHop &first = found.credit_loop[hop], &second = found.credit_loop[(hop + 1) % 5];
        EXPECT_EQ(topology.far_switch(first.from).id, second.from.id);
        EXPECT_EQ(routes.tables[first.from.id][first.lid], first.from.port);
        EXPECT_EQ(routes.tables[second.from.id][first.lid], second.from.port);
    }
    EXPECT_THAT(faults(found), HasSubstr("sw02 port"));
}

TEST_F(Ring, CountsRoutesToSwitchesInACreditLoop) {
    const Routes shortest = shortest_paths(topology, any_cable);
    for (const SwitchId to : topology.switches())
        for (const SwitchId from : topology.switches()) {
            const Lid lid = topology[topology[to].management].lid;
            routes.tables[from].set(lid, shortest.tables[from][lid]);
        }
    EXPECT_TRUE(verdict().has_only_a_credit_loop());
    EXPECT_TRUE(verify_host_routes(topology, routes).passed());
}

TEST_F(Ring, CountsBackbonesAndExtraTurnsInACreditLoop) {
    EXPECT_TRUE(verify(topology, routes, std::vector<Turn>{{at(2), port(2, 1), port(2, 3)}}).passed());
    const std::vector<Turn> across{{at(2), port(2, 1), port(2, 3)}, {at(3), port(3, 2), port(3, 4)}};
    EXPECT_TRUE(verify(topology, routes, across).has_only_a_credit_loop());
    routes.backbones = {toward(topology, at(2), any_cable)};
    EXPECT_TRUE(verdict().has_only_a_credit_loop());
}

TEST_F(Ring, RefusesABackboneThatIsNoSpanningTree) {
    const SpanningTree good = routes.backbones[0];
    for (const PortNum parent : {no_port, PortNum{1}, port(1, 2)}) {
        routes.backbones[0] = good;
        routes.backbones[0][at(1)] = parent;
        EXPECT_THAT(faults(verdict()), HasSubstr("backbone")) << int{parent.value()};
    }
}

TEST_F(Ring, CountsEveryRouteThatFallsIntoAHole) {
    for (const auto& [wrong, why] : std::vector<std::pair<int, const char*>>{{255, "sw01 has no entry"},
                                                                             {0, "sw01 keeps it"},
                                                                             {1, "sw01 port 1 leads to node00002"},
                                                                             {77, "sw01 port 77 leads nowhere"}}) {
        routes.tables[at(1)].set(far_host, PortNum{wrong});
        EXPECT_EQ(verdict().lost_routes, 4);
        EXPECT_EQ(verdict().lost_host_pairs, 8);
        EXPECT_THAT(faults(verdict()), HasSubstr(why));
    }
}

TEST_F(Ring, TellsAForwardingLoopFromACreditLoop) {
    routes.tables[at(1)].set(far_host, port(1, 0));
    EXPECT_EQ(verdict().looping_routes, 4);
    EXPECT_TRUE(verdict().credit_loop.empty());
    EXPECT_THAT(faults(verdict()), HasSubstr("sw00 port 3 -> sw01 port 3 -> sw00"));
}

TEST_F(Ring, FindsStrayEntriesAndHeldOutCables) {
    routes.tables[at(1)].set(Lid{4000}, PortNum{1});
    topology.hold_out(topology.port_of({at(1), port(1, 2)}), true);
    EXPECT_EQ(verdict().stray_entries, 1);
    EXPECT_EQ(verdict().held_out_entries, 3 + 12);
    EXPECT_EQ(verdict().lost_routes, 0);
}

TEST_F(Ring, WantsRoutesForAHostThatLeftButNoneBetweenPieces) {
    topology.disconnect(port_named(topology, "node00004", 1));
    EXPECT_TRUE(verdict().passed());
    for (const PortNum cable : {PortNum{3}, PortNum{4}}) topology.disconnect(topology.port_of({at(4), cable}));
    routes = along_a_tree(topology);
    EXPECT_TRUE(verdict().passed());
    EXPECT_EQ(verdict().pieces, 2);
    routes.tables[at(2)].set(far_host, no_port);
    EXPECT_EQ(verdict().lost_routes, 4);
    EXPECT_EQ(verdict().lost_host_pairs, 0);
}

TEST_F(Ring, FollowsVlsThroughTheirMaps) {
    use_a_dateline();
    EXPECT_EQ(faults(verdict()), "");
    EXPECT_EQ(verdict().vls, 2);

    VlAssignment& vls = routes.vls.edit();
    vls.maps = {Sl2VlMap{}};
    vls.map_choices.assign(5, std::vector<std::uint8_t>(25));
    EXPECT_TRUE(verdict().has_only_a_credit_loop());
    vls.maps[0][1] = discard_vl;
    EXPECT_GT(verdict().dead_vl_hops, 0);
}

TEST_F(Ring, FindsAVlThatACableLacks) {
    use_a_dateline();
    const PortRef near = topology.port_of({at(4), port(4, 0)});
    topology.connect(near, topology[near].peer, {.vls = 1});
    EXPECT_THAT(faults(verdict()), HasSubstr("has 1 VL"));
}

// The two ways of judging must agree, whatever happens to the cables, the LIDs and the tables.
TEST(IncrementalVerifier, AgreesWithTheThoroughCheck) {
#ifdef WEFT_UNDER_TSAN
    // There each check starts threads, which is slow, and a race shows as well in few checks as in many.
    constexpr unsigned seeds = 4;
#else
    constexpr unsigned seeds = 30;
#endif
    std::size_t shortcuts = 0, loops = 0;
    for (unsigned seed = 1; seed <= seeds; ++seed) {
        Topology topology = generated(fmt::format("random 7 4 1 --seed {}", seed), seed % 2);
        Routes good = along_a_tree(topology);
        IncrementalVerifier verifier;
        std::mt19937 random(seed);
        const auto any_switch = [&] { return SwitchId{random() % topology.switches().size()}; };
        const auto any_trunk = [&] { return topology.port_of({any_switch(), PortNum{2 + (random() % 4)}}); };
        for (int step = 0; step < 150; ++step) {
            Topology changed = topology;
            Routes routes = good;
            const PortRef a = any_trunk(), b = any_trunk();
            const SwitchId one = any_switch();
            const bool both_present =
                changed[changed[a.node].switch_id].present && changed[changed[b.node].switch_id].present;
            const unsigned kind = random() % 24;
            if (kind == 0) changed.disconnect(a);
            if (kind == 1) changed.hold_out(a, !changed[a].held_out);
            if (kind == 2) changed.set_present(one, !changed[one].present);
            if (kind == 3) changed.set_lid(EndPortId{random() % 14}, Lid{random() % 200});
            if (kind == 4) changed.add_node({.type = NodeType::switch_node, .guid = Guid{step + 1}}, 5);
            if (kind >= 5 && kind <= 8 && a != b && both_present) changed.connect(a, b);
            if (kind <= 8 && random() % 2 == 0) routes = along_a_tree(changed);
            if (kind > 8) {
                const Lid lid{1 + (random() % changed.highest_lid().value())};
                const Routes shortest = shortest_paths(changed, any_cable);
                for (const SwitchId at : routes.tables.ids())
                    if (kind > 12 || at == one) routes.tables[at].set(lid, shortest.tables[at][lid]);
            }

            const Verdict expected = check_every_route(changed, routes, Scope::everything);
            ASSERT_EQ(faults(verifier.check(changed, routes)), faults(expected)) << "seed " << seed << " step " << step;
            loops += expected.has_only_a_credit_loop();
            if (expected.passed()) {
                topology = changed;
                good = routes;
            } else {
                verifier = {};
                ASSERT_TRUE(verifier.check(topology, good).passed());
                continue;
            }
            const std::size_t before = verifier.shortcuts();
            // Counts that had drifted would show here, as a false loop that forces a fresh count.
            ASSERT_TRUE(verifier.check(topology, good).passed());
            ASSERT_EQ(verifier.shortcuts(), before + 1);
            shortcuts += before > 0;
        }
    }
    EXPECT_GT(shortcuts, seeds * 100 / 3);
    EXPECT_GT(loops, seeds * 2 / 3);
}

// The quick proof takes like entries eight at a time, and does not ask where the LID is of an entry that leads on.
TEST(QuickProof, AgreesWithTheThoroughCheckOnSpoiledTables) {
    std::size_t sound = 0, unsound = 0;
    for (unsigned seed = 1; seed <= 12; ++seed) {
        Topology topology = generated(fmt::format("random 6 3 2 --seed {}", seed), seed % 3 * 2);
        if (seed % 4 == 0)
            for (const PortNum port : NumberRange<PortNum>(3, 6))
                topology.disconnect(topology.port_of({SwitchId{1}, port}));
        const Routes good = along_a_tree(topology);
        std::mt19937 random(seed);
        for (int step = 0; step < 60; ++step) {
            Routes routes = good;
            const std::size_t first = random() % (topology.highest_lid().value() + 20);
            const NumberRange<Lid> lids(first, first + std::array{1, 8, 20}[random() % 3]);
            const Lid model{random() % (topology.highest_lid().value() + 1)};
            const SwitchId one{random() % 6};
            const PortNum any_port = random() % 8 == 0 ? no_port : PortNum{random() % 7};
            // Either one switch gets any port, or those LIDs take another's routes: everywhere, or but for one switch.
            const unsigned kind = random() % 3;
            for (const SwitchId at : topology.switches())
                for (const Lid lid : lids) {
                    if (kind == 0 && at == one) routes.tables[at].amend(lid, any_port);
                    if (kind == 1 || (kind == 2 && at != one)) routes.tables[at].set(lid, good.tables[at][model]);
                }
            const bool passes = check_every_route(topology, routes, Scope::everything).passed();
            ASSERT_EQ(TurnCounts::prove(topology, routes) != nullptr, passes) << "seed " << seed << " step " << step;
            ++(passes ? sound : unsound);
        }
    }
    EXPECT_GT(sound, 10);
    EXPECT_GT(unsound, 300);
}

TEST(QuickProof, SeesALoopThatEveryEntryOfAnOverlongTableTakes) {
    const Topology topology = generated("mesh 2 1");
    Routes routes = along_a_tree(topology);
    const SwitchPort near{SwitchId{1}, routes.backbones[0][SwitchId{1}]};
    for (const SwitchPort out : {near, topology.far_switch(near)}) {
        routes.tables[out.id].reserve(Lid{UINT16_MAX});
        std::ranges::fill(routes.tables[out.id].edit_entries(), out.port);
    }
    EXPECT_EQ(TurnCounts::prove(topology, routes), nullptr);
}

TEST(Traffic, IsWhatArithmeticGivesForOneTrunk) {
    const Topology topology = generated("mesh 2 2");
    const Lfts tables = along_a_tree(topology).tables;
    const LinkLoads loads = measure_link_loads(topology, tables);
    EXPECT_EQ(loads.max_routes, 4);
    EXPECT_EQ(loads.max_hops, 1);
    EXPECT_EQ(loads.links, 2);
    EXPECT_DOUBLE_EQ(loads.mean_hops, 8.0 / 12);
    // Of the three shifts, only that by 2 puts two flows on the trunk; so do 4 of the 24 permutations.
    const Bandwidth bandwidth = measure_bandwidth(topology, tables);
    EXPECT_DOUBLE_EQ(bandwidth.shift, 2.5 / 3);
    EXPECT_NEAR(bandwidth.random, 22.0 / 24, 0.03);
}

TEST(Traffic, GivesALostFlowNothing) {
    const Topology topology = generated("mesh 2 2");
    Lfts tables = along_a_tree(topology).tables;
    tables[SwitchId{1}].set(lid_named(topology, "node00002"), PortNum{3});
    EXPECT_EQ(measure_link_loads(topology, tables).mean_routes, 3);
    EXPECT_DOUBLE_EQ(measure_bandwidth(topology, tables).shift, (0.75 + 0.5 + 0.75) / 3);
}

}  // namespace
}  // namespace weft::test
