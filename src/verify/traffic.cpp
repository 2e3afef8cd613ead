#include "verify/traffic.hpp"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "base/text.hpp"
#include "verify/route_tree.hpp"

namespace weft {
namespace {

struct LoadSums {
    std::vector<std::uint64_t> routes;  // by slot
    std::uint64_t pairs = 0;
    unsigned max_hops = 0;
    Indexed<SwitchId, unsigned> hops, senders;  // scratch

    void add(const Wiring& wiring, const RouteTree& tree) {
        hops.resize(tree.ports.size());
        senders.resize(tree.ports.size());
        for (const SwitchId at : tree.order) {
            const bool arrives = tree.fates[at] == RouteTree::Fate::arrives;
            hops[at] = arrives && tree.next[at] ? hops[tree.next[at].id] + 1 : 0;
            senders[at] = arrives ? wiring.present_hosts(at) - unsigned{at == tree.target.at.id} : 0;
            pairs += senders[at];
            if (senders[at] > 0) max_hops = std::max(max_hops, hops[at]);
        }
        for (std::size_t index = tree.order.size(); index-- > 0;) {
            const SwitchId at = tree.order[index];
            if (hops[at] == 0) continue;
            routes[wiring.slot({at, tree.ports[at]})] += senders[at];
            senders[tree.next[at].id] += senders[at];
        }
    }
};

// For each host, the one that it sends to.
using Pattern = std::vector<std::uint32_t>;

class FlowModel {
public:
    FlowModel(const Topology& topology, const Lfts& tables) : wiring_(topology), tables_(tables) {
        for (const EndPortId id : topology.end_ports())
            if (wiring_.target(topology[id].lid).is_present_host) hosts_.push_back(topology[id]);
        std::ranges::sort(hosts_, [&](const EndPort& a, const EndPort& b) {
            const std::string& first = topology[a.at.node].description;
            const std::string& second = topology[b.at.node].description;
            if (first != second) return natural_less(first, second);
            return std::pair(topology.node_of(a.attachment.id).guid, a.attachment.port) <
                   std::pair(topology.node_of(b.attachment.id).guid, b.attachment.port);
        });
    }

    [[nodiscard]] std::size_t host_count() const { return hosts_.size(); }

    // The mean bandwidth over `count` patterns. They are drawn in order and only measured in parallel, so the result
    // does not depend on the threads.
    double mean_share(std::size_t count, auto&& draw) const {
        constexpr std::size_t batch = 32;
        std::vector<double> shares(count);
        for (std::size_t first = 0; first < count; first += batch) {
            std::vector<Pattern> patterns(std::min(batch, count - first));
            std::ranges::generate(patterns, std::ref(draw));
            tbb::parallel_for(std::size_t{0}, patterns.size(),
                              [&](std::size_t i) { shares[first + i] = share(patterns[i]); });
        }
        return std::accumulate(shares.begin(), shares.end(), 0.0) / count;
    }

private:
    // Appends the links on the way. False if it does not arrive.
    bool trace(const EndPort& from, const EndPort& to, std::vector<std::uint32_t>& links) const {
        SwitchId at = from.attachment.id;
        for (std::size_t hops = 0; at && hops < wiring_.switches().size(); ++hops) {
            const SwitchPort out{at, table_of(tables_, at)[to.lid]};
            if (out == to.attachment) return true;
            at = wiring_.cable(out).far.id;
            if (at) links.push_back(wiring_.slot(out));
        }
        return false;
    }

    [[nodiscard]] double share(const Pattern& pattern) const {
        std::vector<std::uint32_t> links, ends{0};
        for (std::size_t host = 0; host < hosts_.size(); ++host)
            if (trace(hosts_[host], hosts_[pattern[host]], links))
                ends.push_back(links.size());
            else
                links.resize(ends.back());
        std::vector<std::uint16_t> flows(wiring_.slot_count());
        for (const std::uint32_t link : links) ++flows[link];
        double sum = 0;
        for (std::size_t flow = 1; flow < ends.size(); ++flow) {
            std::uint16_t fullest = 1;
            for (std::size_t hop = ends[flow - 1]; hop < ends[flow]; ++hop)
                fullest = std::max(fullest, flows[links[hop]]);
            sum += 1.0 / fullest;
        }
        return sum / hosts_.size();
    }

    Wiring wiring_;
    const Lfts& tables_;
    std::vector<EndPort> hosts_;
};

}  // namespace

LinkLoads measure_link_loads(const Topology& topology, const Lfts& tables) {
    const Wiring wiring(topology);
    tbb::enumerable_thread_specific<LoadSums> by_thread(LoadSums{std::vector<std::uint64_t>(wiring.slot_count())});
    tbb::parallel_for(std::size_t{0}, block_count(wiring, tables), [&](std::size_t block) {
        LoadSums& sums = by_thread.local();
        for_each_route_tree(wiring, tables, block, [&](const RouteTree& tree) {
            if (tree.target.is_present_host) sums.add(wiring, tree);
        });
    });

    LinkLoads loads;
    double hops = 0, pairs = 0;
    for (const SwitchId at : wiring.switches())
        for (const PortNum port : wiring.ports(at)) {
            if (const Wiring::Cable cable = wiring.cable({at, port}); !cable.far || cable.held_out) continue;
            std::uint64_t routes = 0;
            for (const LoadSums& sums : by_thread) routes += sums.routes[wiring.slot({at, port})];
            ++loads.links;
            loads.idle_links += routes == 0;
            hops += routes;
            if (routes > loads.max_routes) loads.fullest = {at, port};
            loads.max_routes = std::max(loads.max_routes, routes);
        }
    for (const LoadSums& sums : by_thread) {
        pairs += sums.pairs;
        loads.max_hops = std::max(loads.max_hops, sums.max_hops);
    }
    loads.mean_hops = hops / std::max(pairs, 1.0);
    loads.mean_routes = hops / std::max<std::size_t>(loads.links, 1);
    return loads;
}

Bandwidth measure_bandwidth(const Topology& topology, const Lfts& tables, std::size_t patterns) {
    const FlowModel model(topology, tables);
    const std::size_t hosts = model.host_count();
    if (hosts < 2 || patterns == 0) return {};

    std::mt19937 random(1);
    std::vector<std::size_t> shifts(hosts - 1);
    std::iota(shifts.begin(), shifts.end(), 1);
    std::shuffle(shifts.begin(), shifts.end(), random);

    Pattern pattern(hosts);
    Bandwidth bandwidth;
    bandwidth.shift = model.mean_share(std::min(patterns, shifts.size()), [&, next = shifts.begin()]() mutable {
        std::iota(pattern.begin(), pattern.end(), 0);
        std::ranges::rotate(pattern, pattern.begin() + *next++);
        return pattern;
    });
    bandwidth.random = model.mean_share(patterns, [&] {
        std::shuffle(pattern.begin(), pattern.end(), random);
        return pattern;
    });
    return bandwidth;
}

}  // namespace weft
