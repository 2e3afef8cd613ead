#include "routing/jobs/route_trades.hpp"

#include <absl/container/inlined_vector.h>

#include <limits>
#include <map>

#include "base/cancellation.hpp"

namespace weft {
namespace {

constexpr int most_trading_rounds = 4;
// In meetings for each flow. A smaller gain is not worth the SMPs.
constexpr float least_gain_of_a_trade = 0.005F;
// Two ports' routes, taken in turn, can lead in a circle.
constexpr std::size_t longest_borrowed_path = 16;

class RouteTrader {
public:
    RouteTrader(const JobFabric& fabric, RouteEditor& editor, StepLoads& loads, const SpreadLimits& limits)
        : fabric_(fabric), editor_(editor), loads_(loads), limits_(limits) {}

    void run() {
        const std::size_t most_work = loads_.work() + limits_.work;
        bool has_traded = true;
        for (int round = 0; round < most_trading_rounds && std::exchange(has_traded, false); ++round)
            for (const Group& group : groups())
                for (std::size_t first = 0; first + 1 < group.size(); ++first) {
                    throw_if_stopped(limits_.stop);
                    if (loads_.work() > most_work || editor_.changed_blocks() > limits_.blocks) return;
                    has_traded |= trade_with_best(*group[first], std::span(group).subspan(first + 1));
                }
    }

private:
    using Receiver = StepLoads::Receiver;
    using Group = std::vector<const Receiver*>;
    using Path = absl::InlinedVector<ChannelId, 6>;

    // By their own switch, or by the one before it.
    [[nodiscard]] std::vector<Group> groups() const {
        std::map<SwitchId, Group> own, before;
        for (const Receiver& receiver : loads_.receivers()) {
            if (limits_.kept.contains(receiver.end.lid)) continue;
            own[receiver.end.at].push_back(&receiver);
            const SwitchGraph::Distances& distances = fabric_.distances_to(receiver.end.at);
            const SwitchId farthest =
                std::ranges::max(receiver.senders, {}, [&](auto flows) { return distances[flows.at]; }).at;
            // With no choice of way above that switch, such a trade would change nothing.
            if (distances[farthest] <= 2) continue;
            ChannelId last;
            editor_.for_each_hop(farthest, receiver.end.lid, [&](ChannelId hop) { last = hop; });
            if (last) before[graph_[last].from].push_back(&receiver);
        }
        std::vector<Group> all;
        for (auto* by_switch : {&own, &before})
            for (auto& [at, group] : *by_switch) all.push_back(std::move(group));
        return all;
    }

    bool trade_with_best(const Receiver& one, std::span<const Receiver* const> others) {
        loads_.count(one, -1);
        const Receiver* best = nullptr;
        float best_gain = least_gain_of_a_trade * static_cast<float>(flow_count(one));
        for (const Receiver* other : others) {
            loads_.count(*other, -1);
            const float gain = price(one, one) + price(*other, *other) - price(one, *other) - price(*other, one);
            loads_.count(*other, 1);
            if (gain > best_gain) std::tie(best, best_gain) = std::pair(other, gain);
        }
        if (best != nullptr) {
            loads_.count(*best, -1);
            const std::vector<Path> ours = borrowed_paths(one, *best), theirs = borrowed_paths(*best, one);
            for (const Path& path : ours) editor_.try_route(one.end.lid, path);
            for (const Path& path : theirs) editor_.try_route(best->end.lid, path);
            loads_.count(*best, 1);
        }
        loads_.count(one, 1);
        return best != nullptr;
    }

    static std::size_t flow_count(const Receiver& receiver) {
        std::size_t count = 0;
        for (const StepLoads::Flows flows : receiver.senders) count += flows.count;
        return count;
    }

    // The way to `receiver` that takes the hops of `lender` wherever they bring it nearer. False if it does not arrive.
    bool follow(SwitchId at, const Receiver& receiver, const Receiver& lender, auto visit) const {
        const SwitchGraph::Distances& distances = fabric_.distances_to(receiver.end.at);
        for (std::size_t hops = 0; at != receiver.end.at; ++hops) {
            ChannelId hop = editor_.hop(at, lender.end.lid);
            if (!hop || distances[graph_[hop].to] >= distances[at] || fabric_.is_frozen(at))
                hop = editor_.hop(at, receiver.end.lid);
            if (!hop || hops == longest_borrowed_path) return false;
            visit(hop);
            at = graph_[hop].to;
        }
        return true;
    }

    [[nodiscard]] float price(const Receiver& receiver, const Receiver& lender) const {
        float sum = 0;
        for (const StepLoads::Flows flows : receiver.senders)
            if (!follow(flows.at, receiver, lender,
                        [&](ChannelId hop) { sum += loads_.meetings(hop, flows, receiver.end.megabits); }))
                return std::numeric_limits<float>::quiet_NaN();  // no gain compares with it
        return sum;
    }

    [[nodiscard]] std::vector<Path> borrowed_paths(const Receiver& receiver, const Receiver& lender) const {
        std::vector<Path> paths;
        for (const StepLoads::Flows flows : receiver.senders) {
            Path& path = paths.emplace_back();
            follow(flows.at, receiver, lender, [&](ChannelId hop) { path.push_back(hop); });
        }
        return paths;
    }

    const JobFabric& fabric_;
    RouteEditor& editor_;
    const SwitchGraph& graph_ = editor_.graph();
    StepLoads& loads_;
    const SpreadLimits& limits_;
};

}  // namespace

void trade_routes(const JobFabric& fabric, RouteEditor& editor, StepLoads& loads, const SpreadLimits& limits) {
    RouteTrader(fabric, editor, loads, limits).run();
}

}  // namespace weft
