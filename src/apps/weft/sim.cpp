// `weft sim serve` and `weft sim run`: lend the simulated fabric to any program that uses libibumad.
#include "apps/weft/inputs.hpp"
#include "base/text.hpp"
#include "sim/served/server.hpp"

namespace weft::cli {
namespace {

Parameter socket_parameter() { return {"--socket", "PATH", "The simulator's Unix socket (default weft-sim.sock)"}; }
std::string socket_of(const Invocation& invocation) { return invocation.text("--socket", "weft-sim.sock"); }

Exit serve(const Invocation& invocation) {
    const auto seed = parse_number(invocation.text("--seed", "1"));
    const auto loss = parse_number(invocation.text("--loss", "0"));
    if (!seed || !loss || *loss > 100)
        return refuse({{"E6015", fmt::format("{} is not a whole number{}", seed ? "--loss" : "--seed",
                                             seed ? " from 0 to 100" : "")}});
    const Topology topology = load_or_generate_fabric(invocation.text("FABRIC"));

    const bool leftovers = invocation.has("--leftovers");
    const sim::Settings settings{.seed = *seed,
                                 .noise = {.loss = static_cast<double>(*loss) / 100},
                                 .keep_lids = !leftovers,
                                 .leftovers = leftovers,
                                 .watchdog = invocation.has("--watchdog")};
    const Result<Done> served = sim::serve(topology, settings, socket_of(invocation));
    return served ? Exit::fine : refuse({served.error()});
}

Exit run(const Invocation& invocation) {
    if (invocation.rest.empty())
        return refuse(
            {{"E6016", "there is no command to run", "Put it after --, as in: weft sim run -- ibnetdiscover"}});
    return refuse({sim::run_on_served_fabric(socket_of(invocation), invocation.text("--at"), invocation.rest)});
}

}  // namespace

Command sim_serve_command() {
    return {
        .name = "sim serve",
        .summary = "Simulate a fabric for other programs, with ibsim's console on standard input",
        .parameters = {{"FABRIC", "FILE",
                        "An ibnetdiscover or ibsim file, or a recipe of weft generate, like \"fattree3 8\""},
                       socket_parameter(),
                       {"--seed", "N", "For loss and leftovers (default 1)"},
                       {"--loss", "PERCENT", "Lose that share of the MADs that cross a cable"},
                       {"--leftovers", "", "Start each device with random state, as an earlier manager might leave it"},
                       {"--watchdog", "", "Look for forwarding loops and credit loops after every table write"}},
        .run = serve,
        .footer = "Example: weft sim serve \"fattree3 8\" --socket /tmp/fabric.sock"};
}

Command sim_run_command() {
    return {
        .name = "sim run",
        .summary = "Run a program that uses libibumad on a node of a simulated fabric",
        .parameters = {socket_parameter(),
                       {"--at", "NODE", "A description or a GUID, and perhaps [PORT] (default: the first adapter)"}},
        .run = run,
        .footer = "Example: weft sim run --socket /tmp/fabric.sock --at node00003 -- ibnetdiscover",
        .takes_program = true};
}

}  // namespace weft::cli
