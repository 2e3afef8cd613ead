// Resolves the qos_ keys (VL count, SL2VL and VL arbitration) for a port. Each kind of port has its own keys, which
// fall back to the common keys and then to the defaults.
#pragma once

#include "config/config.hpp"
#include "fabric/topology.hpp"

namespace weft {

// Only the keys for that kind of port, such as qos_ca_*, with no fallback.
const VlSettings& own_vl_settings(const Config& config, NodeType type, PortNum port);
// With the fallbacks applied: every field is set, and the SL2VL table has all 16 entries.
VlSettings vl_settings_for(const Config& config, NodeType type, PortNum port);

// Warns of SLs that are in use but cannot carry traffic, because their VL is 15 or has no arbitration weight.
Diagnostics find_dead_sls(const Config& config);

}  // namespace weft
