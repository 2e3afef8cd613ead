#include "routing/engines/tree/funnels.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <map>

#include "base/cancellation.hpp"

namespace weft {
namespace {

// The up/down next hops toward one switch. They do not depend on the load, so those of several switches are found in
// parallel.
struct Target {
    explicit Target(const SwitchGraph& graph) : next_hops(graph), is_choice(graph) {}

    void find(const UpDown& up_down, SwitchId leaf) {
        up_down.find_next_hops(leaf, next_hops);
        std::ranges::fill(is_choice, 0);
        std::uint8_t* const flags = is_choice.data();
        for (const SwitchId at : next_hops.nearest_first())
            for (const ChannelId channel : next_hops.choices(at)) flags[channel.value()] = 1;
    }

    NextHops next_hops;
    PerChannel<std::uint8_t> is_choice;
};

class FunnelRouter {
public:
    FunnelRouter(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down, const HostCounts& senders)
        : graph_(graph), up_down_(up_down), senders_(senders) {
        std::uint32_t fastest = 0;
        for (const ChannelId id : graph.channels()) fastest = std::max(fastest, graph[id].megabits);
        for (const SwitchId at : graph.switches()) {
            if (senders[at] > 0) sources_.push_back(at);
            for (const ChannelId id : graph.channels(at)) {
                const Channel& channel = graph[id];
                links_[id].slowness = static_cast<float>(fastest) / channel.megabits;
                if (levels.heights[at] > levels.heights[channel.to])
                    from_above_[channel.to].push_back(id);
                else
                    from_below_[channel.to].push_back({id, at, channel.port});
            }
        }
        for (const SwitchId at : graph.switches()) interleave_parallel_cables(from_above_[at]);
    }

    // Routes the hosts of one switch. `target` must hold the next hops toward that switch, and its contents are used
    // up.
    void route(const HostGroup& hosts, Target& target) {
        ++groups_routed_;
        std::swap(next_hops_, target.next_hops);
        std::swap(is_choice_, target.is_choice);
        for (SwitchState& state : switches_) state.usual = {};
        routed_[next_hops_.target()] = true;
        tbb::parallel_for(std::size_t{0}, std::size_t{2}, [&](std::size_t job) {
            job == 0 ? fill_columns(hosts) : route_management(next_hops_, groups_routed_);
        });
        write_columns();
    }

    // Routes the remaining LIDs of switches and aggregation nodes. They need no balance, so they are routed in
    // parallel.
    Lfts finish() && {
        const std::span<const SwitchId> targets = graph_.switches();
        tbb::parallel_for(tbb::blocked_range<std::size_t>(0, targets.size(), 128), [&](const auto& range) {
            NextHops next_hops(graph_);
            for (std::size_t index = range.begin(); index < range.end(); ++index) {
                if (routed_[targets[index]]) continue;
                up_down_.find_next_hops(targets[index], next_hops);
                route_management(next_hops, index);
            }
        });
        return std::move(tables_);
    }

private:
    // Downward channels, from the host's switch to the top.
    using Path = std::vector<ChannelId>;

    struct Link {
        float slowness = 1;
        unsigned funnels = 0;  // how many come down this channel
        ChannelId fed_by;      // the channel above it, in the first funnel that took it
    };
    // A channel as the switch that it leads to sees it.
    struct Inlet {
        ChannelId channel;
        SwitchId from;
        PortNum port;
    };
    struct SwitchState {
        unsigned last_funnel = 0;  // when a funnel last reached this switch, by `clock_`
        ChannelId usual;           // its hop in the first funnel to the present leaf
        // While a funnel's load is summed.
        SwitchId next;
        unsigned arriving = 0;
        // While detours are sought.
        unsigned costed_in = 0;
        float cost = 0;
        ChannelId cheapest;
    };
    // The routes to one LID: one column across all LFTs.
    struct Column {
        Lid lid;
        Indexed<SwitchId, ChannelId> next;
        Indexed<SwitchId, PortNum> ports;  // the ports of `next`; looking them up would take a third of the time

