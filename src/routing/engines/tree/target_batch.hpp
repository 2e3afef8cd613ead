// The shortest up/down paths to many target switches at once.
//
// A large tree has thousands of targets, and the paths to each take a look at every cable. That look is the same for
// every target, so each switch holds a short array with an item for each, and compilers turn the loops over it into
// vector instructions. Next hops are not listed, as in NextHops: they follow from the distances.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "routing/engines/up_down.hpp"

namespace weft {

// Each switch's distance to one target, in hops.
struct UpDownDistances {
    static constexpr std::uint16_t unreachable = UINT16_MAX - 1;

    // Whether a hop is on a shortest path. A switch that can reach the target by descending must do so.
    [[nodiscard]] bool leads_there(SwitchId from, SwitchId to, bool is_upward) const {
        return is_upward ? descending[from] == unreachable && hops[from] == hops[to] + 1
                         : descending[from] == descending[to] + 1;
    }

    Indexed<SwitchId, std::uint16_t> hops;
    Indexed<SwitchId, std::uint16_t> descending;  // by a path that never climbs
};

// Every hop counts as one, whatever its weight.
class TargetBatch {
public:
    static constexpr std::size_t most_targets = 16;
    template <class T>
    using PerTarget = std::array<T, most_targets>;
    using Ports = Indexed<SwitchId, PerTarget<PortNum>>;

    TargetBatch(const SwitchGraph& graph, const UpDown& up_down) : graph_(graph), up_down_(up_down) {}

    void find_paths(std::span<const SwitchId> targets);

    // `target` is a place in the batch.
    void copy_distances(std::size_t target, UpDownDistances& distances) const;
    // Each switch's port toward each target: of its n equally good ones, number `turn` modulo n. It is `no_port` at the
    // target itself, and where there is no path.
    void choose_ports(const PerTarget<std::size_t>& turns, Ports& ports) const;

private:
    using Numbers = PerTarget<std::uint16_t>;

    void for_each_hop(SwitchId from, auto visit) const;

    const SwitchGraph& graph_;
    const UpDown& up_down_;
    Indexed<SwitchId, Numbers> hops_, descending_;
    Indexed<SwitchId, std::uint8_t> descends_;  // to any of the targets
};

}  // namespace weft
