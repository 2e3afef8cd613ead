#include "routing/engines/tree/funnels.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "base/cancellation.hpp"
#include "routing/engines/tree/funnel_balancer.hpp"

namespace weft {
namespace {

using LftEntries = Indexed<SwitchId, std::span<PortNum>>;
constexpr std::size_t batch_size = TargetBatch::most_targets;

// The routes to a batch of switches, on their way from distances through the balancer into the LFTs.
class BatchRouter {
public:
    BatchRouter(const SwitchGraph& graph, const UpDown& up_down, const LftEntries& entries)
        : graph_(graph), entries_(entries), batch_(graph, up_down) {}

    // Finds the paths, and routes the LIDs of switches and aggregation nodes, which need no balance. `turns` rotate the
    // choice of ports from one target to the next.
    void route_management(std::span<const SwitchId> targets, TargetBatch::PerTarget<std::size_t> turns) {
        batch_.find_paths(targets);
        batch_.choose_ports(turns, ports_);
        TargetBatch::Ports later_ports;
        for (unsigned offset = 0;; ++offset) {
            const std::vector<ManagementLid> lids = management_lids(targets, offset);
            if (lids.empty()) return;
            if (offset > 0) batch_.choose_ports(turns, later_ports);
            for (const SwitchId at : graph_.switches()) {
                const auto ports = (offset == 0 ? ports_ : later_ports)[at];
                const std::span<PortNum> entries = entries_[at];
                for (const auto [lid, target] : lids)
                    if (ports[target] != no_port) entries[lid.value()] = ports[target];
            }
            for (std::size_t& turn : turns) ++turn;
        }
    }

    // `first` is the place of the first of these groups among all.
    void prepare(std::span<const HostGroup> groups, std::size_t first) {
        std::vector<SwitchId> targets;
        TargetBatch::PerTarget<std::size_t> turns{};
        for (const HostGroup& group : groups) {
            turns[targets.size()] = ++first;
            targets.push_back(group.front().at.id);
        }
        route_management(targets, turns);
        leaves_.resize(groups.size());
        for (std::size_t index = 0; index < groups.size(); ++index) {
            LeafRoutes& leaf = leaves_[index];
            leaf.hosts = &groups[index];
            batch_.copy_distances(index, leaf.distances);
            leaf.usual_ports.resize(ports_.size());
            std::ranges::transform(ports_, leaf.usual_ports.begin(), [index](const auto& all) { return all[index]; });
        }
    }

    void balance(FunnelBalancer& balancer) {
        for (LeafRoutes& leaf : leaves_) balancer.route(leaf);
    }

    void write_tables() {
        std::vector<std::uint16_t> lids;
        for (const LeafRoutes& leaf : leaves_)
            for (const Lid lid : leaf.lids) lids.push_back(lid.value());
        const tbb::blocked_range<std::size_t> strips(0, (entries_.size() + strip_width - 1) / strip_width, 4);
        tbb::parallel_for(strips, [&](const auto& range) {
            std::vector<Strip> tile(lids.size());
            for (std::size_t strip = range.begin(); strip < range.end(); ++strip) {
                const NumberRange<SwitchId> switches(strip * strip_width,
                                                     std::min((strip + 1) * strip_width, entries_.size()));
                gather(switches, tile.data());
                for (const SwitchId at : switches)
                    if (!entries_[at].empty()) write(at, lids.data(), tile.data());
            }
        });
    }

private:
    // Columns go into the LFTs by way of a tile that fits the cache: a strip of each column, for a few switches.
    static constexpr std::size_t strip_width = 64;
    using Strip = std::array<std::uint8_t, strip_width>;

    struct ManagementLid {
        Lid lid;
        std::uint16_t target;  // its place in the batch
    };

    // Those that are `offset` after their port's first.
    [[nodiscard]] std::vector<ManagementLid> management_lids(std::span<const SwitchId> targets, unsigned offset) const {
        std::vector<ManagementLid> lids;
        for (std::uint16_t target = 0; const SwitchId at : targets) {
            for (const Destination& destination : graph_.destinations(at))
                if (!destination.is_host && offset < destination.lids().size())
                    lids.push_back({destination.lid + offset, target});
            ++target;
        }
        return lids;
    }

    void gather(NumberRange<SwitchId> switches, Strip* tile) const {
        const auto strip_of = [&](const LeafRoutes::Column& column) {
            Strip strip{};
            const PortNum* const first = &column[*switches.begin()];
            if (switches.size() == strip_width) {
                std::memcpy(strip.data(), first, strip_width);
                __builtin_prefetch(first + strip_width);
            } else {
                std::memcpy(strip.data(), first, switches.size());
            }
            return strip;
        };
        for (const LeafRoutes& leaf : leaves_) {
            const Strip usual = strip_of(leaf.usual_ports);
            for (const LeafRoutes::Column& column : std::span(leaf.columns).first(leaf.lids.size())) {
                Strip ports = strip_of(column);
                for (std::size_t index = 0; index < strip_width; ++index) {
                    const std::uint8_t own = ports[index], otherwise = usual[index];
                    ports[index] = own == no_port.value() ? otherwise : own;
                }
                *tile++ = ports;
            }
        }
    }

