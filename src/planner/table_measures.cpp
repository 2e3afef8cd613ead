#include "planner/table_measures.hpp"

#include <algorithm>

#include "verify/route_tree.hpp"
#include "verify/traffic.hpp"

namespace weft {

Overlap overlap_of(const Lfts& found, const Lfts& fresh) {
    Overlap overlap;
    if (std::ranges::none_of(found, &Lft::block_count)) return overlap;
    for (const SwitchId at : fresh.ids())
        for (std::size_t index = 0; index < fresh[at].block_count(); ++index) {
            const auto wanted = fresh[at].view(index), held = table_of(found, at).view(index);
            for (std::size_t offset = 0; offset < wanted.size(); ++offset) {
                const bool both = wanted[offset] != no_port && held[offset] != no_port;
                overlap.wanted += wanted[offset] != no_port;
                overlap.filled += both;
                overlap.differing += both && wanted[offset] != held[offset];
            }
        }
    return overlap;
}

double share_of_bandwidth(const Topology& topology, const Lfts& tables, const Lfts& reference) {
    // Both meet the same patterns, and a large fabric averages over many flows in each.
    const std::size_t patterns = std::clamp<std::size_t>(200'000 / (topology.end_ports().size() + 1), 16, 400);
    const Bandwidth own = measure_bandwidth(topology, tables, patterns);
    const Bandwidth other = measure_bandwidth(topology, reference, patterns);
    if (other.shift == 0 || other.random == 0) return 1;
    return std::min(own.shift / other.shift, own.random / other.random);
}

Indexed<ChannelId, std::size_t> count_entries(const SwitchGraph& graph, const Lfts& tables) {
    Indexed<ChannelId, std::size_t> entries(graph.channel_count());
    for (const SwitchId at : graph.switches())
        for (std::size_t index = 0; index < tables[at].block_count(); ++index)
            for (const PortNum port : tables[at].view(index))
                if (const ChannelId channel = graph.channel_at(at, port)) ++entries[channel];
    return entries;
}

}  // namespace weft
