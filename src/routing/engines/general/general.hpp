// Routing for any topology: the engine `nue`, and what `auto` does with a fabric that is not a tree.
//
// 1. Route with no regard to deadlock, to learn which turns (one cable right after another) would carry the most.
// 2. Allow the turns of a spanning tree, so that every switch has a way to every other. On a grid, allow those of
//    dimension order too. Then allow the busiest of the rest, as far as they close no credit loop.
// 3. Route each destination again, by the least congested paths among the turns that are allowed or can still be.
//
// With several VLs, each has its own set of turns, and pairs of switches are dealt out among them.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// For `auto`, which tries several starting points and refines each. The result is complete and free of credit loops on
// any fabric. It is on one VL, or with `qos` on several if they carry more.
Routes route_general(const SwitchGraph& graph, const RoutingOptions& options);

// The three steps alone, on as many VLs as the options allow. It never declines.
Result<Routes, Refusal> route_nue(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
