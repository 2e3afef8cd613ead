#include "routing/multicast/backbones.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <optional>

namespace weft {
namespace {

// How many roots are tried before giving up on a safe backbone.
constexpr std::size_t root_attempts = 8;

bool forwards_multicast(const SwitchGraph& graph, SwitchId id) { return graph.topology()[id].mft_capacity != 0; }

// Grows one tree breadth first. It always takes the best Kind of cable that leads to a new switch, so it adds turns
// that no unicast route takes only when it must. Those then gather near the root, where they cannot combine into a
// loop.
class BackboneGrower {
public:
    BackboneGrower(const SwitchGraph& graph, FabricTurns& turns, const SpanningTree& former)
        : graph_(graph), turns_(turns), former_(former), tree_(graph.switch_slots(), no_port) {}

    // False unless the tree reaches all `size` switches of the root's piece.
    bool grow(SwitchId root, std::size_t size) {
        std::size_t joined = 1;
        join(root);
        while (joined < size) {
            const auto queue = std::ranges::find_if(offers_, [](const auto& offers) { return !offers.empty(); });
            if (queue == offers_.end()) return false;
            const ChannelId channel = queue->front();
            queue->pop_front();
            if (joined_[graph_[channel].to]) continue;
            if (queue == offers_.begin() + known_turns && !is_known(channel))
                offers_[new_turns].push_back(channel);
            else if (try_link(channel))
                ++joined;
        }
        for (auto& offers : offers_) offers.clear();
        return true;
    }

    SpanningTree tree() && { return std::move(tree_); }

private:
    // Best first: a cable of the tree as it was; one that needs no new turn; one that does; one from a switch that has
    // no MFT.
    enum Kind : std::uint8_t { former_cable, known_turns, new_turns, without_multicast, kinds };

    [[nodiscard]] bool was_toward_parent(const Channel& channel) const {
        return former_.has(channel.from) && former_[channel.from] == channel.port;
    }

    void join(SwitchId at) {
        joined_[at] = true;
        const bool forwards = forwards_multicast(graph_, at);
        for (const ChannelId id : graph_.channels(at)) {
            const Channel& channel = graph_[id];
            if (joined_[channel.to]) continue;
            const bool former = was_toward_parent(channel) || was_toward_parent(graph_[channel.reverse]);
            const Kind kind = former ? former_cable : known_turns;
            offers_[forwards ? kind : without_multicast].push_back(id);
        }
    }

    // Whether `test` holds for each turn between a new branch and the others of its switch.
    bool all_turns(ChannelId branch, auto test) const {
        const auto in_turns = [&](ChannelId id) { return turns_.channel_of(graph_[id]); };
        return std::ranges::all_of(branches_[graph_[branch].from], [&](ChannelId other) {
            return test(in_turns(graph_[other].reverse), in_turns(branch)) &&
                   test(in_turns(graph_[branch].reverse), in_turns(other));
        });
    }

    [[nodiscard]] bool is_known(ChannelId branch) const {
        return all_turns(branch, [&](ChannelId from, ChannelId to) { return turns_.graph().has(from, to); });
    }

    bool try_link(ChannelId branch) {
        TurnGraph& turns = turns_.graph();
        const auto add = [&](ChannelId from, ChannelId to) { return turns.try_add(from, to); };
        if (!turns.in_trial([&] { return all_turns(branch, add); })) return false;
        const Channel& channel = graph_[branch];
        branches_[channel.from].push_back(branch);
        branches_[channel.to].push_back(channel.reverse);
        tree_[channel.to] = graph_[channel.reverse].port;
        join(channel.to);
        return true;
    }

