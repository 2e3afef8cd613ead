// Up/down routing, which is free of credit loops on any topology.
//
// The switches are put in some order, and a cable leads "up" toward the earlier of its two switches. A route may climb
// and then descend, but never climb again. Any cycle of cables would need a turn from down to up at its lowest switch,
// so no set of such routes can close one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "routing/engines/next_hops.hpp"
#include "routing/routes.hpp"

namespace weft {

class UpDown {
public:
    struct Hop {
        SwitchId to;
        ChannelId channel;
        PortNum port;
        std::uint8_t weight;
    };

    // `order` has every present switch, the highest first.
    UpDown(const SwitchGraph& graph, std::vector<SwitchId> order, const HopWeights& weights = {});

    // The shortest up/down paths. A switch that can reach the target by descending must do so: an LFT cannot tell
    // whether a packet has already come down, and such a packet may not climb again.
    void find_next_hops(SwitchId target, NextHops& next_hops) const;

    // Each switch's first upward cable. These span the fabric if each connected piece has just one switch with no
    // upward cable, as when order_from() is given one root in each.
    [[nodiscard]] SpanningTree parents() const;

    [[nodiscard]] std::span<const SwitchId> order() const { return order_; }
    // In port order.
    [[nodiscard]] std::span<const Hop> upward(SwitchId from) const { return upward_[from]; }
    [[nodiscard]] std::span<const Hop> downward(SwitchId from) const { return downward_[from]; }

private:
    static void keep_best(SwitchId from, std::span<const Hop> hops, std::uint32_t& used, NextHops& next_hops);

    const SwitchGraph* graph_;
    std::vector<SwitchId> order_;
    Indexed<SwitchId, std::vector<Hop>> upward_, downward_;
};

// All switches, by their distance from the nearest root; those that no root reaches come last.
std::vector<SwitchId> order_from(const SwitchGraph& graph, std::span<const SwitchId> roots);

// For each connected piece, a switch near its centre.
std::vector<SwitchId> central_switches(const SwitchGraph& graph);

}  // namespace weft
