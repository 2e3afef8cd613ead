// The table of routing engines, by the names that -R takes. An engine is a function from a Topology and options to
// Routes, with no I/O.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string_view>

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// The parts of RoutingOptions that only some engines read.
enum class EngineOption : std::uint8_t {
    roots,
    compute_nodes,
    io_nodes,
    max_reverse_hops,
    connect_roots,
    switch_ids,
    routing_order,
    ignored_ports,
    hop_weights,
    port_search_orders,
    scatter_ports,
    port_shifting,
    nue_max_vls,
    lash_first_vl,
    mesh_analysis,
    torus,
    stored_tables,
    stored_hops,
    qos,  // it may use several VLs
};

struct Engine {
    std::string_view name;
    std::string_view summary;
    Result<Routes, Refusal> (*compute)(const Topology&, const RoutingOptions&);
    std::set<EngineOption> reads;
    // Whether a fault may be mended by moving single entries, without running the engine again.
    bool repairable = true;

    // Runs `compute`, and puts the engine's name in the result. It adds warnings for options that the engine does not
    // read, and for listed GUIDs that the fabric lacks. Throws Cancelled soon after `options.stop` is set.
    Result<Routes, Refusal> route(const Topology& topology, const RoutingOptions& options) const;
};

// Whether the operator has chosen the very tables, as with `file` and `torus-2QoS`. Other tables then may not stand in
// for the engine's, however good they are.
inline bool prescribes_tables(const Engine& engine) {
    return !engine.repairable || engine.reads.contains(EngineOption::stored_tables);
}

// Whether the engine may derive the SLs of paths from its tables. Such SLs cannot be computed again once a repair has
// changed the tables, so they have to be stored.
inline bool assigns_sls(const Engine& engine, const RoutingOptions& options) {
    return options.qos && engine.reads.contains(EngineOption::qos) && !prescribes_tables(engine);
}

// `auto` is first.
std::span<const Engine> engines();
// In any letter case. Null if there is none.
const Engine* find_engine(std::string_view name);

}  // namespace weft
