#include "routing/engines/tree/funnel_balancer.hpp"

#include <algorithm>
#include <limits>

namespace weft {
namespace {

// Reorders the inlets so that neighbours in the list come from different switches. Consecutive funnels then spread over
// switches before they spread over parallel cables.
template <class Inlet>
void interleave_parallel_cables(std::vector<Inlet>& inlets) {
    std::vector<Inlet> result;
    std::vector<std::size_t> repeats(inlets.size());
    for (std::size_t index = 1; index < inlets.size(); ++index)
        if (inlets[index].from == inlets[index - 1].from) repeats[index] = repeats[index - 1] + 1;
    for (std::size_t round = 0; result.size() < inlets.size(); ++round)
        for (std::size_t index = 0; index < inlets.size(); ++index)
            if (repeats[index] == round) result.push_back(inlets[index]);
    inlets = std::move(result);
}

}  // namespace

FunnelBalancer::FunnelBalancer(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down,
                               const HostCounts& senders)
    : graph_(graph), up_down_(up_down), senders_(senders) {
    std::uint32_t fastest = 0;
    for (const ChannelId id : graph.channels()) fastest = std::max(fastest, graph[id].megabits);
    for (const ChannelId id : graph.channels()) slowness_[id] = static_cast<float>(fastest) / graph[id].megabits;

    for (const SwitchId at : graph.switches()) {
        if (senders[at] > 0) sources_.push_back(at);
        const std::span<const UpDown::Hop> upward = up_down.upward(at);
        const auto rises = [&](const UpDown::Hop& hop) { return levels.heights[hop.to] > levels.heights[at]; };
        const bool is_tip = senders[at] > 0 && up_down.downward(at).empty() && std::ranges::all_of(upward, rises);
        for (const ChannelId id : graph.channels(at)) {
            const Channel& channel = graph[id];
            Inlets& inlets = inlets_[channel.to];
            std::vector<Inlet>& list = is_tip                                            ? inlets.from_tips
                                       : levels.heights[at] > levels.heights[channel.to] ? inlets.from_above
                                                                                         : inlets.from_below;
            const bool is_upward = std::ranges::binary_search(upward, id, {}, &UpDown::Hop::channel);
            list.push_back({id, at, channel.port, is_upward, static_cast<std::uint16_t>(senders[at])});
        }
    }
    for (Inlets& inlets : inlets_) interleave_parallel_cables(inlets.from_above);
}

void FunnelBalancer::route(LeafRoutes& leaf) {
    const HostGroup& hosts = *leaf.hosts;
    leaf_ = &leaf;
    target_ = hosts.front().at.id;
    leaf.lids.clear();
    incomplete_.clear();
    for (SwitchState& state : switches_) state.usual = {};

    std::vector<Path> paths;
    for (const Destination& host : hosts) {
        paths.push_back(climb());
        add_funnel(paths.back(), host.lid);
        ++clock_;
        for (const SwitchId at : reached_) switches_[at].last_funnel = clock_;
    }
    for (unsigned offset = 1; offset < 1U << std::ranges::max(hosts, {}, &Destination::lmc).lmc; ++offset)
        for (std::size_t index = 0; index < hosts.size(); ++index)
            if (offset < hosts[index].lids().size())
                add_funnel(rotated(paths[index], offset), hosts[index].lid + offset);
    for (const std::size_t column : incomplete_) add_detours(leaf.columns[column]);
}

std::vector<ChannelId> FunnelBalancer::channels_down_to(SwitchId at) const {
    std::vector<ChannelId> found;
    found.reserve(inlets_[at].from_above.size());
    for (const Inlet& inlet : inlets_[at].from_above)
        if (is_choice(inlet, at)) found.push_back(inlet.channel);
    return found;
}

// When two funnels must share a link, this gives the channel above it that lets them share the rest of the path too.
// Their flows then collide once, and not with other flows at every level. None if that does not apply.
ChannelId FunnelBalancer::shared_channel_up(const Path& path, std::span<const ChannelId> choices) const {
    if (path.empty()) return {};
    const Channel& below = graph_[path.back()];
    const ChannelId above = links_[path.back()].fed_by;
    const bool fits = std::ranges::find(choices, above) != choices.end() && graph_[above].megabits >= below.megabits;
    const bool has_room = fits && links_[above].funnels < links_[path.back()].funnels;
    return has_room && graph_.host_count(below.from) == 0 ? above : ChannelId{};
}

// Chooses a funnel's path, from the leaf to the top. Each step takes the least used link, and among those the one to
// the switch that has gone longest without a funnel. That carries the rotation of paths on from leaf to leaf, whatever
// their sizes and however their ports are cabled.
FunnelBalancer::Path FunnelBalancer::climb() {
    Path path;
    for (auto channels = channels_down_to(target_); !channels.empty();
         channels = channels_down_to(graph_[path.back()].from)) {
        ChannelId chosen = shared_channel_up(path, channels);
        if (!chosen)
            chosen = std::ranges::min(channels, {}, [&](ChannelId id) {
                return std::pair(cost(id, links_[id].funnels), switches_[graph_[id].from].last_funnel);
            });
        if (!path.empty() && !links_[path.back()].fed_by) links_[path.back()].fed_by = chosen;
        ++links_[chosen].funnels;
        path.push_back(chosen);
    }
    return path;
}

// With an LMC: the path for the LID at `offset` from a port's first. The offset is read as a number with one digit for
// each level, and each digit moves that level's choice on from the one in `base`.
FunnelBalancer::Path FunnelBalancer::rotated(const Path& base, unsigned offset) const {
    Path path;
    for (auto channels = channels_down_to(target_); !channels.empty();
         channels = channels_down_to(graph_[path.back()].from)) {
        std::size_t position = 0;
        if (path.size() < base.size()) {
            const std::vector<ChannelId> base_channels = channels_down_to(graph_[base[path.size()]].to);
            position = std::ranges::find(base_channels, base[path.size()]) - base_channels.begin();
        }
        path.push_back(channels[(position + offset) % channels.size()]);
        offset /= channels.size();
    }
    return path;
}

void FunnelBalancer::add_funnel(const Path& path, Lid lid) {
    if (leaf_->columns.size() == leaf_->lids.size()) leaf_->columns.emplace_back(graph_.switch_slots());
    Column& column = leaf_->columns[leaf_->lids.size()];
    std::ranges::fill(column, no_port);
    spread(path, column);
    std::size_t sources = 0;
    for (const SwitchId at : reached_) sources += attach_tips(at, column) + (senders_[at] > 0 ? 1 : 0);
    add_load();
    if (sources < sources_.size()) incomplete_.push_back(leaf_->lids.size());
    leaf_->lids.push_back(lid);
}

// Points every switch that can climb to the path at it, but for the tips.
void FunnelBalancer::spread(const Path& path, Column& column) {
    reached_.assign(1, target_);
    const auto point = [&](SwitchId from, ChannelId channel, PortNum port) {
        if (std::exchange(column[from], port) == no_port) reached_.push_back(from);
        switches_[from].next = channel;
    };
    for (const ChannelId channel : path) point(graph_[channel].from, channel, graph_[channel].port);
    for (std::size_t index = 0; index < reached_.size(); ++index) {
        const SwitchId at = reached_[index];
        for (const Inlet& inlet : inlets_[at].from_below) {
            if (!is_choice(inlet, at)) continue;
            const ChannelId rival = switches_[inlet.from].next;
            if (column[inlet.from] == no_port ||
                (cost(inlet.channel) < cost(rival) && std::ranges::find(path, rival) == path.end()))
                point(inlet.from, inlet.channel, inlet.port);
        }
    }
}

// Points the tips below a switch at it, unless they have a cheaper way into the funnel, and counts their routes at
// once. Returns how many had no way before.
std::size_t FunnelBalancer::attach_tips(SwitchId at, Column& column) {
    // Plain pointers, which a write to the column cannot be suspected of changing.
    const std::uint16_t* const hops = leaf_->distances.hops.data();
    std::uint32_t* const routes = routes_.data();
    PortNum* const ports = column.data();

    const unsigned distance = hops[at.value()] + 1;
    std::size_t attached = 0;
    unsigned arriving = 0;
    for (const Inlet inlet : inlets_[at].from_tips) {
        if (hops[inlet.from.value()] != distance) continue;
        PortNum& port = ports[inlet.from.value()];
        if (port == no_port) [[likely]] {
            ++attached;
        } else {
            const ChannelId rival = graph_.channel_at(inlet.from, port);
            if (cost(inlet.channel) >= cost(rival, routes_[rival] - inlet.senders)) continue;
            routes_[rival] -= inlet.senders;
            switches_[graph_[rival].to].arriving -= inlet.senders;
        }
        port = inlet.port;
        routes[inlet.channel.value()] += inlet.senders;
        arriving += inlet.senders;
    }
    switches_[at].arriving += arriving;
    return attached;
}

// Adds the funnel's routes to the load of each channel above the tips.
void FunnelBalancer::add_load() {
    for (auto at = reached_.rbegin(); *at != target_; ++at) {
        SwitchState& state = switches_[*at];
        const Channel& next = graph_[state.next];
        if (!state.usual) {
            state.usual = state.next;
            leaf_->usual_ports[*at] = next.port;
        }
        const unsigned routes = senders_[*at] + state.arriving;
        routes_[state.next] += routes;
        switches_[next.to].arriving += routes;
    }
    for (const SwitchId at : reached_) switches_[at].arriving = 0;
}

// The load along the cheapest route from a switch to the funnel or the target. A switch without senders that is in the
// funnel of another host of this leaf keeps the hop that it has there.
float FunnelBalancer::cost_from(SwitchId at, const Column& column) {
    SwitchState& state = switches_[at];
    state.costed_in = cost_search_;
    state.cost = 0;
    if (column[at] != no_port || at == target_) return 0;

    ChannelId cheapest;
    float least = std::numeric_limits<float>::infinity();
    const auto consider = [&](ChannelId channel, SwitchId to) {
        const SwitchState& beyond = switches_[to];
        const float total = cost(channel) + (beyond.costed_in == cost_search_ ? beyond.cost : cost_from(to, column));
        cheapest = total < least || !cheapest ? channel : cheapest;
        least = std::min(least, total);
    };
    if (state.usual && senders_[at] == 0) {
        consider(state.usual, graph_[state.usual].to);
    } else {
        const UpDownDistances& distances = leaf_->distances;
        const bool climbs = distances.descending[at] == UpDownDistances::unreachable;
        const Indexed<SwitchId, std::uint16_t>& hops = climbs ? distances.hops : distances.descending;
        for (const UpDown::Hop& hop : climbs ? up_down_.upward(at) : up_down_.downward(at))
            if (hops[hop.to] + 1 == hops[at]) consider(hop.channel, hop.to);
    }
    state.cheapest = cheapest;
    return state.cost = least;
}

// Routes the leaves that damage has cut off from the funnel.
void FunnelBalancer::add_detours(Column& column) {
    ++cost_search_;
    reached_.clear();
    std::ranges::copy_if(sources_, std::back_inserter(reached_), [&](SwitchId at) {
        return column[at] == no_port && at != target_ && leaf_->distances.hops[at] != UpDownDistances::unreachable;
    });
    for (const SwitchId source : reached_) {
        if (switches_[source].costed_in != cost_search_) cost_from(source, column);
        for (SwitchId at = source; at != target_;) {
            if (column[at] == no_port) column[at] = graph_[switches_[at].cheapest].port;
            const ChannelId channel = graph_.channel_at(at, column[at]);
            routes_[channel] += senders_[source];
            at = graph_[channel].to;
        }
    }
}

}  // namespace weft
