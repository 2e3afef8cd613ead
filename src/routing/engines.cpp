#include "routing/engines.hpp"

#include <algorithm>

#include "base/cancellation.hpp"
#include "base/text.hpp"
#include "routing/engines/dragonfly.hpp"
#include "routing/engines/general/general.hpp"
#include "routing/engines/min_hop.hpp"
#include "routing/engines/option_checks.hpp"
#include "routing/engines/shortest_paths.hpp"
#include "routing/engines/stored_tables.hpp"
#include "routing/engines/torus/torus.hpp"
#include "routing/engines/tree/fat_tree.hpp"

namespace weft {
namespace {

// The default engine, `auto`, which never declines. It routes a fat tree as a tree, and anything else by the general
// search.
Result<Routes, Refusal> route_automatically(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const TreeLevels levels = find_levels(graph, graph.host_counts());
    if (!levels.objection.empty()) return route_general(graph, options);
    Result<Routes, Refusal> routes = route_tree(graph, levels, options.stop);
    if (const auto dragonfly = levels.count == 2 ? describe_dragonfly(graph) : std::nullopt; routes && dragonfly)
        routes->method = *dragonfly + ", as trees joined at the top";
    return routes;
}

}  // namespace

Result<Routes, Refusal> Engine::route(const Topology& topology, const RoutingOptions& options) const {
    throw_if_stopped(options.stop);
    Result<Routes, Refusal> routes = compute(topology, options);
    if (!routes) return routes;
    routes->engine = name;
    std::ranges::move(check_options(*this, topology, options), std::back_inserter(routes->warnings));
    return routes;
}

std::span<const Engine> engines() {
    using enum EngineOption;
    static const std::vector<Engine> table{
        // name, summary, function, options read, repairable
        {"auto", "the best method for the fabric's shape, with no settings", route_automatically, {qos}},
        {"ftree",
         "fat trees, with lists of roots, compute nodes and I/O nodes",
         route_fat_tree,
         {roots, compute_nodes, io_nodes, max_reverse_hops, connect_roots}},
        {"minhop",
         "shortest paths, which may hold a credit loop",
         route_min_hop,
         {routing_order, ignored_ports, hop_weights, port_search_orders, scatter_ports, port_shifting}},
        {"updn",
         "up/down, ranked from the roots",
         route_up_down,
         {roots, connect_roots, switch_ids, routing_order, ignored_ports, hop_weights, port_search_orders,
          scatter_ports, port_shifting}},
        {"dnup",
         "up/down, ranked from the hosts",
         route_down_up,
         {connect_roots, routing_order, ignored_ports, hop_weights, port_search_orders, scatter_ports, port_shifting}},
        {"file", "tables or hop counts from dump files", route_from_file, {stored_tables, stored_hops}},
        {"dor",
         "dimension order, by the order of ports; for meshes and hypercubes",
         route_dor,
         {routing_order, ignored_ports, hop_weights, port_search_orders}},
        {"sssp",
         "shortest paths balanced over the whole fabric, which may hold a credit loop",
         route_sssp,
         {routing_order, ignored_ports, hop_weights}},
        {"dfsssp",
         "sssp on as many VLs as avoid credit loops",
         route_dfsssp,
         {routing_order, ignored_ports, hop_weights, qos}},
        {"lash",
         "one shortest path for each pair of switches, on few VLs",
         route_lash,
         {lash_first_vl, mesh_analysis, qos}},
        {"nue", "any topology on any number of VLs, by a search among safe turns", route_nue, {nue_max_vls, qos}},
        {"torus-2QoS",
         "a torus or mesh given in a file, with SLs that faults do not change",
         route_torus,
         {torus, qos},
         false},
    };
    return table;
}

const Engine* find_engine(std::string_view name) {
    const auto all = engines();
    const auto found =
        std::ranges::find_if(all, [&](const Engine& engine) { return equal_ignoring_case(engine.name, name); });
    return found == all.end() ? nullptr : &*found;
}

}  // namespace weft
