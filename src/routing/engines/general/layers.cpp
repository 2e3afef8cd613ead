#include "routing/engines/general/layers.hpp"

#include <algorithm>
#include <numeric>

#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

using Turn = TurnGraph::Turn;

class PairAssigner {
public:
    PairAssigner(const SwitchGraph& graph, const Lfts& tables, Layers& layers)
        : graph_(graph), tables_(tables), layers_(layers), pair_counts_(layers.turns.size()) {
        layers.pair_vls.assign(graph.switch_slots(), Indexed<SwitchId, Sl>(graph.switch_slots()));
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

    bool place_all(UnfitPairs unfit_pairs, const Stage& stage) {
        const std::size_t total = graph_.switches().size() * graph_.switches().size() / 2;
        std::size_t placed = 0;
        bool all_fit = true;
        for (const auto& pairs : pairs_by_distance_)
            for (const Pair& pair : pairs) {
                stage.reached(placed++, total);
                std::optional<std::size_t> vl = best_fit(turns_between(pair));
                if (!vl && unfit_pairs == UnfitPairs::give_up) return false;
                all_fit = all_fit && vl;
                if (!vl) vl = vl_with_fewest_conflicts(turns_);
                set_vl(pair, *vl);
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
                const unsigned old_vl = layers_.vl(pair.first, pair.second);
                if (pair_counts_[old_vl] <= fair) continue;
                const std::span<const Turn> turns = turns_between(pair);
                for (std::size_t vl = 0; vl < pair_counts_.size(); ++vl) {
                    if (pair_counts_[vl] >= fair || !layers_.turns[vl].try_add_all(turns)) continue;
                    --pair_counts_[old_vl];
                    set_vl(pair, vl);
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

    // Adds the turns to a VL that can take them. VLs that already have most of them are tried first, which leaves the
    // most room for later pairs.
    std::optional<std::size_t> best_fit(std::span<const Turn> turns) {
        std::vector<TurnGraph>& vls = layers_.turns;
        by_missing_turns_.clear();
        for (std::size_t vl = 0; vl < vls.size(); ++vl) {
            const auto lacking =
                std::ranges::count_if(turns, [&](Turn turn) { return !vls[vl].has(turn.from, turn.to); });
            if (lacking == 0) return vl;
            by_missing_turns_.emplace_back(lacking, vl);
        }
        std::ranges::sort(by_missing_turns_);
        for (const auto& [lacking, vl] : by_missing_turns_)
            if (vls[vl].try_add_all(turns)) return vl;
        return std::nullopt;
    }

    [[nodiscard]] std::size_t vl_with_fewest_conflicts(std::span<const Turn> turns) const {
        const auto best = std::ranges::max_element(layers_.turns, {}, [&](const TurnGraph& vl) {
            return std::ranges::count_if(turns, [&](Turn turn) { return vl.follows_order(turn.from, turn.to); });
        });
        return best - layers_.turns.begin();
    }

    void set_vl(Pair pair, std::size_t vl) {
        layers_.pair_vls[pair.first][pair.second] = layers_.pair_vls[pair.second][pair.first] = Sl{vl};
        ++pair_counts_[vl];
    }

    const SwitchGraph& graph_;
    const Lfts& tables_;
    Layers& layers_;
    std::vector<std::vector<Pair>> pairs_by_distance_;
    std::vector<std::size_t> pair_counts_;  // by VL
    std::vector<Turn> turns_;
    std::vector<std::pair<std::size_t, std::size_t>> by_missing_turns_;
};

}  // namespace

unsigned common_vls(const SwitchGraph& graph) {
    const Topology& topology = graph.topology();
    unsigned vls = 15;
    for (const SwitchId at : graph.switches())
        for (const Port& port : topology.node_of(at).ports)
            if (port.peer && !port.held_out) vls = std::min<unsigned>(vls, port.link.vls);
    return std::max(vls, 1U);
}

Layers layers_around(const SwitchGraph& graph, SpanningTree backbone, unsigned count) {
    TurnGraph turns(graph);
    add_tree_turns(graph, backbone, turns);
    return {.turns = std::vector(count, turns), .backbone = std::move(backbone)};
}

bool assign_vls(const SwitchGraph& graph, const Lfts& tables, Layers& layers, const Stage& stage,
                UnfitPairs unfit_pairs) {
    PairAssigner assignment(graph, tables, layers);
    if (!assignment.place_all(unfit_pairs, stage)) return false;
    assignment.even_out();
    return true;
}

Routes layered_routes(Lfts tables, Layers layers, Vl first_vl) {
    VlAssignment vls{.first = first_vl.value(),
                     .count = static_cast<std::uint8_t>(layers.turns.size()),
                     .multicast_sl = Sl{first_vl.value()}};
    if (vls.count > 1) {
        vls.sls = std::move(layers.pair_vls);
        for (auto& row : vls.sls)
            for (Sl& sl : row) sl = Sl{sl.value() + first_vl.value()};
    }
    return {.tables = std::move(tables), .vls = Shared(std::move(vls)), .backbones = {std::move(layers.backbone)}};
}

}  // namespace weft
