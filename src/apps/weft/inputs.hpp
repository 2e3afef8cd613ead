// The inputs that several commands share: a fabric from a file, a recipe or the running daemon, and the routing flags.
// On bad input, these functions print what is wrong and throw Stop.
#pragma once

#include <string>
#include <vector>

#include "apps/weft/command.hpp"
#include "config/load.hpp"
#include "fabric/fabric_file.hpp"
#include "routing/lft.hpp"

namespace weft::cli {

// "-" is standard input.
std::string read_input(const std::string& path, std::size_t limit_bytes);
Topology load_fabric(const std::string& path);
// Several words that are not the name of a file are taken as a recipe of `weft generate`, like "fattree3 8".
Topology load_or_generate_fabric(const std::string& path_or_recipe);

Parameter fabric_parameter();
Parameter json_parameter();
// The command's `own` parameters, followed by the daemon's routing flags.
std::vector<Parameter> with_routing_flags(std::vector<Parameter> own);

struct RoutingJob {
    Topology topology;  // every port has LIDs: the file's where they are usable
    RoutingOptions options;
    Lfts installed;  // the present LFTs, if the fabric is a running one
};

// The invocation's routing flags, which win over the `earlier` ones. It prints any warnings.
RoutingOptions load_routing_flags(const Invocation& invocation, Arguments earlier = {});
// The fabric, options and LFTs of the running weftd. The invocation's routing flags win over the daemon's.
RoutingJob load_live_job(const Invocation& invocation);

// The fabric in the file FABRIC, and the invocation's routing flags. It sets the options to show progress.
RoutingJob load_routing_job(const Invocation& invocation);

// Ends the line of progress, if one is showing. Call it before printing.
void clear_progress();

}  // namespace weft::cli
