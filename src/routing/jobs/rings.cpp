#include "routing/jobs/rings.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <limits>

#include "base/cancellation.hpp"

namespace weft {
namespace {

// To share a link with another job halves two jobs, while a job that must share one may as well share several.
constexpr float weight_of_a_stranger = 3;
constexpr float weight_of_a_quarrel = 0.25F;
constexpr float cost_of_a_detour = 0.01F;
constexpr float no_way = std::numeric_limits<float>::infinity();
// Where the fabric has too few links, the search must end all the same.
constexpr std::size_t most_ring_rounds = 400, most_rounds_without_gain = 60, most_channels_looked_at = 30'000'000;
constexpr int most_refused_paths = 4;

using RingPath = absl::InlinedVector<ChannelId, 4>;

struct RingFlow {
    std::uint32_t job = 0;
    SwitchId from;
    JobFabric::End to;
    RingPath path;
};

class RingPlacer {
public:
    RingPlacer(const JobFabric& fabric, RouteEditor& editor, std::span<const RingJob> jobs)
        : fabric_(fabric), editor_(editor), jobs_(jobs) {
        for (std::uint32_t job = 0; job < jobs.size(); ++job)
            for_each_flow(*jobs[job].ports, 1, [&](EndPortId from, EndPortId to) { add_flow(job, from, to); });
    }

    void run(const std::stop_token& stop) {
        Score best_score = score();
        std::vector<RingFlow> best;
        const bool has_packed = pack_dense_jobs();
        for (std::size_t round = 0, best_round = 0;
             round < most_ring_rounds && round <= best_round + most_rounds_without_gain; ++round) {
            throw_if_stopped(stop);
            const bool has_tried_some = move_crowded_flows();
            if (const Score now = score(); now > best_score || (round == 0 && has_packed && now == best_score)) {
                best_score = now;
                best = flows_;
                best_round = round;
            }
            if (!has_tried_some || looked_at_ > most_channels_looked_at) break;
        }
        for (const RingFlow& flow : best)
            if (jobs_[flow.job].may_move) editor_.try_route(flow.to.lid, flow.path);
    }

private:
    // The sum over jobs of the slowest flow's share, by ports; and then the sum of all shares.
    using Score = std::pair<double, double>;

    // The cheapest way on from one switch, in the search that `search` counts.
    struct Way {
        std::uint64_t search = 0;
        float cost = 0;
        ChannelId hop;
    };

    // The flows of a job that has few neighbours on one switch take the first free links, and not those that they have.
    // So the links that remain fit together, which later jobs need, since they may not move this one's flows.
    bool pack_dense_jobs() {
        std::vector<std::size_t> counts(jobs_.size());
        for (const RingFlow& flow : flows_) ++counts[flow.job];
        std::vector<RingFlow*> packed;
        for (RingFlow& flow : flows_)
            if (jobs_[flow.job].is_new && 2 * counts[flow.job] >= jobs_[flow.job].ports->port_count())
                packed.push_back(&flow);
        for (const RingFlow* flow : packed) count(*flow, -1);
        takes_first_fit_ = true;
        for (RingFlow* flow : packed) {
            find_path(*flow);
            count(*flow, 1);
        }
        takes_first_fit_ = false;
        return !packed.empty();
    }

    void add_flow(std::uint32_t job, EndPortId source, EndPortId destination) {
        const JobFabric::End from = fabric_.end(source);
        RingFlow flow{job, from.at, fabric_.end(destination)};
        if (!from.at || !flow.to.at) return;
        flow.to.megabits = std::min(flow.to.megabits, from.megabits);
        editor_.for_each_hop(from.at, flow.to.lid, [&](ChannelId hop) { flow.path.push_back(hop); });
        if (flow.path.empty()) return;
        count(flow, 1);
        flows_to_[flow.to.lid].push_back(flows_.size());
        flows_.push_back(std::move(flow));
    }

    void count(const RingFlow& flow, int change) {
        for (const ChannelId hop : flow.path) {
            flow_counts_[hop] += change;
            own_counts_[{hop, flow.job}] += change;
        }
    }

    // How many times slower than its hosts the flow is.
    [[nodiscard]] float slowdown(const RingFlow& flow) const {
        float worst = 1;
        for (const ChannelId hop : flow.path)
            worst = std::max(worst, fabric_.slowness(hop, flow.to.megabits) * flow_counts_[hop]);
        return worst;
    }

    [[nodiscard]] Score score() const {
        std::vector<float> worst(jobs_.size(), 1);
        Score sums;
        for (const RingFlow& flow : flows_) {
            const float times = slowdown(flow);
            worst[flow.job] = std::max(worst[flow.job], times);
            sums.second += 1 / times;
        }
        for (std::size_t job = 0; job < jobs_.size(); ++job)
            sums.first += static_cast<double>(jobs_[job].ports->port_count()) / worst[job];
        return sums;
    }

