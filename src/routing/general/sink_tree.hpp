#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "routing/general/layers.hpp"
#include "routing/general/tolls.hpp"

namespace weft {

// The routes from every switch to one, as they are built or changed inside the lanes' turn graphs.
class SinkTree {
public:
    // Without layers it can only be read.
    explicit SinkTree(const SwitchGraph& graph, Layers* layers = nullptr);

    void read(SwitchId target, const ForwardingTables& tables, Lid lid);
    void write(ForwardingTables& tables, Lid lid) const;
    void follow(SwitchId target, const SpanningTree& tree);

    // Replaces the tree with the cheapest that the turns allow. A switch that is left with no way takes its route in
    // the tree as it was, whose turns must be in the lanes.
    void regrow(const Tolls& tolls);
    // Adds the turns of the routes that are there to the lanes, and drops those routes whose turns are refused.
    void claim_turns();
    // Finds routes for the switches that have none. If one is left with no way, it fails, unless `may_escape`: then the
    // backbone's turns must be in every lane.
    bool fill_gaps(const Tolls& tolls, bool may_escape);
    // Makes a switch leave by another channel, whose route must not lead back to it. False if a turn is refused.
    bool redirect(ChannelId channel);
    // After redirect().
    void sort();

    // None at the target, and where there is no route.
    [[nodiscard]] ChannelId exit(SwitchId at) const { return exits_[at]; }
    [[nodiscard]] ChannelId after(ChannelId channel) const { return exits_[graph_[channel].to]; }
    // The switches with a route, each after the one that it sends to.
    [[nodiscard]] std::span<const SwitchId> order() const { return std::span(order_).subspan(1); }
    // A bit for each lane on which routes leave this switch.
    [[nodiscard]] unsigned lanes(SwitchId at) const { return lanes_[at]; }

private:
    [[nodiscard]] unsigned own_lane(SwitchId at) const { return layers_ ? 1U << layers_->lane(at, target_) : 1; }
    [[nodiscard]] bool has_route(SwitchId at) const { return at == target_ || exits_[at]; }
    [[nodiscard]] bool passes(SwitchId from, SwitchId through) const;
    [[nodiscard]] bool is_refused(ChannelId channel) const;
    bool add_onward_turns(ChannelId channel, unsigned lane);
    void set_exit(ChannelId channel, unsigned lanes);
    bool attach(ChannelId channel);
    bool rescue(SwitchId stranded, const Tolls& tolls);
    void offer(ChannelId channel, float cost);
    void offer_again(SwitchId at, const Tolls& tolls);
    void settle(ChannelId channel, const Tolls& tolls);
    void offer_around(SwitchId at, const Tolls& tolls);
    bool grow(const Tolls& tolls);
    bool grow_or_escape(const Tolls& tolls, bool may_escape);
    [[nodiscard]] std::vector<ChannelId> take_exits();

    const SwitchGraph& graph_;
    Layers* layers_;
    SwitchId target_;
    Indexed<SwitchId, ChannelId> exits_;
    Indexed<SwitchId, std::uint16_t> lanes_;
    std::vector<SwitchId> order_;

    // Only while growing.
    Indexed<SwitchId, ChannelId> escapes_, offers_;
    Indexed<SwitchId, float> costs_;
    Indexed<SwitchId, char> pinned_;
    Indexed<ChannelId, std::uint32_t> failed_in_;  // the last attempt in which a channel could not be attached
    std::uint32_t attempt_ = 0;
    std::vector<SwitchId> escape_order_;
    std::vector<ChannelId> kept_;  // exits that stay if they can, in order
    std::vector<std::pair<float, ChannelId>> heap_;
};

}  // namespace weft
