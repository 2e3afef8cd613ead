#include "apps/weft/inputs.hpp"

#include <unistd.h>

#include <chrono>

#include "base/files.hpp"
#include "base/text.hpp"
#include "fabric/generate.hpp"
#include "fabric/missing_lids.hpp"

namespace weft::cli {
namespace {

bool has_terminal() { return ::isatty(STDERR_FILENO) == 1; }

// Prints nothing for quick work. On a terminal it keeps rewriting one line; elsewhere it prints a line every ten
// seconds.
std::function<void(std::string_view, double)> progress_printer() {
    using Clock = std::chrono::steady_clock;
    const bool terminal = has_terminal();
    const Clock::duration interval = terminal ? std::chrono::milliseconds(500) : std::chrono::seconds(10);
    return [=, due = Clock::now() + interval](std::string_view stage, double done) mutable {
        if (Clock::now() < due) return;
        due = Clock::now() + interval;
        fmt::print(stderr, "{}{}: {:.0f}%{}", terminal ? "\r" : "", stage, done * 100, terminal ? "\x1b[K" : "\n");
    };
}

}  // namespace

RoutingOptions load_routing_flags(const Invocation& invocation, Arguments earlier) {
    Arguments arguments = std::move(earlier);
    for (const RoutingFlag& flag : routing_flags())
        if (invocation.has(flag.long_name))
            arguments.push_back(flag.long_name + (flag.argument.empty() ? "" : "=" + invocation.text(flag.long_name)));
    const Loaded loaded = value_or_stop(load_routing_options(arguments, read_if_present));
    report(loaded.warnings);
    return loaded.config.routing;
}

void clear_progress() {
    if (has_terminal()) fmt::print(stderr, "\r\x1b[K");
}

std::string read_input(const std::string& path, std::size_t limit_bytes) {
    return value_or_stop(read_text_file(path == "-" ? "/dev/stdin" : path, limit_bytes));
}

Topology load_fabric(const std::string& path) {
    return value_or_stop(read_fabric(read_input(path, fabric_file_limit), path)).topology;
}

Topology load_or_generate_fabric(const std::string& path_or_recipe) {
    const bool is_recipe = words(path_or_recipe).size() > 1 && path_or_recipe.find('/') == std::string::npos;
    if (is_recipe && ::access(path_or_recipe.c_str(), F_OK) != 0) return value_or_stop(generate_fabric(path_or_recipe));
    return load_fabric(path_or_recipe);
}

Parameter fabric_parameter() {
    return {"FABRIC", "FILE",
            "The output of ibnetdiscover or iblinkinfo, opensm-subnet.lst, or an ibsim net file; - is standard input"};
}

Parameter json_parameter() { return {"--json", "", "Print one JSON object instead of text"}; }

std::vector<Parameter> with_routing_flags(std::vector<Parameter> own) {
    own.push_back({"-l,--lmc", "N", "Give each host 2^N LIDs, in place of those that the file gives it"});
    for (const RoutingFlag& flag : routing_flags()) own.push_back({flag.names, flag.argument, flag.help});
    return own;
}

RoutingJob load_routing_job(const Invocation& invocation) {
    const RoutingOptions options = load_routing_flags(invocation);
    RoutingJob job{load_fabric(invocation.text("FABRIC")), options};
    job.options.progress = progress_printer();
    const std::uint64_t lmc = parse_number(invocation.text("--lmc", "0")).value_or(UINT64_MAX);
    if (lmc > 7)
        throw Stop{refuse({{"E4402", fmt::format("--lmc cannot be \"{}\".", abridged(invocation.text("--lmc"))),
                            "Give a number from 0 to 7."}})};
    if (invocation.has("--lmc"))
        for (const EndPortId id : job.topology.end_ports())
            if (job.topology.is_host(id) && job.topology[id].lmc != lmc) job.topology.set_lid(id, Lid{});
    value_or_stop(assign_missing_lids(job.topology, lmc));
    return job;
}

}  // namespace weft::cli
