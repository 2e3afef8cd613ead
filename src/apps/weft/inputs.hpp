// What the offline commands start from.
#pragma once

#include <string>
#include <vector>

#include "apps/weft/command.hpp"
#include "config/load.hpp"
#include "fabric/fabric_file.hpp"
#include "routing/forwarding_table.hpp"

namespace weft::cli {

// "-" is standard input.
Result<std::string> read_input(const std::string& path, std::size_t limit_bytes);
Result<FabricFile, Diagnostics> load_fabric(const std::string& path);
// Words that name no file are a recipe, like "fattree3 8".
Result<Topology, Diagnostics> load_or_generate_fabric(const std::string& path_or_recipe);

Parameter fabric_parameter();
Parameter json_parameter();
// `own`, then the daemon's routing flags.
std::vector<Parameter> with_routing_flags(std::vector<Parameter> own);

struct RoutingJob {
    Topology topology;  // every port has LIDs: the file's where they are usable
    RoutingOptions options;
    ForwardingTables installed;  // on a running fabric
};

// The invocation's routing flags, which win over the `earlier` ones.
Result<Loaded, Diagnostics> load_routing_flags(const Invocation& invocation, Arguments earlier = {});
// From the running weftd, and the routing flags.
Result<RoutingJob, Diagnostics> load_live_job(const Invocation& invocation);

// From FABRIC and the routing flags. It prints warnings, and sets the options to show progress.
Result<RoutingJob, Diagnostics> load_routing_job(const Invocation& invocation);

// Ends the line of progress, if one is showing. Call it before printing.
void clear_progress();

}  // namespace weft::cli
