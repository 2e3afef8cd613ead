// What an operator can tell the engines. The files that options name are already read, since routing does no I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/ids.hpp"

namespace weft {

struct TorusLayout;   // routing/engines/torus/layout.hpp
struct StoredTables;  // routing/engines/stored_tables.hpp
struct StoredHops;    // routing/engines/stored_tables.hpp

// One line of a file that lists nodes or ports by GUID.
struct GuidEntry {
    Guid guid;
    std::vector<std::uint64_t> numbers;  // what follows the GUID: an ID, a port, a weight, or ports in order
    std::size_t line = 0;
};

struct GuidList {
    std::string file;  // empty if none was given
    std::vector<GuidEntry> entries;
};

struct RoutingOptions {
    // Tried in order, then `auto` unless `no_fallback`.
    std::vector<std::string> engines;
    bool no_fallback = false;
    bool allow_credit_loops = false;

    // Whether engines may use more than one VL.
    bool qos = false;

    GuidList roots;          // -a
    GuidList compute_nodes;  // -u
    GuidList io_nodes;       // -G
    unsigned max_reverse_hops = 0;
    bool connect_roots = false;

    GuidList switch_ids;          // GUID, ID
    GuidList routing_order;       // GUID
    GuidList ignored_ports;       // GUID, port
    GuidList hop_weights;         // GUID, port, weight
    GuidList port_search_orders;  // GUID, ports
    std::uint32_t scatter_seed = 0;
    bool scatter_spares_ordered = false;  // the ports of `routing_order` are not scattered
    bool port_shifting = false;

    unsigned nue_max_vls = 1;  // 0: as many as the fabric has
    Vl lash_first_vl;
    bool mesh_analysis = false;

    std::shared_ptr<const TorusLayout> torus;
    std::shared_ptr<const StoredTables> stored_tables;
    std::shared_ptr<const StoredHops> stored_hops;

    // If set, long work calls it now and then, from one thread at a time, with a fraction from 0 to 1.
    std::function<void(std::string_view stage, double done)> progress;
    // Once it is set, an engine soon throws Cancelled.
    std::stop_token stop;
};

}  // namespace weft
