#include "routing/general/sink_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <ranges>

#include "routing/bits.hpp"

namespace weft {
namespace {

constexpr float endless = std::numeric_limits<float>::infinity();

}  // namespace

SinkTree::SinkTree(const SwitchGraph& graph, Layers* layers)
    : graph_(graph),
      layers_(layers != nullptr && !layers->turns.empty() ? layers : nullptr),
      exits_(graph.switch_slots()),
      lanes_(graph.switch_slots()),
      failed_in_(graph.channel_count()) {}

void SinkTree::read(SwitchId target, const ForwardingTables& tables, Lid lid) {
    target_ = target;
    for (const SwitchId at : graph_.switches()) exits_[at] = graph_.channel_at(at, tables[at][lid]);
    exits_[target] = {};
    sort();
}

void SinkTree::write(ForwardingTables& tables, Lid lid) const {
    for (const SwitchId at : order()) tables[at].set(lid, graph_[exits_[at]].port);
}

void SinkTree::follow(SwitchId target, const SpanningTree& tree) {
    target_ = target;
    for (const SwitchId at : graph_.switches()) exits_[at] = graph_.channel_at(at, tree[at]);
    // Between the target and the root, the way is down.
    for (ChannelId up = std::exchange(exits_[target], {}); up;)
        up = std::exchange(exits_[graph_[up].to], graph_[up].reverse);
    sort();
    // Other pieces have roots of their own.
    for (const SwitchId at : graph_.switches())
        if (lanes_[at] == 0) exits_[at] = {};
}

void SinkTree::sort() {
    constexpr std::uint16_t stray = 1U << 15;
    std::ranges::fill(lanes_, 0);
    order_.assign(1, target_);
    lanes_[target_] = 1;
    for (const SwitchId start : graph_.switches()) {
        const std::size_t first = order_.size();
        SwitchId at = start;
        for (; lanes_[at] == 0 && exits_[at]; at = graph_[exits_[at]].to) {
            lanes_[at] = stray;
            order_.push_back(at);
        }
        std::reverse(order_.begin() + static_cast<std::ptrdiff_t>(first), order_.end());
        if (lanes_[at] == 0 || lanes_[at] == stray) order_.resize(first);
        for (const SwitchId reached : std::span(order_).subspan(first)) lanes_[reached] = own_lane(reached);
    }
    std::ranges::replace(lanes_, stray, 0);
    for (const SwitchId at : order() | std::views::reverse) lanes_[graph_[exits_[at]].to] |= lanes_[at];
}

bool SinkTree::passes(SwitchId from, SwitchId through) const {
    while (from != through && from != target_) from = graph_[exits_[from]].to;
    return from == through;
}

// Up to where the route is on that lane already.
bool SinkTree::add_onward_turns(ChannelId channel, unsigned lane) {
    for (SwitchId at = graph_[channel].to; at != target_; at = graph_[channel].to) {
        if (!layers_->turns[lane].try_add(channel, exits_[at])) return false;
        if ((lanes_[at] >> lane & 1U) != 0) break;
        channel = exits_[at];
    }
    return true;
}

void SinkTree::set_exit(ChannelId channel, unsigned lanes) {
    exits_[graph_[channel].from] = channel;
    lanes_[graph_[channel].from] |= lanes;
    for (SwitchId at = graph_[channel].to; at != target_ && (lanes & ~lanes_[at]) != 0; at = graph_[exits_[at]].to)
        lanes_[at] |= lanes;
}

// For a switch that nothing sends to yet.
bool SinkTree::attach(ChannelId channel) {
    const unsigned own = own_lane(graph_[channel].from);
    if (layers_ != nullptr) {
        const unsigned lane = std::countr_zero(own);
        TurnGraph& turns = layers_->turns[lane];
        const std::size_t mark = turns.begin_trial();
        if (!add_onward_turns(channel, lane)) {
            turns.undo_trial(mark);
            return false;
        }
        turns.keep_trial();
    }
    set_exit(channel, own);
    return true;
}

bool SinkTree::redirect(ChannelId channel) {
    const SwitchId at = graph_[channel].from;
    const unsigned lanes = lanes_[at];
    bool fits = true;
    if (layers_ != nullptr) {
        std::array<std::size_t, 16> marks{};
        for_each_bit(lanes, [&](unsigned lane) {
            marks[lane] = layers_->turns[lane].begin_trial();
            fits = fits && add_onward_turns(channel, lane);
        });
        for (const ChannelId back : graph_.channels(at))
            if (const SwitchId child = graph_[back].to; exits_[child] == graph_[back].reverse)
                for_each_bit(lanes_[child], [&](unsigned lane) {
                    fits = fits && layers_->turns[lane].try_add(exits_[child], channel);
                });
        for_each_bit(lanes, [&](unsigned lane) {
            if (fits)
                layers_->turns[lane].keep_trial();
            else
                layers_->turns[lane].undo_trial(marks[lane]);
        });
    }
    if (fits) set_exit(channel, lanes);
    return fits;
}

bool SinkTree::is_refused(ChannelId channel) const {
    const Channel& hop = graph_[channel];
    return layers_ != nullptr && hop.to != target_ &&
           layers_->turns[layers_->lane(hop.from, target_)].is_refused(channel, exits_[hop.to]);
}

void SinkTree::offer(ChannelId channel, float cost) {
    const SwitchId at = graph_[channel].from;
    if (failed_in_[channel] == attempt_ || is_refused(channel)) return;
    costs_[at] = cost;
    offers_[at] = channel;
    heap_.emplace_back(-cost, channel);
    std::ranges::push_heap(heap_);
}

void SinkTree::offer_around(SwitchId at, const Tolls& tolls) {
    for (const ChannelId back : graph_.channels(at)) {
        const Channel& hop = graph_[back];
        if (has_route(hop.to)) continue;
        if (const float cost = costs_[at] + tolls(hop.reverse, exits_[at]); cost < costs_[hop.to])
            offer(hop.reverse, cost);
    }
}

void SinkTree::offer_again(SwitchId at, const Tolls& tolls) {
    costs_[at] = endless;
    offers_[at] = {};
    for (const ChannelId channel : graph_.channels(at)) {
        const SwitchId next = graph_[channel].to;
        if (has_route(next) && costs_[next] + tolls(channel, after(channel)) < costs_[at])
            offer(channel, costs_[next] + tolls(channel, after(channel)));
    }
}

void SinkTree::settle(ChannelId channel, const Tolls& tolls) {
    const SwitchId at = graph_[channel].from;
    costs_[at] = costs_[graph_[channel].to] + tolls(channel, after(channel));
    order_.push_back(at);
    offer_around(at, tolls);
}

// Asks a neighbour to take another way out, after which the turn may be allowed.
bool SinkTree::rescue(SwitchId stranded, const Tolls& tolls) {
    std::vector<std::tuple<float, ChannelId, ChannelId>> ways;
    for (const ChannelId first : graph_.channels(stranded)) {
        const SwitchId neighbour = graph_[first].to;
        if (!exits_[neighbour] || pinned_[neighbour] != 0) continue;
        for (const ChannelId second : graph_.channels(neighbour))
            if (const SwitchId next = graph_[second].to; has_route(next) && !passes(next, neighbour))
                ways.emplace_back(tolls(first, second) + tolls(second, exits_[next]) + costs_[next], first, second);
    }
    std::ranges::sort(ways);
    TurnGraph& turns = layers_->turns[layers_->lane(stranded, target_)];
    for (const auto& [cost, first, second] : ways) {
        const SwitchId neighbour = graph_[second].from;
        if (passes(graph_[second].to, neighbour) || !turns.try_add(first, second) || !redirect(second)) continue;
        costs_[neighbour] = cost - tolls(first, second);
        if (!attach(first)) continue;
        settle(first, tolls);
        return true;
    }
    return false;
}

// Dijkstra's search, after the pinned switches have taken their escapes.
bool SinkTree::grow(const Tolls& tolls) {
    ++attempt_;
    std::ranges::fill(exits_, ChannelId{});
    std::ranges::fill(lanes_, 0);
    costs_.assign(exits_.size(), endless);
    offers_.assign(exits_.size(), {});
    order_.assign(1, target_);
    costs_[target_] = 0;
    offer_around(target_, tolls);
    for (const SwitchId at : escape_order_)
        if (pinned_[at] != 0) {
            set_exit(escapes_[at], own_lane(at));
            settle(escapes_[at], tolls);
        }
    for (const ChannelId channel : kept_)
        if (!exits_[graph_[channel].from] && has_route(graph_[channel].to) && attach(channel)) settle(channel, tolls);
    do {
        while (!heap_.empty()) {
            std::ranges::pop_heap(heap_);
            const ChannelId channel = heap_.back().second;
            heap_.pop_back();
            const SwitchId at = graph_[channel].from;
            if (exits_[at] || offers_[at] != channel) continue;
            if (attach(channel)) {
                settle(channel, tolls);
            } else {
                failed_in_[channel] = attempt_;
                offer_again(at, tolls);
            }
        }
        if (order_.size() > escape_order_.size()) return true;
    } while (std::ranges::any_of(escape_order_, [&](SwitchId at) { return !exits_[at] && rescue(at, tolls); }));
    return false;
}

bool SinkTree::grow_or_escape(const Tolls& tolls, bool may_escape) {
    escapes_ = exits_;
    escape_order_.assign(order().begin(), order().end());
    pinned_.assign(exits_.size(), 0);
    while (!grow(tolls)) {
        if (!may_escape) return false;
        for (const SwitchId stranded : escape_order_)
            if (!exits_[stranded])
                for (SwitchId at = stranded; at != target_ && pinned_[at] == 0; at = graph_[escapes_[at]].to)
                    pinned_[at] = 1;
    }
    sort();
    return true;
}

void SinkTree::regrow(const Tolls& tolls) {
    kept_.clear();
    grow_or_escape(tolls, true);
}

std::vector<ChannelId> SinkTree::take_exits() {
    std::vector<ChannelId> taken;
    for (const SwitchId at : order()) taken.push_back(exits_[at]);
    std::ranges::fill(exits_, ChannelId{});
    std::ranges::fill(lanes_, 0);
    return taken;
}

void SinkTree::claim_turns() {
    for (const ChannelId channel : take_exits())
        if (has_route(graph_[channel].to)) attach(channel);
    sort();
}

bool SinkTree::fill_gaps(const Tolls& tolls, bool may_escape) {
    kept_ = take_exits();
    follow(target_, layers_->backbone);
    return grow_or_escape(tolls, may_escape);
}

}  // namespace weft