    void write(SwitchId at, const std::uint16_t* lids, const Strip* tile) const {
        PortNum* const entries = entries_[at].data();
        const std::size_t place = at.value() % strip_width;
        const SwitchId soon{at.value() + 2};
        const std::span<const PortNum> later = entries_.has(soon) ? entries_[soon] : entries_[at];
        for (const LeafRoutes& leaf : leaves_) {
            const std::size_t count = leaf.lids.size();
            if (!later.empty()) __builtin_prefetch(&later[lids[0]]);
            // Otherwise it is the leaf itself, which has its entries, or has no way there.
            if (leaf.usual_ports[at] != no_port) {
#pragma GCC unroll 4
                for (std::size_t index = 0; index < count; ++index) entries[lids[index]] = PortNum{tile[index][place]};
            }
            lids += count;
            tile += count;
        }
    }

    const SwitchGraph& graph_;
    const LftEntries& entries_;
    TargetBatch batch_;
    TargetBatch::Ports ports_;
    std::vector<LeafRoutes> leaves_;
};

// Routes the LIDs on the switches that are in no group.
void route_other_switches(const SwitchGraph& graph, const UpDown& up_down, std::span<const HostGroup> groups,
                          const LftEntries& entries, const std::stop_token& stop) {
    PerSwitch<bool> is_routed(graph);
    for (const HostGroup& group : groups) is_routed[group.front().at.id] = true;
    std::vector<SwitchId> targets;
    std::vector<std::size_t> places;
    for (std::size_t place = 0; const SwitchId at : graph.switches()) {
        if (!is_routed[at]) {
            targets.push_back(at);
            places.push_back(place);
        }
        ++place;
    }
    const tbb::blocked_range<std::size_t> batches(0, (targets.size() + batch_size - 1) / batch_size, 8);
    tbb::parallel_for(batches, [&](const auto& range) {
        BatchRouter router(graph, up_down, entries);
        for (std::size_t batch = range.begin(); batch < range.end() && !stop.stop_requested(); ++batch) {
            const std::size_t first = batch * batch_size, count = std::min(batch_size, targets.size() - first);
            TargetBatch::PerTarget<std::size_t> turns{};
            std::ranges::copy(std::span(places).subspan(first, count), turns.begin());
            router.route_management(std::span(targets).subspan(first, count), turns);
        }
    });
    throw_if_stopped(stop);
}

}  // namespace

std::vector<HostGroup> group_by_switch(const SwitchGraph& graph, std::span<const Destination> hosts) {
    Indexed<SwitchId, std::vector<std::size_t>> members(graph.switch_slots());
    std::map<std::size_t, std::size_t> gaps{{1, 0}};
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        std::vector<std::size_t>& own = members[hosts[index].at.id];
        if (!own.empty()) ++gaps[index - own.back()];
        own.push_back(index);
    }
    // The most common distance, in name order, between two hosts of one switch: 1 in a plain tree, and the number of
    // rails in a rail-optimised one.
    const std::size_t stride = std::ranges::max_element(gaps, {}, [](const auto& gap) { return gap.second; })->first;

    std::vector<HostGroup> groups;
    for (std::size_t first = 0; first < hosts.size(); ++first) {
        for (std::size_t index = first; index < hosts.size() && !members[hosts[index].at.id].empty();) {
            const std::vector<std::size_t> own = std::exchange(members[hosts[index].at.id], {});
            HostGroup& group = groups.emplace_back();
            for (const std::size_t member : own) group.push_back(hosts[member]);
            index = own.back() + stride;
        }
    }
    return groups;
}

Lfts route_by_funnels(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down,
                      std::span<const HostGroup> groups, const HostCounts& senders, const std::stop_token& stop) {
    Lfts tables = graph.delivery_tables();
    const LftEntries entries = edit_all_entries(tables);
    FunnelBalancer balancer(graph, levels, up_down, senders);

    // While one batch is balanced, the one before it is written and the one after it prepared.
    std::array routers{BatchRouter(graph, up_down, entries), BatchRouter(graph, up_down, entries)};
    const std::size_t batches = (groups.size() + batch_size - 1) / batch_size;
    for (std::size_t step = 0; step < batches + 2; ++step) {
        throw_if_stopped(stop);
        tbb::parallel_for(0, 2, [&](int job) {
            BatchRouter& router = routers[(step + job) % 2];
            if (job == 0) {
                if (step >= 1 && step <= batches) router.balance(balancer);
                return;
            }
            if (step >= 2) router.write_tables();
            if (const std::size_t first = step * batch_size; step < batches)
                router.prepare(groups.subspan(first, std::min(batch_size, groups.size() - first)), first);
        });
    }
    route_other_switches(graph, up_down, groups, entries, stop);
    return tables;
}

}  // namespace weft
