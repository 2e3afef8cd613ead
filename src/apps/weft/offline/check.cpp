// `weft check`: loads the daemon's files as a reload would, and reports their mistakes. Given a fabric, it also shows
// whose partition memberships would change.
#include <filesystem>

#include "apps/weft/inputs.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "config/dead_rules.hpp"
#include "config/files/source.hpp"
#include "config/files/usual_folders.hpp"
#include "config/partitions/chosen_keys.hpp"
#include "config/partitions/review.hpp"
#include "config/qos/policy.hpp"
#include "config/reloader.hpp"
#include "daemon/files/port_folder.hpp"
#include "fabric/missing_lids.hpp"
#include "intent/tenant_records.hpp"
#include "planner/fresh_routing.hpp"
#include "routing/engines/option_checks.hpp"
#include "store/folder_copy.hpp"
#include "store/formats.hpp"

namespace weft::cli {
namespace {

// Splits the arguments into flags for the daemon's loader and the fabric's path, which is --fabric or else a leading
// word that is not a flag.
std::pair<Arguments, std::string> split_arguments(const Invocation& invocation) {
    Arguments arguments = invocation.rest;
    std::string fabric = invocation.text("--fabric");
    if (fabric.empty() && !arguments.empty() && (!arguments[0].starts_with('-') || arguments[0] == "-")) {
        fabric = arguments[0];
        arguments.erase(arguments.begin());
    }
    for (const char* flag : {"--config", "--Pconfig", "--qos_policy_file"})
        if (invocation.has(flag)) arguments.push_back(fmt::format("{}={}", flag, invocation.text(flag)));
    if (invocation.has("--qos_policy_file") || invocation.has("--qos")) arguments.emplace_back("--qos");
    if (invocation.has("--allow_both_pkeys")) arguments.emplace_back("--allow_both_pkeys");
    return {arguments, fabric};
}

// Loads the files as the daemon would, with the cache folder of the port that -g names.
Result<Loaded, Diagnostics> load_files(const Invocation& invocation, const Arguments& arguments) {
    // If only a policy file is being tried, hide options.applied. Otherwise the lack of -F would be reported as an
    // options file that has gone missing.
    const bool policy_only =
        !invocation.has("--config") && (invocation.has("--Pconfig") || invocation.has("--qos_policy_file"));
    const std::string record = std::filesystem::path(applied_options_path({})).filename();
    Reloader reloader(arguments, process_environment(), [&](const std::string& path, std::size_t limit) {
        return policy_only && path.ends_with(record) ? std::optional<std::string>() : read_if_present(path, limit);
    });
    auto loaded = reloader.load();
    if (!loaded || loaded->request != Request::run) return loaded;
    const auto moved = reloader.amend(
        [](Config& config) { config.cache_folder = existing_port_folder(config.cache_folder, config.port_guid); });
    if (!moved) return moved.error();
    if (const auto known = store::refuse_newer_format(reloader.config()->cache_folder); !known)
        return Diagnostics{known.error()};
    const Log quiet([](Severity, std::string_view) {});
    FolderCopy folder(reloader.config()->cache_folder, quiet);
    if (const auto read = reloader.respect([&] { return read_tenants(folder.journal()); }); !read) return read.error();
    return Loaded{*reloader.config(), reloader.findings()};
}

// The partitions file to compare with: --against, or else the copy that a daemon here last applied, or else the
// installed one. Empty if there is none.
std::string baseline_path(const Invocation& invocation, const Config& config) {
    if (invocation.has("--against")) return invocation.text("--against");
    if (is_there(applied_partitions_path(config))) return applied_partitions_path(config);
    const ReadFile read = read_if_present;
    const auto installed = UsualFolders(process_environment(), read).copies_of("partitions.conf");
    return installed.empty() ? "" : installed[0].path;
}

// The same settings with the partitions to compare against.
Config load_baseline(const Invocation& invocation, Config config) {
    config.partitions = nullptr;
    config.files.partitions = baseline_path(invocation, config);
    if (config.files.partitions.empty()) return config;
    const std::string text = read_input(config.files.partitions, policy_file_limit);
    // The old file need not end with a semicolon, since OpenSM asks for none.
    Diagnostics found;
    config.partitions =
        std::make_shared<PartitionPolicy>(read_policy_text(config.files.partitions, text + "\n;", found));
    if (has_errors(found)) throw Stop{refuse(found)};
    return config;
}

// Warns of a QoS policy file that exists where the daemon would look, but is not read because QoS is off.
Diagnostics find_unread_qos_policy(const Config& config) {
    const ReadFile read = read_if_present;
    std::string path = config.files.qos_policy;
    if (const auto copies = UsualFolders(process_environment(), read).copies_of("qos-policy.conf");
        path == Config::Files().qos_policy && !copies.empty())
        path = copies[0].path;
    if (config.routing.qos || !is_there(path)) return {};
    return {{"W5245",
             "is not read, since QoS is off.",
             "To use it, start with -Q, which also programs the VLs of every port.",
             {.file = path}}};
}

// Routes the fabric as the daemon would. That is skipped if no engine is named, since auto can route any fabric.
Diagnostics try_routing(const Config& config, Topology topology) {
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id) && topology[id].lmc != config.lmc) topology.set_lid(id, Lid{});
    if (const auto assigned = assign_missing_lids(topology, config.lmc); !assigned) return {assigned.error()};
    if (config.routing.engines.empty()) return check_engine_list(config.routing);
    IncrementalVerifier verifier;
    const auto routed = route_afresh(topology, config.routing, verifier);
    if (!routed) return {routed.error()};
    Diagnostics found = find_untried_engines(config.routing);
    found.insert(found.end(), routed->routes.warnings.begin(), routed->routes.warnings.end());
    return found;
}

