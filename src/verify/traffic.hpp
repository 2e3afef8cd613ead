// Estimates how well a routing carries traffic between the present hosts, so that routings can be compared. It counts
// flows on links and simulates no packets. Only links between switches count, and all as equally fast.
#pragma once

#include <cstddef>
#include <cstdint>

#include "routing/lft.hpp"

namespace weft {

// Every host sends to every LID of every other. Routes that do not arrive are left out.
struct LinkLoads {
    double mean_hops = 0;
    unsigned max_hops = 0;
    std::size_t links = 0;  // each direction of each cable that routes may use
    std::size_t idle_links = 0;
    double mean_routes = 0;
    std::uint64_t max_routes = 0;
    SwitchPort fullest;
};

LinkLoads measure_link_loads(const Topology& topology, const Lfts& tables);

// Every host sends to one other at once. A flow gets 1/n of a link, where n flows share the fullest link on its way,
// and nothing if it is lost. Each figure is the mean over all flows and many patterns, and repeats exactly.
struct Bandwidth {
    double shift = 1;   // host i sends to host i + k, in the natural order of their names, as collectives do
    double random = 1;  // permutations
};

Bandwidth measure_bandwidth(const Topology& topology, const Lfts& tables, std::size_t patterns = 400);

}  // namespace weft
