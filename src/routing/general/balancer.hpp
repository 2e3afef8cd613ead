#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "routing/general/layers.hpp"
#include "routing/general/sink_tree.hpp"
#include "routing/general/stage.hpp"

namespace weft {

// Takes up the routes to one destination at a time, and lays them again where they meet the least traffic to others.
// They take only turns that their lanes have or can still accept, so they never hold a credit loop.
class Balancer {
public:
    // Starts from the routes in the tables, if they have any.
    Balancer(const SwitchGraph& graph, ForwardingTables tables);

    // What a switch does when every turn that it could take is refused. Those turns must be in the layers.
    enum class Escape : std::uint8_t { backbone, present_route };

    // One pass that grows each destination's tree anew, cheapest path first.
    void regrow(Layers& layers, Escape escape, const Stage& stage);
    // Passes that move single switches, minding also which routes a shift pattern uses at the same time.
    void polish(Layers& layers, unsigned passes, const Stage& stage);
    // Adds the LIDs that the passes leave out.
    ForwardingTables finish(Layers& layers) &&;

    // The passes route only each host's first LID, and one LID of each switch without hosts.
    [[nodiscard]] const ForwardingTables& tables() const { return tables_; }
    [[nodiscard]] const Tolls& tolls() const { return tolls_; }
    // The tolls that all flows pay. Lower is better.
    [[nodiscard]] double congestion() const;
    // About how many hops one pass looks at.
    [[nodiscard]] std::size_t pass_size() const;
    // How many passes that only improve a routing fit in a fixed count of work: under a second.
    [[nodiscard]] std::size_t affordable_passes() const { return improvement_allowance / (pass_size() + 1); }

    static constexpr std::size_t improvement_allowance = 40'000'000;  // hops looked at
    static constexpr std::size_t polishing_passes = 3;

private:
    struct Target {
        SwitchId at;
        Lid lid;
        std::optional<std::uint32_t> host;  // its place in the order of hosts
    };

    [[nodiscard]] std::span<const Target> hosts() const { return {targets_.data(), host_count_}; }
    // How far on in the order of hosts the target is.
    [[nodiscard]] std::uint32_t shift(std::uint32_t from, const Target& to) const {
        return *to.host >= from ? *to.host - from : *to.host + host_count_ - from;
    }
    void count(const Target& target, const SinkTree& tree, int sign);
    void count_shifts(const Target& target, const SinkTree& tree, int sign);
    [[nodiscard]] float cost_of_way(const SinkTree& tree, ChannelId first, std::span<const std::uint32_t> shifts,
                                    float limit) const;
    void move_switches(const Target& target, SinkTree& tree) const;
    void add_further_lids(const Target& target, SinkTree& tree);

    const SwitchGraph* graph_;
    ForwardingTables tables_;
    std::vector<Target> targets_;  // hosts first
    std::uint32_t host_count_ = 0;
    Indexed<SwitchId, std::vector<std::uint32_t>> hosts_on_;

    Tolls tolls_;
    // By channel, then shift: the flows on it when host i sends to host i + shift. Only while polishing.
    std::vector<std::uint16_t> shift_flows_;
};

}  // namespace weft
