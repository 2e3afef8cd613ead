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
        const std::uint32_t back = reverses_[channel].value();
        return cost(flows_[back], onward ? flows(channel, onward) : 0, slowness_[back]);
    }
    // The same for all the channels into the switch that `onward` leaves. It is a function of such a channel's reverse,
    // and reads its figures in one run of memory.
    [[nodiscard]] auto before(ChannelId onward) const {
        return [flows = flows_.data(), shared = turn_flows_.data(), row = rows_[onward],
                slowness = slowness_.data()](ChannelId back) {
            return cost(flows[back.value()], shared[row + back.value()], slowness[back.value()]);
        };
    }
    // The mean rate of all channels, divided by this one's.
    [[nodiscard]] float slowness(ChannelId channel) const { return slowness_[reverses_[channel].value()]; }
    [[nodiscard]] float flows(ChannelId channel) const { return flows_[reverses_[channel].value()]; }
    [[nodiscard]] float flows(ChannelId channel, ChannelId onward) const {
        return turn_flows_[rows_[onward] + reverses_[channel].value()];
    }

    void add(ChannelId channel, ChannelId onward, float more) {
        const std::uint32_t back = reverses_[channel].value();
        flows_[back] += more;
        if (onward) turn_flows_[rows_[onward] + back] += more;
    }

private:
    static constexpr float hop_cost = 0.5F;  // paid even on an idle link, so that routes stay short
    static constexpr float shared_turn_discount = 0.4F;

    static float cost(float flows, float shared, float slowness) {
        return (hop_cost + flows - (shared_turn_discount * shared)) * slowness;
    }

    // A channel's figures are kept under the number of its reverse, so that those into one switch lie together.
    Indexed<ChannelId, ChannelId> reverses_;
    std::vector<float> flows_, slowness_, turn_flows_;
    Indexed<ChannelId, std::uint32_t> rows_;  // by onward channel: add that number, modulo 2^32, to index turn_flows_
};

}  // namespace weft
