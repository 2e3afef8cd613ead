// Up/down routing: given an order of the switches, a route climbs and then descends, so no set of routes can loop.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// What it costs to take each channel; empty if every hop costs 1.
using HopWeights = Indexed<ChannelId, std::uint8_t>;

// The equally good channels by which each switch may forward to one target. Any choice among them is a route.
class Ways {
public:
    static constexpr std::uint32_t no_way = UINT32_MAX / 2;

    explicit Ways(const SwitchGraph& graph)
        : costs_(graph.switch_slots()), spans_(graph.switch_slots()), channels_(graph.channel_count() + 1) {}

    // Every shortest path, whether or not it is safe.
    void find_shortest(const SwitchGraph& graph, SwitchId target, const HopWeights& weights);
    // The cables from each switch to the neighbour that `next` names. Switches that do not get there have no way.
    void follow(const SwitchGraph& graph, SwitchId target, const std::function<SwitchId(SwitchId)>& next);
    // Leaves each switch only its cables to the neighbour behind the choice that `pick` returns.
    void narrow(const SwitchGraph& graph, const std::function<ChannelId(std::span<const ChannelId>)>& pick);

    [[nodiscard]] SwitchId target() const { return nearest_first_.front(); }
    [[nodiscard]] std::uint32_t cost(SwitchId from) const { return costs_[from]; }
    // In port order. Empty at the target, and where there is no way.
    [[nodiscard]] std::span<const ChannelId> choices(SwitchId from) const {
        return std::span(channels_).subspan(spans_[from].first, spans_[from].count);
    }
    // The switches that have a way, each after all that it may forward to.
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

class UpDown {
public:
    // Every present switch, the highest first.
    UpDown(const SwitchGraph& graph, std::vector<SwitchId> order, const HopWeights& weights = {});

    // A switch that can descend to the target must, since a packet may have come down to it.
    void find_ways(SwitchId target, Ways& ways) const;

    // Each switch's first upward cable. It spans the fabric if each piece has one summit, as with order_from().
    [[nodiscard]] SpanningTree parents() const;

private:
    struct Hop {
        SwitchId to;
        ChannelId channel;
        std::uint32_t weight;
    };

    static void keep_best(SwitchId from, std::span<const Hop> hops, std::uint32_t& used, Ways& ways);

    const SwitchGraph* graph_;
    std::vector<SwitchId> order_;
    Indexed<SwitchId, std::vector<Hop>> upward_, downward_;
};

// All switches, by their distance from the nearest root; those that no root reaches come last.
std::vector<SwitchId> order_from(const SwitchGraph& graph, std::span<const SwitchId> roots);

// For each piece, a switch that is about as far from one end as from the other.
std::vector<SwitchId> central_switches(const SwitchGraph& graph);

}  // namespace weft
