#pragma once

#include <optional>

#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Makes routes whole and safe for a fabric that has changed, without changing any SL, since running connections keep
// theirs. Routes that still work stay, unless the mended backbone leaves no room for them. SL n must use lane n.
// It takes a pass over every table.
void mend_within_lanes(const SwitchGraph& graph, Routes& routes);

// Tables that spread the traffic over all cables, by turns that are safe beside those of `routes`, with the same SLs
// and backbones. The routes must be complete and safe.
ForwardingTables rebalance_within_lanes(const SwitchGraph& graph, const Routes& routes);

// For tables found without their backbone: gives them one that displaces no route, if it can.
void fit_backbone(const SwitchGraph& graph, Routes& routes);

// Lanes from `first` on in which the tables hold no credit loop, if the links have enough.
std::optional<Lanes> fit_lanes(const SwitchGraph& graph, const ForwardingTables& tables, Vl first);

}  // namespace weft
