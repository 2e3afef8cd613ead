// Turns the names of a tenant's members into port GUIDs. Unlike look_up(), it takes no LID and no part of a name, since
// a near miss would put a stranger's host into the tenant. And it goes through the fabric once for all the names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "fabric/topology.hpp"

namespace weft::api {

// Sixteen hexadecimal digits, with or without 0x or colons. Throws Refused.
Guid whole_guid(std::string_view text);

// To take a host out, it is right to take every node that has its name.
enum class Namesakes : bool { are_refused, count };

// The ports of each name. A name is a port GUID, which need not be on the fabric; a node's description; or the first
// word of that, for all of a host's adapters. The last two may end in :PORT. It may also be one of Slurm's lists of
// those, as "gpu[01-18],login1" is. Throws Refused.
std::vector<std::vector<Guid>> ports_named(const Topology& topology, std::span<const std::string> names,
                                           Namesakes namesakes);

}  // namespace weft::api
