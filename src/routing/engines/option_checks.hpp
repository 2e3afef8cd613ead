// Checks routing options against the engines and the fabric, so that no setting is accepted and then silently ignored,
// and so that a reload moves no route for a setting that no engine reads.
#pragma once

#include "routing/engines.hpp"

namespace weft {

// Warns of each option that is set but that the engine does not read, and of lines in the lists that it does read
// which name nothing in the fabric.
Diagnostics check_options(const Engine& engine, const Topology& topology, const RoutingOptions& options);

// What can be said of the whole list of engines without a fabric: options that none of them reads, and engines that
// must decline or are never tried.
Diagnostics check_engine_list(const RoutingOptions& options);
// Warns of engines that are listed after `auto`, which never declines.
Diagnostics find_untried_engines(const RoutingOptions& options);

// Whether each engine that may run reads the same from both. Files are compared by what they say, not by their name or
// layout.
bool route_the_same(const RoutingOptions& a, const RoutingOptions& b);

// The node that has this GUID, or one of whose ports has it: operators' lists hold either.
NodeId find_listed_node(const Topology& topology, Guid guid);
// The present switches that a list names; a host stands for its switch.
std::vector<SwitchId> find_listed_switches(const Topology& topology, const GuidList& list);

}  // namespace weft