        void set(const Inlet& inlet) {
            next[inlet.from] = inlet.channel;
            ports[inlet.from] = inlet.port;
        }
    };

    [[nodiscard]] Inlet inlet_of(ChannelId id) const { return {id, graph_[id].from, graph_[id].port}; }

    // Reorders the channels so that neighbours in the list come from different switches. Consecutive funnels then
    // spread over switches before they spread over parallel cables.
    void interleave_parallel_cables(std::vector<ChannelId>& channels) const {
        std::vector<ChannelId> result;
        std::vector<std::size_t> repeats(channels.size());
        for (std::size_t index = 1; index < channels.size(); ++index)
            if (graph_[channels[index]].from == graph_[channels[index - 1]].from)
                repeats[index] = repeats[index - 1] + 1;
        for (std::size_t round = 0; result.size() < channels.size(); ++round)
            for (std::size_t index = 0; index < channels.size(); ++index)
                if (repeats[index] == round) result.push_back(channels[index]);
        channels = std::move(result);
    }

    void fill_columns(const HostGroup& hosts) {
        columns_used_ = 0;
        std::vector<Path> paths;
        for (const Destination& host : hosts) {
            paths.push_back(climb(host.at.id));
            spread(paths.back(), new_column(host.lid));
            ++clock_;
            for (const SwitchId at : reached_) switches_[at].last_funnel = clock_;
        }
        for (unsigned offset = 1; offset < 1U << std::ranges::max(hosts, {}, &Destination::lmc).lmc; ++offset)
            for (std::size_t index = 0; index < hosts.size(); ++index)
                if (offset < hosts[index].lids().size())
                    spread(rotated(paths[index], offset), new_column(hosts[index].lid + offset));
        for (Column& column : std::span(columns_).first(columns_used_)) add_detours(column);
    }

    // Routes the LIDs at the target switch that are no host's. `turn` rotates the choice of ports from one target to
    // the next.
    void route_management(const NextHops& next_hops, std::size_t turn) {
        for (const Destination& destination : graph_.destinations(next_hops.target())) {
            if (destination.is_host) continue;
            for (const SwitchId at : next_hops.nearest_first().subspan(1)) {
                const std::span<const ChannelId> choices = next_hops.choices(at);
                for (std::size_t choice = turn; const Lid lid : destination.lids())
                    entries_[at][lid.value()] = graph_[choices[choice++ % choices.size()]].port;
            }
        }
    }

    [[nodiscard]] bool is_choice(ChannelId channel) const { return is_choice_[channel] != 0; }

    [[nodiscard]] std::vector<ChannelId> channels_down_to(SwitchId at) const {
        std::vector<ChannelId> found;
        std::ranges::copy_if(from_above_[at], std::back_inserter(found),
                             [&](ChannelId channel) { return is_choice(channel); });
        return found;
    }

    Column& new_column(Lid lid) {
        if (columns_used_ == columns_.size()) columns_.emplace_back();
        Column& column = columns_[columns_used_++];
        column.lid = lid;
        column.next.assign(graph_.switch_slots(), ChannelId{});
        column.ports.assign(graph_.switch_slots(), no_port);
        return column;
    }

    // When two funnels must share a link, this gives the channel above it that lets them share the rest of the path
    // too. Their flows then collide once, and not with other flows at every level. None if that does not apply.
    [[nodiscard]] ChannelId shared_channel_up(const Path& path) const {
        if (path.empty()) return {};
        const Channel& below = graph_[path.back()];
        const ChannelId above = links_[path.back()].fed_by;
        const bool fits = above && is_choice(above) && graph_[above].megabits >= below.megabits;
        const bool has_room = fits && links_[above].funnels < links_[path.back()].funnels;
        return has_room && graph_.host_count(below.from) == 0 ? above : ChannelId{};
    }

