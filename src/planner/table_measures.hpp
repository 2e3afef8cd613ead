// The measures by which the planner compares two sets of LFTs, to decide whether moving routes is worth it.
#pragma once

#include "routing/switch_graph.hpp"

namespace weft {

// How far the tables found on the switches agree with a fresh routing.
struct Overlap {
    std::size_t wanted = 0;     // entries of the fresh routing
    std::size_t filled = 0;     // of those, the ones that are not empty in the tables found
    std::size_t differing = 0;  // of those, the ones that have another port
};
Overlap overlap_of(const Lfts& found, const Lfts& fresh);

// The bandwidth of `tables` as a share of that of `reference`: the lower of the shares under shift patterns and under
// random traffic.
double share_of_bandwidth(const Topology& topology, const Lfts& tables, const Lfts& reference);

// How many LFT entries forward by each channel.
Indexed<ChannelId, std::size_t> count_entries(const SwitchGraph& graph, const Lfts& tables);

}  // namespace weft
