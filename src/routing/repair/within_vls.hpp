// Changes to a routing on several VLs that keep the SL of every path.
//
// A running connection keeps the SL that the SA gave it, so each pair of switches is tied to its VL. New routes must be
// found among the turns that close no credit loop on that VL. In all of these functions, SL n must use VL n.
#pragma once

#include <optional>

#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Makes the routes complete and safe for a fabric that has changed. Routes that still work stay, unless the mended
// backbone leaves no room for them. It reads every LFT.
void mend_within_vls(const SwitchGraph& graph, Routes& routes);

// Tables that spread the traffic over all cables, by turns that are safe beside those of `routes`, with the same SLs
// and backbones. The routes must be complete and safe.
Lfts rebalance_within_vls(const SwitchGraph& graph, const Routes& routes);

// For tables read from the switches, whose multicast backbone is unknown: gives them one that displaces no route, if
// there is one.
void fit_backbone(const SwitchGraph& graph, Routes& routes);

// For tables whose SLs are unknown: SLs with which they hold no credit loop, on the VLs from `first` on. Nothing if the
// links have too few VLs.
std::optional<VlAssignment> fit_vls(const SwitchGraph& graph, const Lfts& tables, Vl first);

}  // namespace weft
