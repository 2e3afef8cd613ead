#include "routing/general/layers.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

namespace weft {
namespace {

using Turn = TurnGraph::Turn;

// In a tree, a root with hosts keeps every turn from down to up at that one leaf, where it closes no loop.
SwitchId centre_of(const SwitchGraph& graph, std::span<const SwitchId> piece) {
    Indexed<SwitchId, std::size_t> farthest(graph.switch_slots()), total(graph.switch_slots());
    const std::size_t stride = (piece.size() / 64) + 1;
    for (std::size_t index = 0; index < piece.size(); index += stride) {
        const SwitchGraph::Distances hops = graph.distances(piece[index]);
        for (const SwitchId id : piece) {
            farthest[id] = std::max<std::size_t>(farthest[id], hops[id]);
            total[id] += hops[id];
        }
    }
    return std::ranges::min(piece, {}, [&](SwitchId id) {
        return std::tuple(graph.topology()[id].multicast_capacity == 0, graph.host_count(id) == 0, farthest[id],
                          -static_cast<int>(graph.channels(id).size()), total[id]);
    });
}

class LaneAssignment {
public:
    LaneAssignment(const SwitchGraph& graph, const ForwardingTables& tables, Layers& layers)
        : graph_(graph), tables_(tables), layers_(layers), pair_counts_(layers.turns.size()) {
        layers.levels.assign(graph.switch_slots(), Indexed<SwitchId, Sl>(graph.switch_slots()));
        for (const SwitchId a : graph.switches()) {
            const SwitchGraph::Distances hops = graph.distances(a);
            for (const SwitchId b : graph.switches()) {
                if (b == a) break;
                if (hops[b] == SwitchGraph::unreachable) continue;
                if (hops[b] >= pairs_by_distance_.size()) pairs_by_distance_.resize(hops[b] + 1);
                pairs_by_distance_[hops[b]].emplace_back(a, b);
            }
        }
        // Long routes are the hardest to fit.
        std::ranges::reverse(pairs_by_distance_);
    }

    bool place_all(Leftovers leftovers, const Stage& stage) {
        const std::size_t total = graph_.switches().size() * graph_.switches().size() / 2;
        std::size_t placed = 0;
        bool all_fit = true;
        for (const auto& pairs : pairs_by_distance_)
            for (const Pair& pair : pairs) {
                stage.reached(placed++, total);
                std::optional<std::size_t> lane = best_fit(turns_between(pair));
                if (!lane && leftovers == Leftovers::give_up) return false;
                all_fit = all_fit && lane;
                if (!lane) lane = most_welcoming(turns_);
                set_lane(pair, *lane);
            }
        while (pair_counts_.size() > 1 && pair_counts_.back() == 0) pair_counts_.pop_back();
        layers_.turns.resize(pair_counts_.size());
        return all_fit;
    }

    void even_out() {
        const std::size_t fair = (std::reduce(pair_counts_.begin(), pair_counts_.end()) / pair_counts_.size()) + 1;
        // Short routes fit anywhere, so they move first.
        std::ranges::reverse(pairs_by_distance_);
        for (const auto& pairs : pairs_by_distance_)
            for (const Pair& pair : pairs) {
                const unsigned old_lane = layers_.lane(pair.first, pair.second);
                if (pair_counts_[old_lane] <= fair) continue;
                const std::span<const Turn> turns = turns_between(pair);
                for (std::size_t lane = 0; lane < pair_counts_.size(); ++lane) {
                    if (pair_counts_[lane] >= fair || !layers_.turns[lane].try_add_all(turns)) continue;
                    --pair_counts_[old_lane];
                    set_lane(pair, lane);
                    break;
                }
            }
    }

private:
    using Pair = std::pair<SwitchId, SwitchId>;

    std::span<const Turn> turns_between(Pair pair) {
        turns_.clear();
        add_turns(pair.first, pair.second);
        add_turns(pair.second, pair.first);
        return turns_;
    }

    void add_turns(SwitchId from, SwitchId to) {
        for (const Destination& destination : graph_.destinations(to))
            for (const Lid lid : destination.lids()) {
                ChannelId last = graph_.channel_at(from, tables_[from][lid]);
                while (last && graph_[last].to != to) {
                    const ChannelId next = graph_.channel_at(graph_[last].to, tables_[graph_[last].to][lid]);
                    if (next) turns_.push_back({last, next});
                    last = next;
                }
            }
    }

