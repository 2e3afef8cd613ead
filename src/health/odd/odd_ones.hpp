// Finds the odd one out with no plan and no past: a host, a cable or a switch that has less than others like it. Where
// too few are alike, or too many differ, the fabric is taken to be irregular on purpose, and nothing is said.
#pragma once

#include "fabric/hosts.hpp"
#include "health/finding.hpp"

namespace weft::health {

Findings odd_ones(const Topology& topology, const Hosts& hosts);

// Its parts.

// Hosts are alike if their names differ only in their digits. A row of hosts with at most half the rails is a kind of
// its own, unless a switch is missing.
Findings hosts_that_lack_rails(const Topology& topology, const Hosts& hosts, bool is_switch_missing);
Findings slow_rails(const Topology& topology, const Hosts& hosts);
// Switches are alike if they have cables to nearly the same switches. Hosts that lack rails make a missing leaf
// likelier.
Findings missing_trunks_and_switches(const Topology& topology, bool do_hosts_lack_rails);
Findings odd_trunks(const Topology& topology, const Hosts& hosts);

}  // namespace weft::health
