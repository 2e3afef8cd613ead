// Chooses the funnels to the hosts of one leaf after another, each by the load that those before it have left.
//
// That order makes it the one part of routing a tree that cannot run in parallel. So it does no more than it must: the
// distances are found before, and the LFTs written afterwards, on other threads.
#pragma once

#include <span>
#include <vector>

#include "routing/engines/tree/funnels.hpp"
#include "routing/engines/tree/target_batch.hpp"

namespace weft {

// The routes to the hosts of one switch.
struct LeafRoutes {
    // One LID's entry in every LFT.
    using Column = Indexed<SwitchId, PortNum>;

    const HostGroup* hosts = nullptr;
    UpDownDistances distances;
    std::vector<Lid> lids;
    // For each of `lids`, and maybe spare ones. An entry is `no_port` where no traffic to that LID passes.
    std::vector<Column> columns;
    // What such an entry is to be. The balancer makes it the hop toward another of these hosts if there is one, so that
    // routes which a repair later sends that way join an existing funnel.
    Column usual_ports;
};

class FunnelBalancer {
public:
    FunnelBalancer(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down,
                   const HostCounts& senders);

    // `leaf` must have its hosts, its distances, and a usual port for each switch.
    void route(LeafRoutes& leaf);

private:
    using Column = LeafRoutes::Column;
    // Downward channels, from the host's switch to the top.
    using Path = std::vector<ChannelId>;

    struct Link {
        unsigned funnels = 0;  // how many come down this channel
        ChannelId fed_by;      // the channel above it, in the first funnel that took it
    };
    // A channel as the switch that it leads to sees it.
    struct Inlet {
        ChannelId channel;
        SwitchId from;
        PortNum port;
        bool is_upward = false;     // in up/down order
        std::uint16_t senders = 0;  // on `from`
    };
    struct Inlets {
        std::vector<Inlet> from_above;
        std::vector<Inlet> from_below;  // also from switches of its own level
        // From leaves through which no route passes. They are nearly all that a funnel reaches, and need less care.
        std::vector<Inlet> from_tips;
    };
    struct SwitchState {
        unsigned last_funnel = 0;  // when a funnel last reached this switch, by `clock_`
        ChannelId usual;           // its hop in the first funnel to the present leaf
        // While a funnel's load is summed.
        ChannelId next;
        unsigned arriving = 0;
        // While detours are sought.
        unsigned costed_in = 0;
        float cost = 0;
        ChannelId cheapest;
    };

    [[nodiscard]] bool is_choice(const Inlet& inlet, SwitchId to) const {
        return leaf_->distances.leads_there(inlet.from, to, inlet.is_upward);
    }
    [[nodiscard]] float cost(ChannelId channel, unsigned routes) const { return (routes + 1) * slowness_[channel]; }
    [[nodiscard]] float cost(ChannelId channel) const { return cost(channel, routes_[channel]); }

    [[nodiscard]] std::vector<ChannelId> channels_down_to(SwitchId at) const;
    [[nodiscard]] ChannelId shared_channel_up(const Path& path, std::span<const ChannelId> choices) const;
    Path climb();
    [[nodiscard]] Path rotated(const Path& base, unsigned offset) const;
    void add_funnel(const Path& path, Lid lid);
    void spread(const Path& path, Column& column);
    std::size_t attach_tips(SwitchId at, Column& column);
    void add_load();
    float cost_from(SwitchId at, const Column& column);
    void add_detours(Column& column);

    const SwitchGraph& graph_;
    const UpDown& up_down_;
    const HostCounts& senders_;
    std::vector<SwitchId> sources_;
    PerSwitch<Inlets> inlets_{graph_};
    PerChannel<float> slowness_{graph_};

    PerChannel<Link> links_{graph_};
    PerChannel<std::uint32_t> routes_{graph_};
    PerSwitch<SwitchState> switches_{graph_};
    unsigned clock_ = 0, cost_search_ = 0;

    LeafRoutes* leaf_ = nullptr;
    SwitchId target_;
    std::vector<SwitchId> reached_;        // by the present funnel, tips aside
    std::vector<std::size_t> incomplete_;  // the columns whose funnel misses a source
};

}  // namespace weft
