#include "routing/engines/tree/levels.hpp"

#include <algorithm>
#include <bit>

namespace weft {
namespace {

using Heights = Indexed<SwitchId, int>;

// A fabric is no tree if more of its cables join two leaves, or fewer pairs of leaves meet at a switch above them.
constexpr double most_cables_between_leaves = 0.25;
constexpr double fewest_pairs_that_meet = 0.7;

class LeafSet {
public:
    explicit LeafSet(std::size_t leaves) : words_((leaves + 63) / 64) {}

    void add(std::size_t leaf) { words_[leaf / 64] |= std::uint64_t{1} << (leaf % 64); }
    void add(const LeafSet& other) { std::ranges::transform(words_, other.words_, words_.begin(), std::bit_or{}); }
    [[nodiscard]] bool has(std::size_t leaf) const { return (words_[leaf / 64] >> (leaf % 64) & 1U) != 0; }
    [[nodiscard]] std::size_t size() const { return shared_with(*this); }
    [[nodiscard]] std::size_t shared_with(const LeafSet& other) const {
        std::size_t count = 0;
        for (std::size_t word = 0; word < words_.size(); ++word)
            count += std::popcount(words_[word] & other.words_[word]);
        return count;
    }

private:
    std::vector<std::uint64_t> words_;
};
using LeafSets = Indexed<SwitchId, LeafSet>;
using Neighbours = SwitchGraph::Neighbours;

std::vector<SwitchId> lowest_first(const SwitchGraph& graph, const Heights& heights) {
    std::vector<SwitchId> order(graph.switches().begin(), graph.switches().end());
    std::ranges::stable_sort(order, {}, [&](SwitchId id) { return heights[id]; });
    return order;
}

// The leaves: switches with at least half as many hosts as a typical host's switch has. Two kinds are left out: a hub,
// which has more neighbours than the full switches around it (a spine may have hosts too), and a switch whose only
// neighbour is a leaf. Every connected piece gets at least one leaf.
std::vector<SwitchId> find_leaves(const SwitchGraph& graph, const Neighbours& neighbours, const HostCounts& hosts) {
    std::vector<SwitchId> leaves;
    for (const std::vector<SwitchId>& piece : graph.pieces()) {
        std::vector<unsigned> hosts_beside;
        for (const SwitchId id : piece) hosts_beside.insert(hosts_beside.end(), hosts[id], hosts[id]);
        if (hosts_beside.empty()) {
            leaves.push_back(*std::ranges::min_element(piece, {}, [&](SwitchId id) { return neighbours[id].size(); }));
            continue;
        }
        std::ranges::sort(hosts_beside);
        const auto is_full = [&](SwitchId id) { return 2 * hosts[id] >= hosts_beside[hosts_beside.size() / 2]; };
        const auto is_hub = [&](SwitchId id) {
            return std::ranges::count_if(neighbours[id], is_full) >= 2 &&
                   std::ranges::none_of(neighbours[id], [&](SwitchId other) {
                       return is_full(other) && neighbours[other].size() >= neighbours[id].size();
                   });
        };
        const auto is_leaf = [&](SwitchId id) { return is_full(id) && !is_hub(id); };
        const auto hangs_on_leaf = [&](SwitchId id) {
            return neighbours[id].size() == 1 && is_leaf(neighbours[id][0]) && neighbours[neighbours[id][0]].size() > 1;
        };
        std::ranges::copy_if(piece, std::back_inserter(leaves),
                             [&](SwitchId id) { return is_leaf(id) && !hangs_on_leaf(id); });
    }
    return leaves;
}

LeafSets leaves_below(const SwitchGraph& graph, const Neighbours& neighbours, const Heights& heights,
                      std::span<const SwitchId> leaves) {
    LeafSets below(graph.switch_slots(), LeafSet(leaves.size()));
    for (std::size_t index = 0; index < leaves.size(); ++index) below[leaves[index]].add(index);
    for (const SwitchId at : lowest_first(graph, heights))
        for (const SwitchId other : neighbours[at])
            if (heights[other] < heights[at]) below[at].add(below[other]);
    return below;
}

// Whether the switches under this one serve different leaves, so that traffic has a reason to climb to it.
bool joins_subtrees(SwitchId at, const Neighbours& neighbours, const Heights& heights, const LeafSets& below) {
    std::vector<SwitchId> lower;
    std::ranges::copy_if(neighbours[at], std::back_inserter(lower),
                         [&](SwitchId other) { return heights[other] < heights[at]; });
    if (lower.empty()) return false;
    const LeafSet& largest = below[*std::ranges::max_element(lower, {}, [&](SwitchId id) { return below[id].size(); })];
    return std::ranges::any_of(lower, [&](SwitchId id) { return below[id].shared_with(largest) == 0; });
}

// By its distance from the leaves, an empty leaf looks like a switch above the spines. So each switch that carries no
// traffic between leaves gets a negative height.
void hang_idle_switches(const SwitchGraph& graph, const Neighbours& neighbours, const LeafSets& below,
                        Heights& heights) {
    Indexed<SwitchId, bool> in_tree(graph.switch_slots());
    std::vector<SwitchId> members;
    const std::vector<SwitchId> order = lowest_first(graph, heights);
    for (auto at = order.rbegin(); at != order.rend(); ++at) {
        const auto leads_on = [&](SwitchId other) {
            return heights[other] > heights[*at]
                       ? in_tree[other]
                       : heights[other] == heights[*at] && below[other].shared_with(below[*at]) == 0;
        };
        in_tree[*at] = heights[*at] == 0 || std::ranges::any_of(neighbours[*at], leads_on) ||
                       joins_subtrees(*at, neighbours, heights, below);
        if (in_tree[*at]) members.push_back(*at);
    }
    const SwitchGraph::Distances distances = graph.distances(members);
    for (const SwitchId at : order)
        if (!in_tree[at]) heights[at] = -distances[at];
}

std::vector<SwitchId> find_pivots(const SwitchGraph& graph, const LeafSets& below, std::span<const SwitchId> leaves) {
    Indexed<SwitchId, std::size_t> above(graph.switch_slots());
    for (const SwitchId at : graph.switches())
        for (std::size_t index = 0; index < leaves.size(); ++index)
            above[leaves[index]] += below[at].has(index) ? 1 : 0;
    std::vector<SwitchId> pivots;
    for (const std::vector<SwitchId>& piece : graph.pieces())
        pivots.push_back(*std::ranges::max_element(piece, {}, [&](SwitchId id) { return above[id]; }));
    return pivots;
}

// The share of the pairs of leaves, within each connected piece, that have a switch above both, or two switches above
// them that are neighbours.
double share_that_meet(const SwitchGraph& graph, const Neighbours& neighbours, const Heights& heights,
                       const LeafSets& below, std::span<const SwitchId> leaves) {
    LeafSets reach = below;
    const std::vector<SwitchId> order = lowest_first(graph, heights);
    for (auto at = order.rbegin(); at != order.rend(); ++at)
        for (const SwitchId other : neighbours[*at])
            if (heights[other] >= heights[*at]) reach[*at].add((heights[other] > heights[*at] ? reach : below)[other]);

    std::size_t meeting = 0, pairs = 0;
    for (const SwitchId leaf : leaves) meeting += reach[leaf].size();
    for (const std::vector<SwitchId>& piece : graph.pieces()) {
        const std::size_t count = std::ranges::count_if(piece, [&](SwitchId id) { return heights[id] == 0; });
        pairs += count * count;
    }
    return pairs == 0 ? 1 : static_cast<double>(meeting) / pairs;
}

std::string find_objection(const SwitchGraph& graph, const Neighbours& neighbours, const Heights& heights,
                           const LeafSets& below, std::span<const SwitchId> leaves) {
    std::size_t flat = 0;
    for (const ChannelId channel : graph.channels())
        flat += heights[graph[channel].from] == 0 && heights[graph[channel].to] == 0 ? 1 : 0;
    if (flat > most_cables_between_leaves * graph.channel_count())
        return fmt::format("{}% of the cables between switches join two leaves", 100 * flat / graph.channel_count());
    const double meeting = share_that_meet(graph, neighbours, heights, below, leaves);
    if (meeting < fewest_pairs_that_meet)
        return fmt::format("only {:.0f}% of the pairs of leaves have a switch above both", 100 * meeting);
    return {};
}

int count_levels(const Heights& heights) { return heights.empty() ? 0 : std::ranges::max(heights) + 1; }

}  // namespace

TreeLevels find_levels(const SwitchGraph& graph, const HostCounts& hosts) {
    const Neighbours neighbours = graph.neighbours();
    const std::vector<SwitchId> leaves = find_leaves(graph, neighbours, hosts);
    const SwitchGraph::Distances distances = graph.distances(leaves);
    Heights heights(graph.switch_slots());
    for (const SwitchId at : graph.switches()) heights[at] = distances[at];
    hang_idle_switches(graph, neighbours, leaves_below(graph, neighbours, heights, leaves), heights);

    const LeafSets below = leaves_below(graph, neighbours, heights, leaves);
    return {heights, count_levels(heights), find_pivots(graph, below, leaves),
            find_objection(graph, neighbours, heights, below, leaves)};
}

TreeLevels levels_below(const SwitchGraph& graph, const HostCounts& hosts, std::vector<SwitchId> roots) {
    SwitchGraph::Distances distances = graph.distances(roots);
    for (const std::vector<SwitchId>& piece : graph.pieces())
        if (distances[piece.front()] == SwitchGraph::unreachable) roots.push_back(piece.front());
    distances = graph.distances(roots);

    int depth = 0;
    std::vector<SwitchId> leaves;
    for (const SwitchId at : graph.switches()) {
        if (hosts[at] == 0) continue;
        depth = std::max<int>(depth, distances[at]);
        leaves.push_back(at);
    }
    Heights heights(graph.switch_slots());
    for (const SwitchId at : graph.switches()) heights[at] = depth - distances[at];
    const LeafSets below = leaves_below(graph, graph.neighbours(), heights, leaves);
    return {heights, count_levels(heights), find_pivots(graph, below, leaves), {}};
}

std::vector<SwitchId> top_switches(const SwitchGraph& graph, const TreeLevels& levels) {
    std::vector<SwitchId> tops;
    std::ranges::copy_if(graph.switches(), std::back_inserter(tops),
                         [&](SwitchId id) { return levels.heights[id] == levels.count - 1; });
    return tops;
}

std::vector<SwitchId> tree_order(const SwitchGraph& graph, const TreeLevels& levels) {
    const Heights& heights = levels.heights;
    std::vector<SwitchId> order = lowest_first(graph, heights);
    Indexed<SwitchId, bool> inverted(graph.switch_slots());
    for (const SwitchId pivot : levels.pivots) inverted[pivot] = true;
    for (const SwitchId at : order)
        for (const ChannelId channel : graph.channels(at))
            if (inverted[at] && heights[graph[channel].to] > heights[at]) inverted[graph[channel].to] = true;

    // Within a level the nearer to the pivot is the higher, which leaves the fewest switches with no way up.
    const SwitchGraph::Distances distances = graph.distances(levels.pivots);
    std::ranges::stable_sort(order, {}, [&](SwitchId id) {
        return std::tuple(!inverted[id], inverted[id] ? heights[id] : -heights[id], distances[id]);
    });
    return order;
}

}  // namespace weft
