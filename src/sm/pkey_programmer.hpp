#pragma once

#include <vector>

#include "sm/context.hpp"

namespace weft {

// Gives each of these end ports the P_Keys that the policy grants it, writing only the blocks that differ.
// Without a partitions file, the policy is what the fabric was found with.
Task<> program_pkeys(Context& context, std::vector<PortRef> ports);

// Gives the same keys to those of these ports that are a switch's and face a host, so that the switch can check that
// host's packets. They come from the policy, never from what the host says of itself.
Task<> program_enforcement(Context& context, const std::vector<PortRef>& ports);

// Whether this end port, or this switch port in front of a host, has acknowledged the P_Keys that the policy gives it.
// True for a port that needs none.
bool has_acknowledged_pkeys(const Context& context, PortRef port);

// Whether it is known what this port's table holds, or it needs none. If not, it must not be given traffic.
bool is_sure_of_pkeys(const Context& context, PortRef port);

// Context::config, with the partitions that were found on the fabric in place of a missing partitions file.
std::shared_ptr<const Config> config_in_force(const Context& context);

}  // namespace weft
