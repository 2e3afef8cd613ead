#include "routing/backbones.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <optional>

namespace weft {
namespace {

// How many roots are tried before a fabric is held to have no safe backbone.
constexpr std::size_t root_attempts = 8;

bool forwards_multicast(const SwitchGraph& graph, SwitchId id) { return graph.topology()[id].multicast_capacity != 0; }

// Grows one tree breadth first, always by the best kind of cable on offer. That gathers the turns which no unicast
// route takes near the root, where they cannot combine into a loop.
class Grower {
public:
    Grower(const SwitchGraph& graph, FabricTurns& turns, const SpanningTree& former)
        : graph_(graph),
          turns_(turns),
          former_(former),
          tree_(graph.switch_slots(), no_port),
          joined_(graph.switch_slots()),
          branches_(graph.switch_slots()) {}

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
        const auto in_turns = [&](ChannelId id) { return turns_.channel_at(graph_[id].from, graph_[id].port); };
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
        const std::size_t mark = turns.begin_trial();
        if (!all_turns(branch, [&](ChannelId from, ChannelId to) { return turns.try_add(from, to); })) {
            turns.undo_trial(mark);
            return false;
        }
        turns.keep_trial();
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
    Indexed<SwitchId, bool> joined_;
    Indexed<SwitchId, std::vector<ChannelId>> branches_;
    std::array<std::deque<ChannelId>, kinds> offers_;
};

// The wanted one, else the former root, else the best connected; later attempts step through the piece.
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
    const std::size_t mark = turns.graph().begin_trial();
    Grower grower(graph, turns, former);
    for (const std::vector<SwitchId>& piece : pieces) {
        if (grower.grow(choose_root(graph, piece, former, root, attempt), piece.size())) continue;
        turns.graph().undo_trial(mark);
        return std::nullopt;
    }
    turns.graph().keep_trial();
    return std::move(grower).tree();
}

// The first that is safe, or else a new one from any root that allows it.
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
    // Groups are bound to backbones by index, so a repair keeps their number.
    for (const std::size_t index : cut) backbones[index] = mended[index].value_or(*spare);
    return true;
}

}  // namespace weft
