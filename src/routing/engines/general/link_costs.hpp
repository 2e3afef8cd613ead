// The edge weights with which the general search looks for uncongested paths. A channel costs as much as the flows that
// are expected on it when hosts send in a random permutation, and more if it is slow.
#pragma once

#include <cstdint>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

class LinkCosts {
public:
    explicit LinkCosts(const SwitchGraph& graph);

    // The cost of `channel` for a flow that takes `onward` next, or none. Flows that take both channels are discounted:
    // sharing a second link with the same flow slows it little more, and they are charged for on `onward`. The discount
    // also draws routes onto the same turns, which leaves more of the other turns free.
    [[nodiscard]] float operator()(ChannelId channel, ChannelId onward) const {
        const float shared = onward ? flows(channel, onward) : 0;
        return (hop_cost + flows(channel) - (shared_turn_discount * shared)) * slowness(channel);
    }
    // The mean rate of all channels, divided by this one's.
    [[nodiscard]] float slowness(ChannelId channel) const { return channels_[channel].slowness; }
    [[nodiscard]] float flows(ChannelId channel) const { return channels_[channel].flows; }
    [[nodiscard]] float flows(ChannelId channel, ChannelId onward) const {
        return turn_flows_[channels_[channel].turns + onward.value()];
    }

    void add(ChannelId channel, ChannelId onward, float more) {
        channels_[channel].flows += more;
        if (onward) turn_flows_[channels_[channel].turns + onward.value()] += more;
    }

private:
    static constexpr float hop_cost = 0.5F;  // paid even on an idle link, so that routes stay short
    static constexpr float shared_turn_discount = 0.4F;

    struct Traffic {
        float flows = 0;
        float slowness = 1;
        std::uint32_t turns = 0;  // add an onward ChannelId, modulo 2^32, to index turn_flows_
    };

    Indexed<ChannelId, Traffic> channels_;
    std::vector<float> turn_flows_;
};

}  // namespace weft
