// Most engines work in two steps: find the next hops that a switch may use toward a target, and then spread the LIDs
// over them. This is what the first step hands to the second.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

// What it costs to take each channel; empty if every hop costs 1.
using HopWeights = Indexed<ChannelId, std::uint8_t>;
inline std::uint8_t weight_of(const HopWeights& weights, ChannelId channel) {
    return weights.empty() ? 1 : weights[channel];
}

// The equally good channels by which each switch may forward to one target switch. Any choice among them gives routes
// that arrive.
class NextHops {
public:
    static constexpr std::uint32_t unreachable = UINT32_MAX / 2;

    explicit NextHops(const SwitchGraph& graph)
        : costs_(graph.switch_slots()), spans_(graph.switch_slots()), channels_(graph.channel_count() + 1) {}

    // Every shortest path, whether or not it is safe.
    void find_shortest(const SwitchGraph& graph, SwitchId target, const HopWeights& weights);
    // Offers the cables from each switch to the neighbour that `next` names. A switch whose route does not reach the
    // target gets none.
    void follow(const SwitchGraph& graph, SwitchId target, const std::function<SwitchId(SwitchId)>& next);
    // Leaves each switch one neighbour, with all parallel cables to it: that of the channel which `pick` returns.
    void narrow(const SwitchGraph& graph, const std::function<ChannelId(std::span<const ChannelId>)>& pick);

    [[nodiscard]] SwitchId target() const { return nearest_first_.front(); }
    [[nodiscard]] std::uint32_t cost(SwitchId from) const { return costs_[from]; }
    // In port order. Empty at the target, and at a switch that cannot reach it.
    [[nodiscard]] std::span<const ChannelId> choices(SwitchId from) const {
        return std::span(channels_).subspan(spans_[from].first, spans_[from].count);
    }
    // The target, and then the switches that can reach it, each after all that it may forward to.
    [[nodiscard]] std::span<const SwitchId> nearest_first() const { return nearest_first_; }

private:
    friend class UpDown;

    struct Span {
        std::uint32_t first = 0, count = 0;
    };

    void start(SwitchId target);

    Indexed<SwitchId, std::uint32_t> costs_;
    Indexed<SwitchId, Span> spans_;
    std::vector<ChannelId> channels_;
    std::vector<SwitchId> nearest_first_;
};

// Fills in the next hops toward one switch.
using NextHopFinder = std::function<void(SwitchId target, NextHops&)>;

}  // namespace weft