    // Lanes that lack the fewest of the turns come first, which leaves the most room for later pairs.
    std::optional<std::size_t> best_fit(std::span<const Turn> turns) {
        std::vector<TurnGraph>& lanes = layers_.turns;
        by_lack_.clear();
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
            const auto lacking =
                std::ranges::count_if(turns, [&](Turn turn) { return !lanes[lane].has(turn.from, turn.to); });
            if (lacking == 0) return lane;
            by_lack_.emplace_back(lacking, lane);
        }
        std::ranges::sort(by_lack_);
        for (const auto& [lacking, lane] : by_lack_)
            if (lanes[lane].try_add_all(turns)) return lane;
        return std::nullopt;
    }

    [[nodiscard]] std::size_t most_welcoming(std::span<const Turn> turns) const {
        const auto best = std::ranges::max_element(layers_.turns, {}, [&](const TurnGraph& lane) {
            return std::ranges::count_if(turns, [&](Turn turn) { return lane.follows_order(turn.from, turn.to); });
        });
        return best - layers_.turns.begin();
    }

    void set_lane(Pair pair, std::size_t lane) {
        layers_.levels[pair.first][pair.second] = layers_.levels[pair.second][pair.first] = Sl{lane};
        ++pair_counts_[lane];
    }

    const SwitchGraph& graph_;
    const ForwardingTables& tables_;
    Layers& layers_;
    std::vector<std::vector<Pair>> pairs_by_distance_;
    std::vector<std::size_t> pair_counts_;  // by lane
    std::vector<Turn> turns_;
    std::vector<std::pair<std::size_t, std::size_t>> by_lack_;
};

}  // namespace

unsigned common_lanes(const SwitchGraph& graph) {
    const Topology& topology = graph.topology();
    unsigned lanes = 15;
    for (const SwitchId at : graph.switches())
        for (const Port& port : topology.node_of(at).ports)
            if (port.peer && !port.held_out) lanes = std::min<unsigned>(lanes, port.link.lanes);
    return std::max(lanes, 1U);
}

SpanningTree central_tree(const SwitchGraph& graph) {
    SpanningTree tree(graph.switch_slots(), no_port);
    Indexed<SwitchId, char> reached(graph.switch_slots());
    for (const std::vector<SwitchId>& piece : graph.pieces()) {
        // A switch that cannot multicast is given branches only when nothing else is left.
        std::deque<SwitchId> open{centre_of(graph, piece)}, last_resort;
        reached[open.front()] = 1;
        while (!open.empty() || !last_resort.empty()) {
            std::deque<SwitchId>& queue = open.empty() ? last_resort : open;
            const SwitchId parent = queue.front();
            queue.pop_front();
            for (const ChannelId channel : graph.channels(parent)) {
                const SwitchId child = graph[channel].to;
                if (std::exchange(reached[child], 1) != 0) continue;
                tree[child] = graph[graph[channel].reverse].port;
                (graph.topology()[child].multicast_capacity == 0 ? last_resort : open).push_back(child);
            }
        }
    }
    return tree;
}

bool is_branch(const SwitchGraph& graph, const SpanningTree& tree, ChannelId channel) {
    const Channel& way = graph[channel];
    return tree[way.from] == way.port || tree[way.to] == graph[way.reverse].port;
}

std::vector<Turn> tree_turns(const SwitchGraph& graph, const SpanningTree& tree) {
    std::vector<Turn> turns;
    for (const ChannelId from : graph.channels()) {
        if (!is_branch(graph, tree, from)) continue;
        for (const ChannelId to : graph.channels(graph[from].to))
            if (to != graph[from].reverse && is_branch(graph, tree, to)) turns.push_back({from, to});
    }
    return turns;
}

bool add_tree_turns(const SwitchGraph& graph, const SpanningTree& tree, TurnGraph& turns) {
    return turns.try_add_all(tree_turns(graph, tree));
}

Layers layers_around(const SwitchGraph& graph, SpanningTree backbone, unsigned count) {
    TurnGraph turns(graph);
    add_tree_turns(graph, backbone, turns);
    return {.turns = std::vector(count, turns), .backbone = std::move(backbone)};
}

bool assign_lanes(const SwitchGraph& graph, const ForwardingTables& tables, Layers& layers, const Stage& stage,
                  Leftovers leftovers) {
    LaneAssignment assignment(graph, tables, layers);
    if (!assignment.place_all(leftovers, stage)) return false;
    assignment.even_out();
    return true;
}

Routes layered_routes(ForwardingTables tables, Layers layers, Vl first_lane) {
    Lanes lanes{.first = first_lane.value(),
                .count = static_cast<std::uint8_t>(layers.turns.size()),
                .multicast_level = Sl{first_lane.value()}};
    if (lanes.count > 1) {
        lanes.levels = std::move(layers.levels);
        for (auto& row : lanes.levels)
            for (Sl& level : row) level = Sl{level.value() + first_lane.value()};
    }
    return {.tables = std::move(tables), .lanes = Shared(std::move(lanes)), .backbones = {std::move(layers.backbone)}};
}

}  // namespace weft
