#include "routing/engines/general/sink_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <ranges>

#include "routing/bits.hpp"

namespace weft {
namespace {

constexpr float infinite_cost = std::numeric_limits<float>::infinity();

}  // namespace

SinkTree::SinkTree(const SwitchGraph& graph, Layers* layers)
    : graph_(graph), layers_(layers != nullptr && !layers->turns.empty() ? layers : nullptr) {
    for (const ChannelId channel : graph.channels()) far_ends_[channel] = graph[channel].to;
    for (const SwitchId at : graph.switches())
        candidates_.resize(std::max(candidates_.size(), graph.channels(at).size()));
}

void SinkTree::read(SwitchId target, const Lfts& tables, Lid lid) {
    target_ = target;
    for (const SwitchId at : graph_.switches()) exits_[at] = graph_.channel_at(at, tables[at][lid]);
    exits_[target] = {};
    sort();
}

void SinkTree::write(Lfts& tables, Lid lid) const {
    for (const SwitchId at : order()) tables[at].set(lid, graph_[exits_[at]].port);
}

void SinkTree::write(const Indexed<SwitchId, std::span<PortNum>>& entries, Lid lid) const {
    for (const SwitchId at : order()) entries[at][lid.value()] = graph_[exits_[at]].port;
}

void SinkTree::sort() {
    constexpr std::uint16_t stray = 1U << 15;
    is_out_of_order_ = false;
    std::ranges::fill(vls_, 0);
    order_.assign(1, target_);
    vls_[target_] = 1;
    for (const SwitchId start : graph_.switches()) {
        const std::size_t first = order_.size();
        SwitchId at = start;
        for (; vls_[at] == 0 && exits_[at]; at = graph_[exits_[at]].to) {
            vls_[at] = stray;
            order_.push_back(at);
        }
        std::reverse(order_.begin() + static_cast<std::ptrdiff_t>(first), order_.end());
        if (vls_[at] == 0 || vls_[at] == stray) order_.resize(first);
        for (const SwitchId reached : std::span(order_).subspan(first)) vls_[reached] = own_vl(reached);
    }
    std::ranges::replace(vls_, stray, 0);
    for (const SwitchId at : order() | std::views::reverse) vls_[graph_[exits_[at]].to] |= vls_[at];
}

bool SinkTree::passes(SwitchId from, SwitchId through) const {
    while (from != through && from != target_) from = graph_[exits_[from]].to;
    return from == through;
}

// Adds the turns of the route that begins with `channel` to a VL, as far as the first switch that already forwards on
// that VL.
bool SinkTree::add_onward_turns(ChannelId channel, unsigned vl) {
    for (SwitchId at = graph_[channel].to; at != target_; at = graph_[channel].to) {
        if (!layers_->turns[vl].try_add(channel, exits_[at])) return false;
        if ((vls_[at] >> vl & 1U) != 0) break;
        channel = exits_[at];
    }
    return true;
}

inline void SinkTree::set_exit(ChannelId channel, unsigned vls) {
    exits_[graph_[channel].from] = channel;
    vls_[graph_[channel].from] |= vls;
    for (SwitchId at = graph_[channel].to; at != target_ && (vls & ~vls_[at]) != 0; at = graph_[exits_[at]].to)
        vls_[at] |= vls;
}

// Makes `channel` the exit of a switch to which no other forwards yet. False if a turn is refused.
bool SinkTree::attach(ChannelId channel) {
    const unsigned own = own_vl(graph_[channel].from);
    if (layers_ != nullptr) {
        const unsigned vl = std::countr_zero(own);
        TurnGraph& turns = layers_->turns[vl];
        const SwitchId next = far_ends_[channel];
        const bool is_known = next == target_ || ((vls_[next] & own) != 0 && turns.has(channel, exits_[next]));
        if (!is_known && !turns.in_trial([&] { return add_onward_turns(channel, vl); })) return false;
    }
    set_exit(channel, own);
    return true;
}

bool SinkTree::redirect(ChannelId channel) {
    const SwitchId at = graph_[channel].from;
    const unsigned vls = vls_[at];
    bool fits = true;
    if (layers_ != nullptr) {
        std::array<std::size_t, 16> marks{};
        for_each_bit(vls, [&](unsigned vl) {
            marks[vl] = layers_->turns[vl].begin_trial();
            fits = fits && add_onward_turns(channel, vl);
        });
        for (const ChannelId back : graph_.channels(at))
            if (const SwitchId child = graph_[back].to; exits_[child] == graph_[back].reverse)
                for_each_bit(vls_[child],
                             [&](unsigned vl) { fits = fits && layers_->turns[vl].try_add(exits_[child], channel); });
        for_each_bit(vls, [&](unsigned vl) {
            if (fits)
                layers_->turns[vl].keep_trial();
            else
                layers_->turns[vl].undo_trial(marks[vl]);
        });
    }
    if (fits) set_exit(channel, vls);
    is_out_of_order_ |= fits;
    return fits;
}

inline bool SinkTree::is_refused(SwitchId from, ChannelId channel, ChannelId onward) const {
    return layers_ != nullptr && onward && layers_->turns[layers_->vl(from, target_)].is_refused(channel, onward);
}

inline void SinkTree::offer(SwitchId at, ChannelId channel, float cost) {
    to_beat_[at] = cost;
    offers_.improve(at, channel, cost);
}

// Offers each neighbour of a switch the route through it. This is the search's inner loop.
void SinkTree::offer_around(SwitchId at, const LinkCosts& link_costs) {
    // Few of them gain by it, and which ones cannot be guessed. So they are first picked out without a branch.
    const ChannelId onward = exits_[at];
    const auto cost_before = link_costs.before(onward);
    const float beyond = costs_[at];
    Offer* last = candidates_.data();
#pragma GCC unroll 4
    for (const ChannelId back : graph_.channels(at)) {
        const float cost = beyond + cost_before(back);
        *last = {back, cost};
        last += cost < to_beat_[far_ends_[back]] ? 1 : 0;
    }
    for (const auto [back, cost] : std::span(candidates_.data(), last)) {
        const SwitchId neighbour = far_ends_[back];
        const ChannelId channel = graph_[back].reverse;
        if (cost < to_beat_[neighbour] && !is_refused(neighbour, channel, onward)) offer(neighbour, channel, cost);
    }
}

// Finds a switch's best offer among the neighbours that have routes, after its best so far has failed.
void SinkTree::offer_again(SwitchId at, const LinkCosts& link_costs) {
    to_beat_[at] = infinite_cost;
    offers_.withdraw(at);
    for (const ChannelId channel : graph_.channels(at)) {
        const SwitchId next = far_ends_[channel];
        if (!has_route(next) || failed_in_[channel] == attempt_) continue;
        const float cost = costs_[next] + link_costs(channel, exits_[next]);
        if (cost < to_beat_[at] && !is_refused(at, channel, exits_[next])) offer(at, channel, cost);
    }
}

void SinkTree::settle(ChannelId channel, const LinkCosts& link_costs) {
    const SwitchId at = graph_[channel].from;
    costs_[at] = costs_[graph_[channel].to] + link_costs(channel, after(channel));
    to_beat_[at] = -infinite_cost;
    offers_.withdraw(at);
    order_.push_back(at);
    offer_around(at, link_costs);
}

// Tries to attach a stranded switch by changing a neighbour's exit, since the turn into another exit may be allowed.
bool SinkTree::rescue(SwitchId stranded, const LinkCosts& link_costs) {
    std::vector<std::tuple<float, ChannelId, ChannelId>> options;
    for (const ChannelId first : graph_.channels(stranded)) {
        const SwitchId neighbour = graph_[first].to;
        if (!exits_[neighbour] || pinned_[neighbour] != 0) continue;
        for (const ChannelId second : graph_.channels(neighbour))
            if (const SwitchId next = graph_[second].to; has_route(next) && !passes(next, neighbour))
                options.emplace_back(link_costs(first, second) + link_costs(second, exits_[next]) + costs_[next], first,
                                     second);
    }
    std::ranges::sort(options);
    TurnGraph& turns = layers_->turns[layers_->vl(stranded, target_)];
    for (const auto& [cost, first, second] : options) {
        const SwitchId neighbour = graph_[second].from;
        if (passes(graph_[second].to, neighbour) || !turns.try_add(first, second) || !redirect(second)) continue;
        costs_[neighbour] = cost - link_costs(first, second);
        if (!attach(first)) continue;
        settle(first, link_costs);
        return true;
    }
    return false;
}

// Dijkstra's search, after the pinned switches have taken their escape routes. False if a switch stays stranded.
bool SinkTree::grow(const LinkCosts& link_costs) {
    ++attempt_;
    std::ranges::fill(exits_, ChannelId{});
    std::ranges::fill(vls_, 0);
    std::ranges::fill(to_beat_, infinite_cost);
    order_.assign(1, target_);
    is_out_of_order_ = false;
    costs_[target_] = 0;
    to_beat_[target_] = -infinite_cost;
    for (const ChannelId back : graph_.channels(target_)) {
        const ChannelId channel = graph_[back].reverse;
        if (const float cost = link_costs(channel, {}); cost < to_beat_[far_ends_[back]])
            offer(far_ends_[back], channel, cost);
    }
    for (const SwitchId at : escape_order_)
        if (pinned_[at] != 0) {
            set_exit(escapes_[at], own_vl(at));
            settle(escapes_[at], link_costs);
        }
    for (const ChannelId channel : kept_)
        if (!exits_[graph_[channel].from] && has_route(graph_[channel].to) && attach(channel))
            settle(channel, link_costs);
    do {
        while (const ChannelId channel = offers_.cheapest()) {
            if (attach(channel)) {
                settle(channel, link_costs);
            } else {
                failed_in_[channel] = attempt_;
                offer_again(graph_[channel].from, link_costs);
            }
        }
        if (order_.size() > escape_order_.size()) return true;
    } while (std::ranges::any_of(escape_order_, [&](SwitchId at) { return !exits_[at] && rescue(at, link_costs); }));
    return false;
}

void SinkTree::escape_by_present_routes() {
    escapes_ = exits_;
    escape_order_.assign(order().begin(), order().end());
    backbone_target_ = {};
}

// The present routes are lost. Targets mostly come several times in a row, once for each host.
void SinkTree::escape_by(const SpanningTree& backbone) {
    if (backbone_target_ == target_) return;
    for (const SwitchId at : graph_.switches()) exits_[at] = graph_.channel_at(at, backbone[at]);
    // Between the target and the root, the way is down.
    for (ChannelId up = std::exchange(exits_[target_], {}); up;)
        up = std::exchange(exits_[graph_[up].to], graph_[up].reverse);
    sort();
    escape_by_present_routes();
    backbone_target_ = target_;
}

bool SinkTree::grow_or_escape(const LinkCosts& link_costs, bool may_escape) {
    pinned_.assign(exits_.size(), 0);
    while (!grow(link_costs)) {
        if (!may_escape) return false;
        for (const SwitchId stranded : escape_order_)
            if (!exits_[stranded])
                for (SwitchId at = stranded; at != target_ && pinned_[at] == 0; at = graph_[escapes_[at]].to)
                    pinned_[at] = 1;
    }
    if (is_out_of_order_) sort();
    return true;
}

void SinkTree::regrow(const LinkCosts& link_costs) {
    kept_.clear();
    escape_by_present_routes();
    grow_or_escape(link_costs, true);
    sort();
}

void SinkTree::regrow(const LinkCosts& link_costs, const SpanningTree& backbone) {
    kept_.clear();
    escape_by(backbone);
    grow_or_escape(link_costs, true);
}

std::vector<ChannelId> SinkTree::take_exits() {
    std::vector<ChannelId> taken;
    for (const SwitchId at : order()) taken.push_back(exits_[at]);
    std::ranges::fill(exits_, ChannelId{});
    std::ranges::fill(vls_, 0);
    return taken;
}

void SinkTree::claim_turns() {
    for (const ChannelId channel : take_exits())
        if (has_route(graph_[channel].to)) attach(channel);
    sort();
}

bool SinkTree::fill_gaps(const LinkCosts& link_costs, bool may_escape) {
    kept_ = take_exits();
    escape_by(layers_->backbone);
    return grow_or_escape(link_costs, may_escape);
}

}  // namespace weft
