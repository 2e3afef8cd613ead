#include "routing/turn_graph.hpp"

#include <algorithm>
#include <cstdlib>

namespace weft {
namespace {

// Ranks lie far apart, so that a few channels can move between two others without the rest moving.
constexpr std::int64_t rank_spacing = std::int64_t{1} << 36;
constexpr std::int64_t rank_limit = std::int64_t{1} << 61;

}  // namespace

TurnGraph::TurnGraph(std::span<const std::uint32_t> first_channels, std::span<const ChannelId> reverses)
    : firsts_(reverses.size()),
      reverses_(reverses.begin(), reverses.end()),
      ranks_(reverses.size()),
      seen_(reverses.size()) {
    std::size_t widest = 0;
    for (std::size_t at = 0; at + 1 < first_channels.size(); ++at) {
        std::fill(firsts_.begin() + first_channels[at], firsts_.begin() + first_channels[at + 1], first_channels[at]);
        widest = std::max<std::size_t>(widest, first_channels[at + 1] - first_channels[at]);
    }
    onward_ = backward_ = refused_ = BitRows(reverses.size(), widest);
}

TurnGraph::TurnGraph(const SwitchGraph& graph) {
    std::vector<std::uint32_t> first_channels{0};
    std::vector<ChannelId> reverses;
    for (const SwitchId at : graph.topology().switches()) {
        for (const ChannelId channel : graph.channels(at)) reverses.push_back(graph[channel].reverse);
        first_channels.push_back(reverses.size());
    }
    *this = TurnGraph(first_channels, reverses);
}

void TurnGraph::add_unchecked(ChannelId from, ChannelId to) {
    onward_.set(from, slot(to));
    backward_.set(to, slot(reverses_[from]));
}

void TurnGraph::erase(ChannelId from, ChannelId to) {
    onward_.reset(from, slot(to));
    backward_.reset(to, slot(reverses_[from]));
}

void TurnGraph::forget_refusals(std::size_t keep) {
    for (; refusals_.size() > keep; refusals_.pop_back())
        refused_.reset(refusals_.back().from, slot(refusals_.back().to));
    for (std::size_t& lasting : trials_) lasting = std::min(lasting, keep);
}

bool TurnGraph::insert(ChannelId from, ChannelId to) {
    if (!follows_order(from, to) && !make_room(from, to)) {
        refused_.set(from, slot(to));
        refusals_.push_back({from, to});
        // If the open trials have added nothing yet, this refusal stays true when they are undone.
        if (tried_.empty()) std::ranges::fill(trials_, refusals_.size());
        return false;
    }
    add_unchecked(from, to);
    if (!trials_.empty()) tried_.push_back({from, to});
    return true;
}

bool TurnGraph::try_add_all(std::span<const Turn> turns) {
    if (std::ranges::any_of(turns, [&](Turn turn) { return is_refused(turn.from, turn.to); })) return false;
    return in_trial([&] { return std::ranges::all_of(turns, [&](Turn turn) { return try_add(turn.from, turn.to); }); });
}

std::size_t TurnGraph::begin_trial() {
    trials_.push_back(refusals_.size());
    return tried_.size();
}

void TurnGraph::keep_trial() {
    trials_.pop_back();
    if (trials_.empty()) tried_.clear();
}

void TurnGraph::undo_trial(std::size_t mark) {
    if (tried_.size() > mark) forget_refusals(trials_.back());
    for (; tried_.size() > mark; tried_.pop_back()) erase(tried_.back().from, tried_.back().to);
    trials_.pop_back();
}

// Changes ranks so that `from` is below `to`, or returns false if the turn would close a cycle. It searches onward from
// `to` and back from `from` in step, each only among the ranks between the two. If the searches meet, there is a cycle.
// Otherwise all that the first search to finish has found moves past the other end, so the cost is that of the smaller
// side.
bool TurnGraph::make_room(ChannelId from, ChannelId to) {
    if (from == to) return false;
    const std::int64_t high = ranks_[from], low = ranks_[to];
    const std::uint64_t seen_ahead = ++searches_, seen_behind = ++searches_;
    ahead_.found.assign(1, to);
    behind_.found.assign(1, from);
    ahead_.scanned = behind_.scanned = 0;
    ahead_.nearest_outside = 2 * rank_limit;
    behind_.nearest_outside = -2 * rank_limit;
    seen_[to] = seen_ahead;
    seen_[from] = seen_behind;

    bool met = false;
    const auto reach = [&](Search& search, ChannelId channel, std::uint64_t own, std::uint64_t other) {
        if (seen_[channel] == own) return;
        met = met || seen_[channel] == other;
        seen_[channel] = own;
        search.found.push_back(channel);
    };
    while (!met && ahead_.scanned < ahead_.found.size() && behind_.scanned < behind_.found.size()) {
        if (ahead_.found.size() <= behind_.found.size()) {
            for_each_after(ahead_.found[ahead_.scanned++], [&](ChannelId next) {
                if (ranks_[next] > high)
                    ahead_.nearest_outside = std::min(ahead_.nearest_outside, ranks_[next]);
                else
                    reach(ahead_, next, seen_ahead, seen_behind);
            });
        } else {
            for_each_before(behind_.found[behind_.scanned++], [&](ChannelId previous) {
                if (ranks_[previous] < low)
                    behind_.nearest_outside = std::max(behind_.nearest_outside, ranks_[previous]);
                else
                    reach(behind_, previous, seen_behind, seen_ahead);
            });
        }
    }
    if (met) return false;
    if (ahead_.scanned == ahead_.found.size() ? move_past(ahead_, high, 1) : move_past(behind_, low, -1)) return true;
    spread_ranks();
    return follows_order(from, to) || make_room(from, to);
}

// Gives what a search found new ranks just beyond `limit`, in the same order. False if the gap there is too small.
bool TurnGraph::move_past(Search& search, std::int64_t limit, int direction) {
    const auto places = static_cast<std::int64_t>(search.found.size()) + 1;
    const std::int64_t step = std::min(rank_spacing, std::abs(search.nearest_outside - limit) / places);
    if (step == 0 || std::abs(limit) > rank_limit) return false;
    std::ranges::sort(search.found, {},
                      [&](ChannelId channel) { return std::pair(ranks_[channel] * direction, channel); });
    for (const ChannelId channel : search.found) ranks_[channel] = limit += step * direction;
    return true;
}

// Restores the even spacing of the ranks, keeping their order.
void TurnGraph::spread_ranks() {
    std::vector<ChannelId> order;
    for (const ChannelId channel : ranks_.ids()) order.push_back(channel);
    std::ranges::sort(order, {}, [&](ChannelId channel) { return std::pair(ranks_[channel], channel); });
    for (std::size_t place = 0; place < order.size(); ++place)
        ranks_[order[place]] = static_cast<std::int64_t>(place) * rank_spacing;
}

bool TurnGraph::sort() {
    forget_refusals(0);
    Indexed<ChannelId, std::uint32_t> waiting(channel_count());
    std::vector<ChannelId> order;
    order.reserve(channel_count());
    for (const ChannelId channel : ranks_.ids()) {
        backward_.for_each(channel, [&](unsigned) { ++waiting[channel]; });
        if (waiting[channel] == 0) order.push_back(channel);
    }
    for (std::size_t place = 0; place < order.size(); ++place) {
        ranks_[order[place]] = static_cast<std::int64_t>(place) * rank_spacing;
        for_each_after(order[place], [&](ChannelId next) {
            if (--waiting[next] == 0) order.push_back(next);
        });
    }
    return order.size() == channel_count();
}

void TurnGraph::isolate(ChannelId channel) {
    if (!reverses_[channel]) return;
    for (const ChannelId direction : {channel, reverses_[channel]}) {
        for_each_after(direction, [&](ChannelId next) { erase(direction, next); });
        for_each_before(direction, [&](ChannelId previous) { erase(previous, direction); });
    }
    forget_refusals(0);
}

void TurnGraph::connect(ChannelId a, ChannelId b) {
    for (const ChannelId end : {a, b}) {
        isolate(end);
        if (reverses_[end]) reverses_[reverses_[end]] = {};
    }
    reverses_[a] = b;
    reverses_[b] = a;
}

}  // namespace weft
