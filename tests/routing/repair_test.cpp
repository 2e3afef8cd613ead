#include "routing/repair.hpp"

#include "helpers.hpp"
#include "routing/completion.hpp"
#include "verify/traffic.hpp"

namespace weft::test {
namespace {

// The transition trusts `turns`, and the verifier never sees them.
bool has_all_its_turns(const Topology& topology, const Routes& routes) {
    FabricTurns taken(topology);
    EXPECT_TRUE(taken.load(routes.tables, routes.backbones));
    bool has_all = true;
    for (const ChannelId from : NumberRange<ChannelId>(0, taken.graph().channel_count()))
        taken.graph().for_each_after(from, [&](ChannelId to) { has_all &= routes.turns->graph().has(from, to); });
    return has_all;
}

Repair repaired(Repairer& repairer, const Topology& topology) {
    auto repair = repairer.repair(topology);
    if (!repair) throw std::runtime_error(repair.error().reason);
    EXPECT_TRUE(is_sound(topology, repair->routes));
    return *std::move(repair);
}

// Entries for hosts that changed although their route still arrived.
std::size_t needless_moves(const Topology& topology, const Routes& before, const Routes& after) {
    const SwitchGraph graph(topology);
    std::size_t count = 0;
    for (const Destination& host : graph.hosts_in_order())
        for (const SwitchId at : graph.switches())
            if (before.tables[at][host.lid] != after.tables[at][host.lid])
                count += path_of(topology, before, at, host.lid).back() == host.at.id ? 1 : 0;
    return count;
}

TEST(Repair, LeavesWorkingRoutesAloneWhicheverCableOfATreeIsCut) {
    const Topology whole = generated("fattree3 6");
    const Routes routes = routed(whole);
    const SwitchGraph graph(whole);
    for (const ChannelId id : graph.channels()) {
        if (id < graph[id].reverse) continue;
        const PortRef cable = whole.port_of({graph[id].from, graph[id].port});
        SCOPED_TRACE(whole.name(cable));
        Topology cut = whole;
        cut.disconnect(cable);
        Repairer repairer(whole, routes);
        const Repair repair = repaired(repairer, cut);
        EXPECT_GT(repair.entries_broken, 0);
        EXPECT_EQ(needless_moves(cut, routes, repair.routes), 0);
        Routes thorough = routes;
        ASSERT_TRUE(complete_routes(SwitchGraph(cut), thorough));
        const LinkLoads loads = measure_link_loads(cut, repair.routes.tables);
        EXPECT_EQ(loads.max_hops, 4);
        EXPECT_EQ(loads.max_routes, measure_link_loads(cut, thorough.tables).max_routes);

        const Repair back = repaired(repairer, whole);
        EXPECT_TRUE(back.restored && !back.needs_rebalance);
        EXPECT_TRUE(repair.local && back.local);
        EXPECT_EQ(back.routes.tables, routes.tables);
        EXPECT_EQ(back.routes.backbones, routes.backbones);
    }
}

TEST(Repair, DoesNotLookAtTheRoutesThatLeadToABypassOfThePivot) {
    Topology topology = generated("fattree3 8");
    const Routes routes = routed(topology);
    Repairer repairer(topology, routes);
    topology.disconnect(port_named(topology, "leaf00-00", 7));
    EXPECT_LT(repaired(repairer, topology).entries_broken, verify(topology, {.tables = routes.tables}).lost_routes / 3);
}

TEST(Repair, RestoresByAFullPassOnlyOnceAfterAHostCameDuringAFault) {
    Topology whole = generated("fattree3 6"), cut = whole;
    cut.disconnect(port_named(whole, "leaf02-01", 4));
    Repairer repairer(whole, routed(whole));
    repaired(repairer, cut);
    for (Topology* each : {&whole, &cut}) each->set_lid(EndPortId{40}, Lid{200});
    EXPECT_TRUE(repaired(repairer, cut).local);
    EXPECT_FALSE(repaired(repairer, whole).local);
    repaired(repairer, cut);
    EXPECT_TRUE(repaired(repairer, whole).local);
}

TEST(Lft, ReadsTheSameWhetherAmendedOrSet) {
    std::mt19937 random(1);
    std::vector<std::pair<Lft, Lft>> versions(1);  // amended, set
    for (int step = 0; step < 1500; ++step) {
        auto [amended, plain] = versions[versions.size() - 1 - (random() % std::min<std::size_t>(versions.size(), 3))];
        const Lid lid{(random() % 9 * 1024) + (random() % 2 * 64) + (random() % 2)};
        const PortNum port = random() % 2 == 0 ? no_port : PortNum{1};
        plain.set(lid, port);
        random() % 50 == 0 ? amended.set(lid, port) : amended.amend(lid, port);
        ASSERT_EQ(amended[lid], port);
        ASSERT_TRUE(std::ranges::equal(Lft(amended).edit_entries(), plain.edit_entries()));
        ASSERT_EQ(amended.differing_blocks(versions.back().first), plain.differing_blocks(versions.back().second));
        versions.emplace_back(amended, plain);
    }
    for (const auto& [amended, plain] : versions) ASSERT_TRUE(amended == plain);
}

TEST(Lft, GrowsWholeAfterAnAmendment) {
    const Lft first(Lid{100});
    Lft later = first;
    later.amend(Lid{7}, PortNum{3});
    ASSERT_EQ(later.block_count(), 2U);
    later.reserve(Lid{200});
    ASSERT_EQ(later.edit_entries().size(), 256U);
    EXPECT_EQ(later[Lid{7}], PortNum{3});
}

TEST(Lft, SharesAllAgainWhenAnAmendmentIsUndone) {
    const Lft first(Lid{1000});
    Lft later = first;
    later.amend(Lid{700}, PortNum{3});
    EXPECT_EQ(later.view(0).data(), first.view(0).data());
    EXPECT_FALSE(later.shares_with(first));
    later.amend(Lid{700}, no_port);
    EXPECT_TRUE(later.shares_with(first));
}

TEST(Repair, MovesRoutesOffAHeldOutCable) {
    Topology topology = generated("fattree2 4 4 4");
    const Routes routes = routed(topology);
    Repairer repairer(topology, routes);
    topology.hold_out(port_named(topology, "leaf0002", 6), true);
    EXPECT_EQ(needless_moves(topology, routes, repaired(repairer, topology).routes), 0);
}

TEST(Repair, MovesNothingWhenAHostLeavesOrReturns) {
    const Topology whole = generated("fattree3 4");
    Topology without = whole;
    without.disconnect(port_named(whole, "node00003", 1));
    const Routes routes = routed(whole);
    Repairer repairer(whole, routes);
    for (const Topology& topology : {without, whole}) {
        const Repair repair = repaired(repairer, topology);
        for (const SwitchId at : whole.switches()) EXPECT_TRUE(repair.routes.tables[at].shares_with(routes.tables[at]));
    }
}

TEST(Repair, GivesAReturningSwitchItsRoutesBack) {
    const Topology whole = generated("fattree3 6");
    const Routes routes = routed(whole);
    Repairer repairer(whole, routes);
    for (const std::string_view name : {"spine00-00", "agg00-01", "leaf00-00", "leaf03-01"}) {
        Topology without = whole;
        without.set_present(switch_named(whole, name), false);
        EXPECT_EQ(needless_moves(without, routes, repaired(repairer, without).routes), 0) << name;
        EXPECT_EQ(repaired(repairer, whole).routes.tables, routes.tables) << name;
    }
}

TEST(Repair, UsesOneOfTwoLostCablesAsSoonAsItReturns) {
    const Topology whole = generated("fattree3 6");
    Topology one = whole;
    one.disconnect(port_named(whole, "leaf02-01", 4));
    Topology two = one;
    two.disconnect(port_named(whole, "agg04-02", 5));
    const Routes routes = routed(whole);
    Repairer repairer(whole, routes);
    const Repair first = repaired(repairer, one);
    repaired(repairer, two);
    EXPECT_EQ(measure_bandwidth(one, repaired(repairer, one).routes.tables).shift,
              measure_bandwidth(one, first.routes.tables).shift);
    EXPECT_EQ(repaired(repairer, whole).routes.tables, routes.tables);
}

TEST(Repair, AsksForARebalanceWhenACableIsNew) {
    const Topology whole = generated("fattree2 4 4 4");
    Topology worn = whole;
    worn.set_present(switch_named(whole, "spine0001"), false);
    Repairer repairer(worn, routed(worn));
    EXPECT_TRUE(repaired(repairer, whole).needs_rebalance);
}

TEST(Repair, AsksForARebalanceOnceManyHostsHaveArrived) {
    const Topology whole = generated("fattree2 8 8 4");
    const std::array late{lid_named(whole, "node00005"), lid_named(whole, "node00050")};
    Topology topology = whole;
    for (const Lid lid : late) topology.set_lid(whole.owner_of(lid), Lid{});
    Repairer repairer(topology, routed(topology));
    for (const Lid lid : late) {
        topology.set_lid(whole.owner_of(lid), lid);
        EXPECT_EQ(repaired(repairer, topology).needs_rebalance, lid == late.back());
    }
}

TEST(Repair, FollowsLidsEvenOnSeveralVls) {
    Topology topology = generated("fattree2 8 8 4");
    Routes routes = routed(topology);
    for (const std::uint8_t vls : {1, 2}) {
        routes.vls.edit().count = vls;
        Repairer repairer(topology, routes);
        Topology later = topology;
        const Lid former = lid_named(later, "node00009");
        later.set_lid(later.owner_of(former), Lid{200});
        const Repair repair = repaired(repairer, later);
        EXPECT_EQ(repair.routes.tables[SwitchId{0}][former], no_port);
        EXPECT_FALSE(repair.needs_rebalance);
    }
}

// Cables are cut, held out, moved and mended; switches and hosts come, go and trade places.
void disturb(Topology& topology, const Topology& first, std::mt19937& random) {
    const PortRef cable = random_cable(topology, random), other = random_cable(topology, random);
    const std::vector<Destination> hosts = SwitchGraph(topology).hosts_in_order();
    if (!cable || hosts.empty()) return;
    const Destination host = hosts[random() % hosts.size()], neighbour = hosts[random() % hosts.size()];
    switch (random() % 10) {
        case 0: topology.hold_out(cable, true); break;
        case 1: topology.set_present(topology[cable.node].switch_id, false); break;
        case 2:
            if (cable != other) topology.connect(cable, other);
            break;
        case 3: topology.connect(topology[host.id].at, topology.port_of(neighbour.at)); break;
        case 4: topology.set_lid(host.id, Lid{1 + (random() % 400)}); break;
        case 5: topology = first; break;
        case 6:
            if (const PortRef old = random_cable(first, random);
                topology[topology[old.node].switch_id].present &&
                topology[topology[first[old].peer.node].switch_id].present)
                topology.connect(old, first[old].peer);
            break;
        default: topology.disconnect(cable);
    }
}

TEST(Repair, RefusesOrPassesTheVerifierThroughAnyHistory) {
    std::size_t refusals = 0, repairs = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
        std::mt19937 random(seed);
        const Topology first = random_fabric(seed);
        Topology topology = first;
        Repairer repairer(topology, routed(topology, seed % 3 == 0 ? "updn" : "auto"));
        for (int step = 0; step < 15; ++step) {
            disturb(topology, first, random);
            const auto repair = repairer.repair(topology);
            ++(repair ? repairs : refusals);
            if (!repair) {
                repairer = Repairer(topology, routed(topology));
                continue;
            }
            ASSERT_TRUE(is_sound(topology, repair->routes)) << "seed " << seed << ", step " << step;
            ASSERT_TRUE(has_all_its_turns(topology, repair->routes)) << "seed " << seed << ", step " << step;
        }
    }
    EXPECT_LT(refusals, repairs / 20);
}

}  // namespace
}  // namespace weft::test
