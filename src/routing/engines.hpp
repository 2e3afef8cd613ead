// The routing engines, by the names that -R takes.
#pragma once

#include <cstdint>
#include <initializer_list>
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
    nue_max_lanes,
    lash_first_lane,
    mesh_analysis,
    torus,
    stored_tables,
    stored_hops,
    qos,  // it may use several lanes
};

class EngineOptions {
public:
    constexpr EngineOptions(std::initializer_list<EngineOption> options = {}) {
        for (const EngineOption option : options) bits_ |= 1U << static_cast<unsigned>(option);
    }
    [[nodiscard]] constexpr bool has(EngineOption option) const {
        return (bits_ >> static_cast<unsigned>(option) & 1U) != 0;
    }

private:
    std::uint32_t bits_ = 0;
};

struct Engine {
    std::string_view name;
    std::string_view summary;
    Result<Routes, Refusal> (*compute)(const Topology&, const RoutingOptions&);
    EngineOptions reads;
    // Whether a fault may be mended by moving single entries, without running the engine again.
    bool repairable = true;

    // Computes, names the result, and warns of options that the engine does not read and of listed GUIDs that the
    // fabric lacks.
    Result<Routes, Refusal> route(const Topology& topology, const RoutingOptions& options) const;
};

// Whether only the engine's own tables will do.
inline bool prescribes_tables(const Engine& engine) {
    return !engine.repairable || engine.reads.has(EngineOption::stored_tables);
}

// Whether it may give pairs of switches SLs that follow from its tables, and so cannot be computed again after a
// repair.
inline bool assigns_levels(const Engine& engine, const RoutingOptions& options) {
    return options.qos && engine.reads.has(EngineOption::qos) && !prescribes_tables(engine);
}

// `auto` is first.
std::span<const Engine> engines();
// In any letter case. Null if there is none.
const Engine* find_engine(std::string_view name);

}  // namespace weft
