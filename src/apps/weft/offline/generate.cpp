// `weft generate`: prints a fabric of a usual shape, for trying Weft without hardware.
#include "fabric/generate.hpp"

#include "apps/weft/command.hpp"
#include "fabric/fabric_file.hpp"

namespace weft::cli {
namespace {

Exit run_generate(const Invocation& invocation) {
    const Topology topology = value_or_stop(generate_fabric(fmt::format("{}", fmt::join(invocation.rest, " "))));
    fmt::print("{}", write_fabric(topology));
    return Exit::fine;
}

}  // namespace

Command generate_command() {
    return {.name = "generate",
            .summary = "Print a fabric of a usual shape, as ibnetdiscover would",
            .run = run_generate,
            .footer = fabric_recipe_help() + "\nExample: weft generate fattree3 24 --fail-links 2 > worn.net",
            .takes_rest = true};
}

}  // namespace weft::cli