void print_summary(const Config& config) {
    std::size_t groups = 0;
    for (const Partition& partition : partitions_of(config).partitions()) groups += partition.groups.size();
    fmt::print("No errors: {}, {}, {}.\n", counted(partitions_of(config).partitions().size(), "partition"),
               counted(groups, "multicast group"),
               counted(config.qos_policy ? config.qos_policy->rules.size() : 0, "QoS rule"));
    if (!config.partitions)
        fmt::print("There is no partitions file. A fabric that has partitions keeps its keys; any other is open.\n");
}

void print_changes(const Config& before, const Config& after, const Topology& topology, bool all_names) {
    fmt::print("\nCompared with {}:\n",
               before.partitions ? printable(before.files.partitions) : "a fabric without a partitions file");
    const auto shifts = compare_memberships(before, after, topology, topology.find_end_port(after.port_guid));
    for (const MembershipShift& shift : shifts)
        fmt::print("  {}\n", printable(describe(shift, topology, all_names ? SIZE_MAX : 5)));
    if (shifts.empty()) fmt::print("  No port gains or loses a membership.\n");
}

void print_rules(const Config& config, const Topology& topology) {
    const QosPolicy& policy = *config.qos_policy;
    const std::vector<RuleReach> reach = reach_of_rules(config, topology);
    fmt::print("\nQoS rules, in the order that they are tried:\n");
    for (std::size_t index = 0; const QosRule& rule : policy.rules) {
        std::vector<std::string> ends;
        if (!rule.sources.empty()) ends.push_back("from " + counted(reach[index].sources, "port"));
        if (!rule.destinations.empty()) ends.push_back("to " + counted(reach[index].destinations, "port"));
        if (ends.empty()) ends.emplace_back("between any ports");
        fmt::print("  line {}: SL {} {}{}{}{}\n", rule.line, policy.level_of(&rule).sl, fmt::join(ends, " "),
                   rule.service_ids.empty() ? "" : ", by service ID", rule.classes.empty() ? "" : ", by QoS class",
                   rule.pkeys.empty() ? "" : ", by P_Key");
        ++index;
    }
    fmt::print("  otherwise: SL {}\n", policy.level_of(nullptr).sl);
}

// Reports them, and returns whether none is an error.
bool passes(const Diagnostics& found) {
    report(found);
    return !has_errors(found);
}

Exit check_on_fabric(const Invocation& invocation, const Config& config, const std::string& fabric_path) {
    const Topology topology = load_fabric(fabric_path);
    const Config baseline = load_baseline(invocation, config);
    report(review_policy(config, topology));
    report(find_dead_rules(config, topology));
    if (!passes(try_routing(config, topology))) return Exit::found_trouble;
    print_summary(config);
    if (config.partitions) print_changes(baseline, config, topology, invocation.has("--all"));
    if (config.qos_policy) print_rules(config, topology);
    return Exit::fine;
}

Exit run_check(const Invocation& invocation) {
    const auto [arguments, fabric_path] = split_arguments(invocation);
    const auto loaded = load_files(invocation, arguments);
    if (!passes(loaded ? loaded->warnings : loaded.error())) {
        if (loaded)
            fmt::print("weftd would start in spite of these errors, but refuses a reload that brings them in.\n");
        return Exit::found_trouble;
    }
    if (loaded->request != Request::run || (fabric_path.empty() && invocation.has("--against")))
        return refuse({{"E5401", "these flags do not ask for a check.",
                        "Leave out -c and --version; --against needs a fabric."}});
    const Config& config = loaded->config;
    for (const std::string& path : config.files.read) fmt::print("Read {}\n", printable(path));
    report(find_dead_rules(config));
    report(find_unread_qos_policy(config));
    if (!fabric_path.empty()) return check_on_fabric(invocation, config, fabric_path);
    report(check_engine_list(config.routing));
    print_summary(config);
    return Exit::fine;
}

}  // namespace

Command check_command() {
    return {.name = "check",
            .summary = "Check the daemon's files as a reload would, and show what they would change",
            .parameters = {{"-F,--config", "FILE", "The options file"},
                           {"-P,--Pconfig", "FILE", "The partitions file"},
                           {"-Y,--qos_policy_file", "FILE", "The QoS policy; it implies -Q"},
                           {"-Q,--qos", "", "Read the QoS policy"},
                           {"-W,--allow_both_pkeys", "", "Let a port be a full and a limited member at once"},
                           {"--fabric", "FILE", "Show who in this fabric would gain or lose a membership"},
                           {"--against", "FILE",
                            "The partitions to compare with; by default, those that weftd last applied"},
                           {"--all", "", "Name every port that changes"}},
            .run = run_check,
            .footer =
                "The fabric may also be given as the first word, and any other flag of weftd may follow.\n"
                "Example: ibnetdiscover | weft check - -P new-partitions.conf",
            .takes_rest = true};
}

}  // namespace weft::cli