    const SwitchGraph& graph_;
    FabricTurns& turns_;
    const SpanningTree& former_;
    SpanningTree tree_;
    PerSwitch<bool> joined_{graph_};
    PerSwitch<std::vector<ChannelId>> branches_{graph_};
    std::array<std::deque<ChannelId>, kinds> offers_;
};

// The first attempt takes a switch that can multicast: the wanted one, else the former root, else the one with the most
// cables. Later attempts take switches at even steps through the piece.
SwitchId choose_root(const SwitchGraph& graph, std::span<const SwitchId> piece, const SpanningTree& former,
                     SwitchId wanted, std::size_t attempt) {
    if (attempt > 0) return piece[(attempt - 1) * piece.size() / (root_attempts - 1)];
    return *std::ranges::max_element(piece, {}, [&](SwitchId id) {
        return std::tuple(forwards_multicast(graph, id), id == wanted, former.has(id) && former[id] == no_port,
                          graph.channels(id).size());
    });
}

std::optional<SpanningTree> mend_backbone(const SwitchGraph& graph, FabricTurns& turns,
                                          std::span<const std::vector<SwitchId>> pieces, const SpanningTree& former,
                                          SwitchId root, std::size_t attempt) {
    BackboneGrower grower(graph, turns, former);
    const auto grow = [&](const std::vector<SwitchId>& piece) {
        return grower.grow(choose_root(graph, piece, former, root, attempt), piece.size());
    };
    if (!turns.graph().in_trial([&] { return std::ranges::all_of(pieces, grow); })) return std::nullopt;
    return std::move(grower).tree();
}

// A stand-in for backbones that cannot be mended: the first that could be, or else a new one from any root that allows
// it.
std::optional<SpanningTree> find_spare(const SwitchGraph& graph, FabricTurns& turns,
                                       std::span<const std::vector<SwitchId>> pieces,
                                       std::span<const std::optional<SpanningTree>> mended) {
    for (const std::optional<SpanningTree>& tree : mended)
        if (tree) return tree;
    for (std::size_t attempt = 0; attempt < root_attempts; ++attempt)
        if (auto tree = mend_backbone(graph, turns, pieces, {}, {}, attempt)) return tree;
    return std::nullopt;
}

bool grow_backbones(const SwitchGraph& graph, FabricTurns& turns, std::vector<SpanningTree>& backbones,
                    std::span<const SwitchId> roots) {
    const auto pieces = graph.pieces();
    for (const SwitchId root : roots)
        if (auto tree = mend_backbone(graph, turns, pieces, {}, root, 0)) backbones.push_back(*std::move(tree));
    if (backbones.empty())
        if (auto spare = find_spare(graph, turns, pieces, {})) backbones.push_back(*std::move(spare));
    return !backbones.empty();
}

// The root for central_tree(). It prefers a switch with hosts: in a fat tree, that keeps every turn from down to up at
// one leaf, where such turns close no loop.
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
        return std::tuple(!forwards_multicast(graph, id), graph.host_count(id) == 0, farthest[id],
                          -static_cast<int>(graph.channels(id).size()), total[id]);
    });
}

}  // namespace

bool mend_backbones(const SwitchGraph& graph, FabricTurns& turns, std::vector<SpanningTree>& backbones,
                    std::span<const SwitchId> roots) {
    if (backbones.empty()) return grow_backbones(graph, turns, backbones, roots);
    std::vector<std::size_t> all(backbones.size());
    std::iota(all.begin(), all.end(), 0);
    return mend_cut_backbones(graph, turns, backbones, all);
}

bool mend_cut_backbones(const SwitchGraph& graph, FabricTurns& turns, std::vector<SpanningTree>& backbones,
                        std::span<const std::size_t> cut) {
    if (cut.empty()) return true;
    const auto pieces = graph.pieces();
    std::vector<std::optional<SpanningTree>> mended(backbones.begin(), backbones.end());
    for (const std::size_t index : cut) mended[index] = mend_backbone(graph, turns, pieces, backbones[index], {}, 0);
    const std::optional<SpanningTree> spare = find_spare(graph, turns, pieces, mended);
    if (!spare) return false;
    // A group finds its backbone by index, so the number of backbones must not change.
    for (const std::size_t index : cut) backbones[index] = mended[index].value_or(*spare);
    return true;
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
                (forwards_multicast(graph, child) ? open : last_resort).push_back(child);
            }
        }
    }
    return tree;
}

bool is_branch(const SwitchGraph& graph, const SpanningTree& tree, ChannelId channel) {
    const Channel& way = graph[channel];
    return tree[way.from] == way.port || tree[way.to] == graph[way.reverse].port;
}

std::vector<TurnGraph::Turn> tree_turns(const SwitchGraph& graph, const SpanningTree& tree) {
    std::vector<TurnGraph::Turn> turns;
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

}  // namespace weft