    // Chooses a funnel's path, from a leaf to the top. Each step takes the least used link, and among those the one to
    // the switch that has gone longest without a funnel. That carries the rotation of paths on from leaf to leaf,
    // whatever their sizes and however their ports are cabled.
    Path climb(SwitchId at) {
        Path path;
        for (auto channels = channels_down_to(at); !channels.empty(); channels = channels_down_to(at)) {
            ChannelId chosen = shared_channel_up(path);
            if (!chosen)
                chosen = std::ranges::min(channels, {}, [&](ChannelId id) {
                    return std::pair((links_[id].funnels + 1) * links_[id].slowness,
                                     switches_[graph_[id].from].last_funnel);
                });
            if (!path.empty() && !links_[path.back()].fed_by) links_[path.back()].fed_by = chosen;
            ++links_[chosen].funnels;
            path.push_back(chosen);
            at = graph_[chosen].from;
        }
        return path;
    }

    // With an LMC: the path for the LID at `offset` from a port's first. The offset is read as a number with one digit
    // for each level, and each digit moves that level's choice on from the one in `base`.
    [[nodiscard]] Path rotated(const Path& base, unsigned offset) const {
        Path path;
        for (auto channels = channels_down_to(next_hops_.target()); !channels.empty();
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

    [[nodiscard]] float cost(ChannelId channel) const { return (routes_[channel] + 1) * links_[channel].slowness; }

    // Points every switch that can climb to the path at it, and adds the resulting routes to the load of each channel.
    void spread(const Path& path, Column& column) {
        reached_.assign(1, next_hops_.target());
        const auto point = [&](const Inlet& inlet, SwitchId to) {
            if (!column.next[inlet.from]) reached_.push_back(inlet.from);
            column.set(inlet);
            switches_[inlet.from].next = to;
        };
        for (const ChannelId channel : path) point(inlet_of(channel), graph_[channel].to);
        for (std::size_t index = 0; index < reached_.size(); ++index) {
            const SwitchId at = reached_[index];
            for (const Inlet& inlet : from_below_[at]) {
                if (!is_choice(inlet.channel)) continue;
                const ChannelId rival = column.next[inlet.from];
                if (!rival || (cost(inlet.channel) < cost(rival) && std::ranges::find(path, rival) == path.end()))
                    point(inlet, at);
            }
        }
        for (auto at = reached_.rbegin(); *at != next_hops_.target(); ++at) {
            SwitchState& state = switches_[*at];
            if (!state.usual) state.usual = column.next[*at];
            const unsigned routes = senders_[*at] + state.arriving;
            routes_[column.next[*at]] += routes;
            switches_[state.next].arriving += routes;
        }
        for (const SwitchId at : reached_) switches_[at].arriving = 0;
    }

    // The load along the cheapest route from a switch to the funnel or the target. A switch without senders that is in
    // the funnel of another host of this leaf keeps the hop that it has there.
    float cost_from(SwitchId at, const Column& column) {
        SwitchState& state = switches_[at];
        if (state.costed_in == cost_search_) return state.cost;
        state.costed_in = cost_search_;
        state.cost = 0;
        state.cheapest = column.next[at];
        if (state.cheapest || at == next_hops_.target()) return 0;
        const bool follows = state.usual && senders_[at] == 0;
        for (const ChannelId channel : follows ? std::span(&state.usual, 1) : next_hops_.choices(at)) {
            const float total = cost(channel) + cost_from(graph_[channel].to, column);
            if (state.cheapest && total >= state.cost) continue;
            state.cheapest = channel;
            state.cost = total;
        }
        return state.cost;
    }

    // Routes the leaves that damage has cut off from the funnel.
    void add_detours(Column& column) {
        ++cost_search_;
        reached_.clear();
        std::ranges::copy_if(sources_, std::back_inserter(reached_),
                             [&](SwitchId at) { return !column.next[at] && !next_hops_.choices(at).empty(); });
        for (const SwitchId source : reached_) {
            cost_from(source, column);
            for (SwitchId at = source; at != next_hops_.target() && !column.next[at]; at = graph_[column.next[at]].to)
                column.set(inlet_of(switches_[at].cheapest));
            for (ChannelId channel = column.next[source]; channel; channel = column.next[graph_[channel].to])
                routes_[channel] += senders_[source];
        }
    }

    // Copies the columns into the LFTs. A switch that no traffic to a LID crosses still needs an entry. It gets the hop
    // of another host of the same leaf, so that routes which a repair later sends through it join an existing funnel.
    void write_columns() {
        std::vector<std::pair<std::size_t, const PortNum*>> columns;
        for (const Column& column : std::span(columns_).first(columns_used_))
            columns.emplace_back(column.lid.value(), column.ports.data());
        tbb::parallel_for(std::size_t{1}, next_hops_.nearest_first().size(), [&](std::size_t index) {
            const SwitchId at = next_hops_.nearest_first()[index];
            const std::span<const ChannelId> choices = next_hops_.choices(at);
            const PortNum usual =
                graph_[switches_[at].usual ? switches_[at].usual : choices[groups_routed_ % choices.size()]].port;
            const std::span<PortNum> entries = entries_[at];
            for (const auto& [lid, ports] : columns) {
                const PortNum port = ports[at.value()];
                entries[lid] = port == no_port ? usual : port;
            }
        });
    }

    const SwitchGraph& graph_;
    const UpDown& up_down_;
    const HostCounts& senders_;
    std::vector<SwitchId> sources_;
    Lfts tables_ = graph_.delivery_tables();
    Indexed<SwitchId, std::span<PortNum>> entries_ = edit_all_entries(tables_);
    PerSwitch<bool> routed_{graph_};  // as a target

    NextHops next_hops_{graph_};
    PerChannel<Link> links_{graph_};
    // These two are kept out of `links_`, so that the innermost loop stays in the cache.
    PerChannel<std::uint32_t> routes_{graph_};
    PerChannel<std::uint8_t> is_choice_{graph_};
    PerSwitch<SwitchState> switches_{graph_};
    PerSwitch<std::vector<ChannelId>> from_above_{graph_};
    PerSwitch<std::vector<Inlet>> from_below_{graph_};  // also from switches of its own level
    std::vector<Column> columns_;
    std::size_t columns_used_ = 0;
    std::vector<SwitchId> reached_;
    unsigned groups_routed_ = 0, clock_ = 0, cost_search_ = 0;
};

}  // namespace

std::vector<HostGroup> group_by_switch(const SwitchGraph& graph, std::span<const Destination> hosts) {
    Indexed<SwitchId, std::vector<std::size_t>> members(graph.switch_slots());
    std::map<std::size_t, std::size_t> gaps{{1, 0}};
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        std::vector<std::size_t>& own = members[hosts[index].at.id];
        if (!own.empty()) ++gaps[index - own.back()];
        own.push_back(index);
    }
    // The most common distance, in name order, between two hosts of one switch: 1 in a plain tree, and the number of
    // rails in a rail-optimised one.
    const std::size_t stride = std::ranges::max_element(gaps, {}, [](const auto& gap) { return gap.second; })->first;