    // One round. False if no flow that may move is slowed.
    bool move_crowded_flows() {
        bool any = false;
        for (RingFlow& flow : flows_) {
            if (!jobs_[flow.job].may_move || slowdown(flow) <= 1) continue;
            any = true;
            count(flow, -1);
            for (const ChannelId hop : flow.path)
                if (flow_counts_[hop] > 0) quarrels_[hop] += weight_of_a_quarrel;
            find_path(flow);
            count(flow, 1);
        }
        return any;
    }

    // It keeps the path that it has if each better one could close a credit loop.
    void find_path(RingFlow& flow) {
        pinned_.clear();
        for (const std::size_t other : flows_to_[flow.to.lid])
            if (&flows_[other] != &flow)
                for (const ChannelId hop : flows_[other].path) pinned_[graph_[hop].from] = hop;
        refused_.clear();
        for (int attempt = 0; attempt < most_refused_paths; ++attempt) {
            ++searches_;
            if (cheapest_from(flow.from, flow) == no_way) return;
            RingPath path;
            for (SwitchId at = flow.from; at != flow.to.at; at = graph_[path.back()].to) path.push_back(ways_[at].hop);
            if (path == flow.path || editor_.admit(flow.to.lid, path)) {
                flow.path = std::move(path);
                return;
            }
            refused_.push_back(first_refused_hop(flow.to.lid, path));
        }
    }

    // Counted from the destination.
    ChannelId first_refused_hop(Lid lid, std::span<const ChannelId> path) {
        std::size_t first = path.size() - 1;
        while (first > 0 && editor_.admit(lid, path.subspan(first))) --first;
        return path[first];
    }

    float cheapest_from(SwitchId at, const RingFlow& flow) {
        if (at == flow.to.at) return 0;
        Way& way = ways_[at];
        if (way.search == searches_) return way.cost;
        // Until it is known, no way leads back through this switch.
        way = {searches_, no_way};
        Way best = way;
        const SwitchGraph::Distances& distances = fabric_.distances_to(flow.to.at);
        const auto consider = [&](ChannelId hop) {
            const SwitchId next = graph_[hop].to;
            float cost = cost_of(hop, flow) + (distances[next] < distances[at] ? 0 : cost_of_a_detour);
            if (cost < best.cost) cost += cheapest_from(next, flow);
            if (cost < best.cost) best = {searches_, cost, hop};
        };

        // A switch has one entry for a LID, so flows to a host that jobs share stay together once they meet.
        const auto pinned = pinned_.find(at);
        const ChannelId standing = pinned != pinned_.end() ? pinned->second : editor_.hop(at, flow.to.lid);
        const bool is_free = pinned == pinned_.end() && !fabric_.is_frozen(at);
        if (standing && !takes_first_fit_) consider(standing);
        if (is_free)
            for (const ChannelId hop : graph_.channels(at)) {
                if (best.cost == 0) break;
                ++looked_at_;
                if (distances[graph_[hop].to] < distances[at] && std::ranges::count(refused_, hop) == 0) consider(hop);
            }
        if (standing && takes_first_fit_) consider(standing);
        way = best;
        return best.cost;
    }

    [[nodiscard]] float cost_of(ChannelId hop, const RingFlow& flow) const {
        const float slowness = fabric_.slowness(hop, flow.to.megabits);
        const int all = flow_counts_[hop];
        if (all == 0) return slowness - 1;
        const auto found = own_counts_.find({hop, flow.job});
        const int own = found == own_counts_.end() ? 0 : found->second;
        return (slowness * (1 + ((own + (weight_of_a_stranger * (all - own))) * (1 + quarrels_[hop])))) - 1;
    }

    const JobFabric& fabric_;
    RouteEditor& editor_;
    const SwitchGraph& graph_ = editor_.graph();
    std::span<const RingJob> jobs_;

    std::vector<RingFlow> flows_;
    absl::flat_hash_map<Lid, absl::InlinedVector<std::size_t, 1>> flows_to_;
    PerChannel<int> flow_counts_{graph_};
    absl::flat_hash_map<std::pair<ChannelId, std::uint32_t>, int> own_counts_;  // by job
    PerChannel<float> quarrels_{graph_};

    // For the flow that is being placed.
    PerSwitch<Way> ways_{graph_};
    absl::flat_hash_map<SwitchId, ChannelId> pinned_;
    std::vector<ChannelId> refused_;
    bool takes_first_fit_ = false;
    std::uint64_t searches_ = 0;
    std::size_t looked_at_ = 0;
};

}  // namespace

void place_rings(const JobFabric& fabric, RouteEditor& editor, std::span<const RingJob> jobs,
                 const std::stop_token& stop) {
    RingPlacer(fabric, editor, jobs).run(stop);
}

}  // namespace weft
