// The engines' quick data structures, each against the plain way to the same result.
#include <map>
#include <set>

#include "helpers.hpp"
#include "routing/engines/general/offer_queue.hpp"
#include "routing/engines/tree/target_batch.hpp"
#include "routing/fabric_turns.hpp"
#include "routing/repair/mender.hpp"

namespace weft::test {
namespace {

TEST(TargetBatch, FindsThePathsThatOneSearchForEachTargetFinds) {
    for (unsigned seed = 1; seed <= 30; ++seed) {
        const Topology topology = random_fabric(seed);
        const SwitchGraph graph(topology);
        std::mt19937 random(seed);
        std::vector<SwitchId> order(graph.switches().begin(), graph.switches().end());
        std::ranges::shuffle(order, random);
        const UpDown up_down(graph, order);
        std::ranges::shuffle(order, random);
        order.resize(std::min(order.size(), 1 + (random() % TargetBatch::most_targets)));
        TargetBatch::PerTarget<std::size_t> turns{};
        for (std::size_t& turn : turns) turn = random() % 100;

        TargetBatch batch(graph, up_down);
        batch.find_paths(order);
        TargetBatch::Ports ports;
        batch.choose_ports(turns, ports);
        for (std::size_t target = 0; target < order.size(); ++target) {
            NextHops plain(graph);
            up_down.find_next_hops(order[target], plain);
            UpDownDistances distances;
            batch.copy_distances(target, distances);
            for (const SwitchId at : graph.switches()) {
                const std::span<const ChannelId> choices = plain.choices(at);
                const PortNum port = choices.empty() ? no_port : graph[choices[turns[target] % choices.size()]].port;
                ASSERT_EQ(ports[at][target], port) << "seed " << seed;
                for (const bool is_upward : {true, false})
                    for (const UpDown::Hop& hop : is_upward ? up_down.upward(at) : up_down.downward(at))
                        ASSERT_EQ(distances.leads_there(at, hop.to, is_upward),
                                  std::ranges::count(choices, hop.channel) == 1)
                            << "seed " << seed;
            }
        }
    }
}

TEST(OfferQueue, AlwaysNamesTheCheapestOffer) {
    for (const unsigned switches : {1, 2, 7, 16}) {
        std::mt19937 random(switches);
        OfferQueue queue(switches);
        std::map<SwitchId, std::pair<float, ChannelId>> gains;  // negated costs
        for (int step = 0; step < 500; ++step) {
            const SwitchId at{random() % switches};
            const float cost = static_cast<float>(random() % 8) / 2;
            if (!gains.contains(at) || -cost > gains[at].first) {
                gains[at] = {-cost, ChannelId{(at.value() * 4) + (random() % 4)}};
                queue.improve(at, gains[at].second, cost);
            } else {
                gains.erase(at);
                queue.withdraw(at);
            }
            const auto best = std::ranges::max_element(gains, {}, [](const auto& each) { return each.second; });
            ASSERT_EQ(queue.cheapest(), gains.empty() ? ChannelId{} : best->second.second);
        }
    }
}

TEST(PortRuns, GiveTheLoadsAndTurnsThatSingleEntriesGive) {
    for (const std::uint8_t lmc : {0, 2}) {
        const Topology topology = generated("fattree2 6 4 12 --fail-links 10", lmc);
        const SwitchGraph graph(topology);
        const Lfts tables = routed(topology).tables;
        const PortLoads loads = count_port_loads(graph, tables);
        FabricTurns turns(topology);
        ASSERT_TRUE(turns.load(tables, {}));

        std::set<std::pair<ChannelId, ChannelId>> expected, found;
        for (const SwitchId at : graph.switches()) {
            std::vector<std::uint32_t> counts(loads[at].size());
            for (const Destination& destination : graph.destinations())
                for (const Lid lid : destination.lids()) {
                    const PortNum port = tables[at][lid];
                    counts.at(port.value()) += destination.is_host ? 1 : 0;
                    if (const SwitchId next = topology.far_switch({at, port}).id)
                        if (const ChannelId onward = turns.channel_at(next, tables[next][lid]))
                            expected.emplace(turns.channel_at(at, port), onward);
                }
            EXPECT_EQ(loads[at], counts);
        }
        for (const ChannelId from : NumberRange<ChannelId>(0, turns.graph().channel_count()))
            turns.graph().for_each_after(from, [&](ChannelId to) { found.emplace(from, to); });
        EXPECT_EQ(found, expected);
    }
}

}  // namespace
}  // namespace weft::test
