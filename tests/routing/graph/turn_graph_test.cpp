#include "routing/turn_graph.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace weft {
namespace {

// A full mesh of switches, whose turns are also kept in a plain set.
class TurnGraphTest : public testing::Test {
protected:
    static constexpr unsigned switch_count = 7;
    using Turn = std::pair<ChannelId, ChannelId>;

    static ChannelId channel(unsigned from, unsigned to) { return ChannelId{(from * switch_count) + to}; }

    TurnGraphTest() {
        std::vector<std::uint32_t> firsts{0};
        std::vector<ChannelId> reverses;
        for (unsigned from = 0; from < switch_count; ++from) {
            for (unsigned to = 0; to < switch_count; ++to)
                reverses.push_back(from == to ? ChannelId{} : channel(to, from));
            firsts.push_back(reverses.size());
        }
        graph = TurnGraph(firsts, reverses);
    }

    Turn random_turn() {
        const unsigned at = random() % switch_count;
        const auto other = [&] { return (at + 1 + (random() % (switch_count - 1))) % switch_count; };
        return {channel(other(), at), channel(at, other())};
    }

    [[nodiscard]] bool leads_to(ChannelId from, ChannelId to) const {
        std::set<ChannelId> seen{from};
        for (std::vector<ChannelId> open{from}; !open.empty();) {
            const ChannelId at = open.back();
            open.pop_back();
            for (auto turn = turns.lower_bound({at, ChannelId{0}}); turn != turns.end() && turn->first == at; ++turn)
                if (seen.insert(turn->second).second) open.push_back(turn->second);
        }
        return seen.contains(to);
    }

    void add_and_compare() {
        const auto [from, to] = random_turn();
        const bool safe = !leads_to(to, from);
        ASSERT_EQ(graph.try_add(from, to), safe);
        if (safe) turns.emplace(from, to);
    }

    void cut_cable(ChannelId one) {
        const ChannelId other = channel(one.value() % switch_count, one.value() / switch_count);
        graph.isolate(one);
        std::erase_if(turns, [&](Turn turn) {
            return turn.first == one || turn.first == other || turn.second == one || turn.second == other;
        });
    }

    TurnGraph graph;
    std::set<Turn> turns;
    std::mt19937 random{1};
};

TEST_F(TurnGraphTest, RefusesExactlyTheTurnsThatCloseACycle) {
    for (int step = 0; step < 4000 && !HasFailure(); ++step) {
        add_and_compare();
        if (step % 16 == 0) cut_cable(random_turn().first);
        if (step % 8 == 0) {
            const std::set<Turn> before = turns;
            const std::size_t mark = graph.begin_trial();
            for (int tried = 0; tried < 6; ++tried) add_and_compare();
            graph.undo_trial(mark);
            turns = before;
        }
        for (const auto& [from, to] : turns) ASSERT_TRUE(graph.has(from, to) && graph.follows_order(from, to));
    }
}

TEST_F(TurnGraphTest, FindsACycleAmongTurnsLoadedInBulk) {
    graph.add_unchecked(channel(0, 1), channel(1, 2));
    graph.add_unchecked(channel(1, 2), channel(2, 0));
    EXPECT_TRUE(graph.sort());
    EXPECT_FALSE(graph.try_add(channel(2, 0), channel(0, 1)));
    graph.add_unchecked(channel(2, 0), channel(0, 1));
    EXPECT_FALSE(graph.sort());
    graph.isolate(channel(2, 1));
    EXPECT_TRUE(graph.sort());
}

TEST_F(TurnGraphTest, AddsAllTurnsOrNone) {
    const std::vector<TurnGraph::Turn> turns_of_path{{channel(0, 1), channel(1, 2)}, {channel(1, 2), channel(2, 0)}};
    ASSERT_TRUE(graph.try_add(channel(2, 0), channel(0, 1)));
    EXPECT_FALSE(graph.try_add_all(turns_of_path));
    EXPECT_FALSE(graph.has(channel(0, 1), channel(1, 2)));
    EXPECT_TRUE(graph.try_add(channel(1, 2), channel(2, 0)));
}

}  // namespace
}  // namespace weft
