// Balances the routes of a whole fabric by rerouting: it removes the routes to one destination, lays them again where
// they meet the least traffic to all the others, and goes on to the next destination. Routes take only turns that their
// VL allows or can still accept, so they never hold a credit loop.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "routing/engines/general/layers.hpp"
#include "routing/engines/general/sink_tree.hpp"
#include "routing/engines/stage.hpp"

namespace weft {

class Balancer {
public:
    // Starts from the routes in the tables, if they have any.
    Balancer(const SwitchGraph& graph, Lfts tables);

    // What a switch falls back on when every other turn is refused. The turns of that fallback must be in the layers.
    enum class Escape : std::uint8_t { backbone, present_route };

    // Routes each destination again from scratch, cheapest path first.
    void regrow(Layers& layers, Escape escape, const Stage& stage);
    // Moves single switches to cheaper next hops, going over all hosts `passes` times. It also counts collisions in
    // shift patterns, in which host i sends to host i + k.
    void polish(Layers& layers, unsigned passes, const Stage& stage);
    // Adds the LIDs that regrow() and polish() leave out.
    Lfts finish(Layers& layers) &&;

    // Before finish(), these hold only each host's first LID, and one LID of each switch without hosts.
    [[nodiscard]] const Lfts& tables() const { return tables_; }
    [[nodiscard]] const LinkCosts& link_costs() const { return link_costs_; }
    // The link costs summed over all flows. Lower is better.
    [[nodiscard]] double congestion() const;
    // About how many hops one pass looks at.
    [[nodiscard]] std::size_t pass_size() const;
    // How many optional passes fit in a fixed amount of work, of under a second. It counts work and not time, so that
    // the routes do not depend on the machine.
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
    // The k of the shift pattern in which host `from` sends to the target.
    [[nodiscard]] std::uint32_t shift(std::uint32_t from, const Target& to) const {
        return *to.host >= from ? *to.host - from : *to.host + host_count_ - from;
    }
    void count(const Target& target, const SinkTree& tree, int sign);
    void count_shifts(const Target& target, const SinkTree& tree, int sign);
    [[nodiscard]] float cost_of_route(const SinkTree& tree, ChannelId first, std::span<const std::uint32_t> shifts,
                                      float limit) const;
    void move_switches(const Target& target, SinkTree& tree) const;
    void add_further_lids(const Target& target, SinkTree& tree);

    const SwitchGraph* graph_;
    Lfts tables_;
    std::vector<Target> targets_;  // hosts first
    std::uint32_t host_count_ = 0;
    Indexed<SwitchId, std::vector<std::uint32_t>> hosts_on_;

    LinkCosts link_costs_;
    // By channel, then shift: the flows on it when host i sends to host i + shift. Only while polishing.
    std::vector<std::uint16_t> shift_flows_;
};

}  // namespace weft
