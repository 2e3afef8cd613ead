// Reads the files that have one entry on each line: the routing engines' GUID lists, prefix routes and the node name
// map. None of them affects isolation, so a bad line is skipped with a warning.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "config/files/source.hpp"

namespace weft {

// What follows the GUID on each line.
enum class GuidColumns { none, id, port, port_and_weight, ports };

std::vector<GuidEntry> read_guid_list(Source& source, GuidColumns columns);
std::vector<PrefixRoute> read_prefix_routes(Source& source);
std::map<Guid, std::string> read_node_names(Source& source);

}  // namespace weft
