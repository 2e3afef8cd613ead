#include "routing/engines/tree/target_batch.hpp"

#include <algorithm>

namespace weft {
namespace {

using TargetNumbers = TargetBatch::PerTarget<std::uint16_t>;
constexpr std::size_t batch_width = TargetBatch::most_targets;
constexpr std::uint16_t too_far = UpDownDistances::unreachable;

constexpr TargetNumbers for_all_targets(std::uint16_t value) {
    TargetNumbers numbers{};
    numbers.fill(value);
    return numbers;
}

// Unrolled into whole vectors, which can then stay in registers.
void for_each_target(auto visit) {
    for (std::size_t target = 0; target < batch_width / 2; ++target) visit(target);
    for (std::size_t target = batch_width / 2; target < batch_width; ++target) visit(target);
}

// One more than the least distance at the far ends of the hops.
TargetNumbers distance_by(std::span<const UpDown::Hop> hops, const Indexed<SwitchId, TargetNumbers>& distances) {
    TargetNumbers least = for_all_targets(too_far - 1);
    for (const UpDown::Hop& hop : hops) {
        const TargetNumbers& beyond = distances[hop.to];
        for_each_target([&](std::size_t target) { least[target] = std::min(least[target], beyond[target]); });
    }
    for (std::uint16_t& distance : least) ++distance;
    return least;
}

}  // namespace

void TargetBatch::find_paths(std::span<const SwitchId> targets) {
    descending_.assign(graph_.switch_slots(), for_all_targets(too_far));
    descends_.assign(graph_.switch_slots(), 0);
    for (std::size_t target = 0; target < targets.size(); ++target) {
        descending_[targets[target]][target] = 0;
        descends_[targets[target]] = 1;
    }
    const std::span<const SwitchId> order = up_down_.order();
    for (auto at = order.rbegin(); at != order.rend(); ++at) {
        if (descends_[*at] == 0) continue;
        const TargetNumbers below = distance_by(up_down_.downward(*at), descending_);
        TargetNumbers& own = descending_[*at];
        for_each_target([&](std::size_t target) { own[target] = std::min(own[target], below[target]); });
        for (const UpDown::Hop& hop : up_down_.upward(*at)) descends_[hop.to] = 1;
    }
    hops_ = descending_;
    for (const SwitchId at : order) {
        const TargetNumbers above = distance_by(up_down_.upward(at), hops_);
        TargetNumbers& own = hops_[at];
        for_each_target(
            [&](std::size_t target) { own[target] = own[target] == too_far ? above[target] : own[target]; });
    }
}

void TargetBatch::copy_distances(std::size_t target, UpDownDistances& distances) const {
    distances.hops.resize(hops_.size());
    distances.descending.resize(hops_.size());
    for (const SwitchId at : hops_.ids()) {
        distances.hops[at] = hops_[at][target];
        distances.descending[at] = descending_[at][target];
    }
}

// Calls `visit(target, port, is_choice)` for each hop from a switch and each target. A target's choices come in port
// order.
void TargetBatch::for_each_hop(SwitchId from, auto visit) const {
    const auto visit_all = [&](std::span<const UpDown::Hop> hops, const auto& distances, const TargetNumbers& wanted) {
        for (const UpDown::Hop& hop : hops) {
            const TargetNumbers& beyond = distances[hop.to];
            const std::uint16_t port = hop.port.value();
            for_each_target([&](std::size_t target) { visit(target, port, beyond[target] == wanted[target]); });
        }
    };
    // The distance that the next switch must have. No switch has UINT16_MAX, or one less than `too_far`.
    TargetNumbers upward{}, downward{};
    const TargetNumbers &hops = hops_[from], &descending = descending_[from];
    for_each_target([&](std::size_t target) {
        upward[target] = (descending[target] == too_far ? hops[target] : 0) - 1;
        downward[target] = descending[target] - 1;
    });
    visit_all(up_down_.upward(from), hops_, upward);
    if (descends_[from] != 0) visit_all(up_down_.downward(from), descending_, downward);
}

void TargetBatch::choose_ports(const PerTarget<std::size_t>& turns, Ports& ports) const {
    ports.resize(graph_.switch_slots());
    TargetNumbers last_counts{}, places{};
    for (const SwitchId at : graph_.switches()) {
        TargetNumbers counts{};
        for_each_hop(at,
                     [&](std::size_t target, std::uint16_t, bool is_choice) { counts[target] += is_choice ? 1 : 0; });
        // Division is slow, and a switch mostly has as many choices as the one before it.
        if (std::exchange(last_counts, counts) != counts)
            for (std::size_t target = 0; target < batch_width; ++target)
                places[target] = static_cast<std::uint32_t>(turns[target]) % std::max<std::uint32_t>(counts[target], 1);

        TargetNumbers to_skip = places, chosen = for_all_targets(no_port.value());
        for_each_hop(at, [&](std::size_t target, std::uint16_t port, bool is_choice) {
            chosen[target] = (is_choice & (to_skip[target] == 0)) != 0 ? port : chosen[target];
            to_skip[target] -= is_choice ? 1 : 0;
        });
        std::ranges::transform(chosen, ports[at].begin(), [](std::uint16_t port) { return PortNum{port}; });
    }
}

}  // namespace weft
