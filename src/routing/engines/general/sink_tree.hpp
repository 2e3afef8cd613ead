// The routes from every switch to one destination. An LFT has one port for each LID, so those routes form a tree.
//
// The tree is grown outward from the destination by Dijkstra's search. A switch may join only by a turn that closes no
// credit loop on its VL, so the search can leave a switch stranded. A neighbour is then asked to change its own next
// hop. If that fails too, the stranded switch is pinned to an escape route whose turns are known to be allowed, and the
// search starts again.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "routing/engines/general/layers.hpp"
#include "routing/engines/general/link_costs.hpp"
#include "routing/engines/general/offer_queue.hpp"

namespace weft {

class SinkTree {
public:
    // Without layers, no turn is checked or recorded.
    explicit SinkTree(const SwitchGraph& graph, Layers* layers = nullptr);

    void read(SwitchId target, const Lfts& tables, Lid lid);
    void write(Lfts& tables, Lid lid) const;
    // Quicker, given edit_all_entries() of tables that have room for the LID.
    void write(const Indexed<SwitchId, std::span<PortNum>>& entries, Lid lid) const;

    // Replaces the tree with the cheapest that the turns allow. The tree as it was provides the escape routes, so its
    // turns must be in the layers.
    void regrow(const LinkCosts& link_costs);
    // The same with the backbone as the escape, which must be the same one in every call.
    void regrow(const LinkCosts& link_costs, const SpanningTree& backbone);
    // Adds the turns of the present routes to the layers, and drops the routes whose turns are refused.
    void claim_turns();
    // Finds routes for the switches that have none. It fails if one is stranded, unless `may_escape`. That switch then
    // follows the backbone, whose turns must be on every VL.
    bool fill_gaps(const LinkCosts& link_costs, bool may_escape);
    // Makes a switch leave by another channel, whose route must not lead back to it. False if a turn is refused.
    bool redirect(ChannelId channel);
    // Brings order() up to date after redirect().
    void sort();

    // The channel by which a switch forwards. None at the target, and where there is no route.
    [[nodiscard]] ChannelId exit(SwitchId at) const { return exits_[at]; }
    [[nodiscard]] ChannelId after(ChannelId channel) const { return exits_[graph_[channel].to]; }
    // The switches with a route, each after the one that it sends to.
    [[nodiscard]] std::span<const SwitchId> order() const { return std::span(order_).subspan(1); }

private:
    [[nodiscard]] unsigned own_vl(SwitchId at) const { return layers_ ? 1U << layers_->vl(at, target_) : 1; }
    [[nodiscard]] bool has_route(SwitchId at) const { return at == target_ || exits_[at]; }
    [[nodiscard]] bool passes(SwitchId from, SwitchId through) const;
    [[nodiscard]] bool is_refused(SwitchId from, ChannelId channel, ChannelId onward) const;
    bool add_onward_turns(ChannelId channel, unsigned vl);
    void set_exit(ChannelId channel, unsigned vls);
    bool attach(ChannelId channel);
    bool rescue(SwitchId stranded, const LinkCosts& link_costs);
    void offer(SwitchId at, ChannelId channel, float cost);
    void offer_again(SwitchId at, const LinkCosts& link_costs);
    void settle(ChannelId channel, const LinkCosts& link_costs);
    void offer_around(SwitchId at, const LinkCosts& link_costs);
    void escape_by_present_routes();
    void escape_by(const SpanningTree& backbone);
    bool grow(const LinkCosts& link_costs);
    bool grow_or_escape(const LinkCosts& link_costs, bool may_escape);
    [[nodiscard]] std::vector<ChannelId> take_exits();

    const SwitchGraph& graph_;
    Layers* layers_;
    SwitchId target_;
    PerSwitch<ChannelId> exits_{graph_};
    // A bit for each VL on which routes leave the switch.
    PerSwitch<std::uint16_t> vls_{graph_};
    std::vector<SwitchId> order_;

    // Only while growing.
    struct Offer {
        ChannelId back;
        float cost = 0;
    };
    PerChannel<SwitchId> far_ends_{graph_};  // as in the graph, but dense
    std::vector<Offer> candidates_;
    OfferQueue offers_{graph_.switch_slots()};
    PerSwitch<float> costs_{graph_};    // of the routes found
    PerSwitch<float> to_beat_{graph_};  // the cost of the best offer; no offer beats that of a switch with a route
    Indexed<SwitchId, ChannelId> escapes_;
    SwitchId backbone_target_;      // where `escapes_` lead, if they follow the backbone
    bool is_out_of_order_ = false;  // a switch in `order_` has been redirected
    Indexed<SwitchId, char> pinned_;
    PerChannel<std::uint32_t> failed_in_{graph_};  // the last attempt in which a channel could not be attached
    std::uint32_t attempt_ = 0;
    std::vector<SwitchId> escape_order_;
    std::vector<ChannelId> kept_;  // exits to keep if their turns allow, nearest to the target first
};

}  // namespace weft
