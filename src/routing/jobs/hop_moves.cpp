#include "routing/jobs/hop_moves.hpp"

#include <limits>
#include <queue>

#include "base/cancellation.hpp"

namespace weft {
namespace {

constexpr int most_moving_rounds = 2;
// In meetings of flows. A smaller gain is not worth an SMP.
constexpr float least_gain_of_a_move = 0.05F;

class HopMover {
public:
    HopMover(const JobFabric& fabric, RouteEditor& editor, StepLoads& loads, const SpreadLimits& limits)
        : fabric_(fabric), editor_(editor), loads_(loads), limits_(limits) {}

    void run() {
        const std::size_t most_work = loads_.work() + limits_.work;
        for (int round = 0; round < most_moving_rounds && std::exchange(has_moved_, false); ++round)
            for (const Receiver& receiver : loads_.receivers()) {
                throw_if_stopped(limits_.stop);
                if (loads_.work() > most_work) return;
                if (limits_.kept.contains(receiver.end.lid)) continue;
                loads_.count(receiver, -1);
                improve_routes_to(receiver);
                loads_.count(receiver, 1);
            }
    }

private:
    using Receiver = StepLoads::Receiver;
    using Bundle = std::vector<StepLoads::Flows>;  // all that have come to one switch

    // The farthest flows go first, so that those that pass a switch arrive there together.
    void improve_routes_to(const Receiver& receiver) {
        const JobFabric::End& to = receiver.end;
        const SwitchGraph::Distances& distances = fabric_.distances_to(to.at);
        const auto bundle_at = [&](SwitchId at) -> Bundle& {
            if (bundles_[at].empty()) waiting_.emplace(distances[at], at);
            return bundles_[at];
        };
        for (const StepLoads::Flows flows : receiver.senders) bundle_at(flows.at).push_back(flows);
        ++turn_;
        while (!waiting_.empty()) {
            const SwitchId at = waiting_.top().second;
            waiting_.pop();
            Bundle& flows = bundles_[at];
            // An entry must not move once flows have passed it, nor if it may carry flows that are not played out.
            const bool is_first_visit = std::exchange(visits_[at], turn_) != turn_;
            const bool sees_all = receiver.has_all_senders || flows.front().at == at;
            if (is_first_visit && sees_all && may_move(at, to.lid)) improve(at, to, flows);
            if (const ChannelId hop = editor_.hop(at, to.lid)) {
                Bundle& onward = bundle_at(graph_[hop].to);
                onward.insert(onward.end(), flows.begin(), flows.end());
            }
            flows.clear();
        }
    }

    [[nodiscard]] bool may_move(SwitchId at, Lid lid) const {
        return !fabric_.is_frozen(at) &&
               (editor_.changed_blocks() < limits_.blocks || editor_.has_changed_block(at, lid));
    }

    void improve(SwitchId at, const JobFabric::End& to, const Bundle& flows) {
        const SwitchGraph::Distances& distances = fabric_.distances_to(to.at);
        const ChannelId standing = editor_.hop(at, to.lid);
        if (!standing) return;
        std::optional<float> least;
        ChannelId best;
        for (const ChannelId hop : graph_.channels(at)) {
            if (hop == standing || distances[graph_[hop].to] >= distances[at]) continue;
            if (!least) least = meetings(standing, to, flows, std::numeric_limits<float>::max()) - least_gain_of_a_move;
            if (const float cost = meetings(hop, to, flows, *least); cost < *least) {
                least = cost;
                best = hop;
            }
        }
        if (best) has_moved_ |= editor_.try_route(to.lid, std::span(&best, 1));
    }

    // If the flows take this hop, and then the routes that stand. It stops at `limit`.
    [[nodiscard]] float meetings(ChannelId hop, const JobFabric::End& to, const Bundle& bundle, float limit) const {
        float sum = 0;
        for (; hop && sum < limit; hop = editor_.hop(graph_[hop].to, to.lid))
            for (const StepLoads::Flows flows : bundle) sum += loads_.meetings(hop, flows, to.megabits);
        return sum;
    }

    const JobFabric& fabric_;
    RouteEditor& editor_;
    const SwitchGraph& graph_ = editor_.graph();
    StepLoads& loads_;
    const SpreadLimits& limits_;
    bool has_moved_ = true;

    // For the port whose turn it is.
    PerSwitch<Bundle> bundles_{graph_};
    std::priority_queue<std::pair<std::uint16_t, SwitchId>> waiting_;
    PerSwitch<std::size_t> visits_{graph_};
    std::size_t turn_ = 0;
};

}  // namespace

void move_hops(const JobFabric& fabric, RouteEditor& editor, StepLoads& loads, const SpreadLimits& limits) {
    HopMover(fabric, editor, loads, limits).run();
}

}  // namespace weft