    std::vector<HostGroup> groups;
    for (std::size_t first = 0; first < hosts.size(); ++first) {
        for (std::size_t index = first; index < hosts.size() && !members[hosts[index].at.id].empty();) {
            const std::vector<std::size_t> own = std::exchange(members[hosts[index].at.id], {});
            HostGroup& group = groups.emplace_back();
            for (const std::size_t member : own) group.push_back(hosts[member]);
            index = own.back() + stride;
        }
    }
    return groups;
}

Lfts route_by_funnels(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down,
                      std::span<const HostGroup> groups, const HostCounts& senders, const std::stop_token& stop) {
    FunnelRouter router(graph, levels, up_down, senders);
    std::vector<Target> targets(std::min<std::size_t>(groups.size(), 8), Target(graph));
    for (std::size_t first = 0; first < groups.size(); first += targets.size()) {
        throw_if_stopped(stop);
        const std::span batch = groups.subspan(first, std::min(targets.size(), groups.size() - first));
        tbb::parallel_for(std::size_t{0}, batch.size(),
                          [&](std::size_t index) { targets[index].find(up_down, batch[index].front().at.id); });
        for (std::size_t index = 0; index < batch.size(); ++index) router.route(batch[index], targets[index]);
    }
    return std::move(router).finish();
}

}  // namespace weft
