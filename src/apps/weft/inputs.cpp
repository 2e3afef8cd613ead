#include "apps/weft/inputs.hpp"

#include <unistd.h>

#include <chrono>

#include "base/files.hpp"
#include "base/text.hpp"
#include "config/load.hpp"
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

Result<Loaded, Diagnostics> load_routing_flags(const Invocation& invocation, Arguments earlier) {
    Arguments arguments = std::move(earlier);
    for (const RoutingFlag& flag : routing_flags())
        if (invocation.has(flag.long_name))
            arguments.push_back(flag.long_name + (flag.argument.empty() ? "" : "=" + invocation.text(flag.long_name)));
    return load_routing_options(arguments, read_if_present);
}

void clear_progress() {
    if (has_terminal()) fmt::print(stderr, "\r\x1b[K");
}

Result<std::string> read_input(const std::string& path, std::size_t limit_bytes) {
    return read_text_file(path == "-" ? "/dev/stdin" : path, limit_bytes);
}

Result<FabricFile, Diagnostics> load_fabric(const std::string& path) {
    const auto text = read_input(path, fabric_file_limit);
    if (!text) return Diagnostics{text.error()};
    return read_fabric(*text, path);
}

Result<Topology, Diagnostics> load_or_generate_fabric(const std::string& path_or_recipe) {
    const bool is_recipe = words(path_or_recipe).size() > 1 && path_or_recipe.find('/') == std::string::npos;
    if (is_recipe && ::access(path_or_recipe.c_str(), F_OK) != 0) {
        auto generated = generate_fabric(path_or_recipe);
        if (!generated) return Diagnostics{generated.error()};
        return *std::move(generated);
    }
    auto file = load_fabric(path_or_recipe);
    if (!file) return file.error();
    return std::move(file->topology);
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

Result<RoutingJob, Diagnostics> load_routing_job(const Invocation& invocation) {
    const auto flags = load_routing_flags(invocation);
    if (!flags) return flags.error();
    report(flags->warnings);
    auto fabric = load_fabric(invocation.text("FABRIC"));
    if (!fabric) return fabric.error();

    RoutingJob job{std::move(fabric->topology), flags->config.routing};
    job.options.progress = progress_printer();
    const std::uint64_t lmc = parse_number(invocation.text("--lmc", "0")).value_or(UINT64_MAX);
    if (lmc > 7)
        return Diagnostics{{"E4402", fmt::format("--lmc cannot be \"{}\".", abridged(invocation.text("--lmc"))),
                            "Give a number from 0 to 7."}};
    if (invocation.has("--lmc"))
        for (const EndPortId id : job.topology.end_ports())
            if (job.topology.is_host(id) && job.topology[id].lmc != lmc) job.topology.set_lid(id, Lid{});
    if (const auto assigned = assign_missing_lids(job.topology, lmc); !assigned) return Diagnostics{assigned.error()};
    return job;
}

}  // namespace weft::cli
