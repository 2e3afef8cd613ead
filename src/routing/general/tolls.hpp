#pragma once

#include <cstdint>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

// What it costs a flow to take a channel: the other flows that a random permutation puts on it, weighed by its rate.
class Tolls {
public:
    explicit Tolls(const SwitchGraph& graph);

    // `onward` is the channel after it, or none. Flows that stay together there are mostly paid for there. This also
    // draws routes onto the same turns, which leaves more of the others free.
    [[nodiscard]] float operator()(ChannelId channel, ChannelId onward) const {
        const float company = onward ? flows(channel, onward) : 0;
        return (hop_toll + flows(channel) - (company_discount * company)) * slowness(channel);
    }
    // Against the mean rate.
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
    static constexpr float hop_toll = 0.5F;  // on an idle fabric, so that routes stay short
    static constexpr float company_discount = 0.4F;

    struct Traffic {
        float flows = 0;
        float slowness = 1;
        std::uint32_t turns = 0;  // plus an onward channel, modulo 2^32: the place in turn_flows_
    };

    Indexed<ChannelId, Traffic> channels_;
    std::vector<float> turn_flows_;
};

}  // namespace weft
