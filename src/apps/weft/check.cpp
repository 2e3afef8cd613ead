#include <filesystem>

#include "apps/weft/inputs.hpp"
#include "base/text.hpp"
#include "config/load.hpp"
#include "config/policy_review.hpp"
#include "config/qos_policy.hpp"
#include "config/source.hpp"

namespace weft::cli {
namespace {

// The daemon's own flags, and the fabric if the first other word is not a flag.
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

// The same settings with the partitions to compare against: those named, or else those that a daemon here last
// applied, or else those installed.
Result<Config, Diagnostics> load_baseline(const Invocation& invocation, Config config) {
    config.partitions = nullptr;
    const std::vector<std::string> paths =
        invocation.has("--against") ? std::vector{invocation.text("--against")}
                                    : std::vector{applied_partitions_path(config), Config::Files().partitions};
    for (const std::string& path : paths) {
        if (std::error_code ignored; !invocation.has("--against") && !std::filesystem::exists(path, ignored)) continue;
        const auto text = read_input(path, policy_file_limit);
        if (!text) return Diagnostics{text.error()};
        Diagnostics found;
        Source source(path, *text, found);
        config.partitions = std::make_shared<PartitionPolicy>(read_partitions(source, config.routing.qos));
        if (source.has_errors()) return found;
        config.files.partitions = path;
        break;
    }
    return config;
}

void print_summary(const Config& config) {
    for (const std::string& path : config.files.read) fmt::print("Read {}\n", printable(path));
    std::size_t groups = 0;
    for (const Partition& partition : partitions_of(config).partitions()) groups += partition.groups.size();
    fmt::print("No errors: {}, {}, {}.\n", counted(partitions_of(config).partitions().size(), "partition"),
               counted(groups, "multicast group"),
               counted(config.qos_policy ? config.qos_policy->rules.size() : 0, "QoS rule"));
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
    std::vector<std::size_t> sources(policy.rules.size()), destinations(policy.rules.size());
    for (const EndPortId id : topology.end_ports()) {
        const auto identity = PortIdentity::of(topology, id, topology.find_end_port(config.port_guid));
        const Entitlement entitlement = partitions_of(config).entitlement(identity, config.allow_both_pkeys);
        const PathEnd end{identity, topology.node_of(id).description, topology[id].at.port, entitlement.keys};
        for (std::size_t rule = 0; rule < policy.rules.size(); ++rule) {
            sources[rule] += policy.any_holds(policy.rules[rule].sources, end) ? 1 : 0;
            destinations[rule] += policy.any_holds(policy.rules[rule].destinations, end) ? 1 : 0;
        }
    }
    fmt::print("\nQoS rules, in the order that they are tried:\n");
    for (std::size_t index = 0; const QosRule& rule : policy.rules) {
        std::vector<std::string> ends;
        if (!rule.sources.empty()) ends.push_back("from " + counted(sources[index], "port"));
        if (!rule.destinations.empty()) ends.push_back("to " + counted(destinations[index], "port"));
        if (ends.empty()) ends.emplace_back("between any ports");
        fmt::print("  line {}: SL {} {}{}{}{}\n", rule.line, policy.level_of(&rule).sl, fmt::join(ends, " "),
                   rule.service_ids.empty() ? "" : ", by service ID", rule.classes.empty() ? "" : ", by QoS class",
                   rule.pkeys.empty() ? "" : ", by P_Key");
        ++index;
    }
    fmt::print("  otherwise: SL {}\n", policy.level_of(nullptr).sl);
}

Exit run_check(const Invocation& invocation) {
    const auto [arguments, fabric_path] = split_arguments(invocation);
    const auto loaded = load_config(arguments, process_environment(), read_if_present);
    report(loaded ? loaded->warnings : loaded.error());
    if (!loaded) return Exit::found_trouble;
    if (loaded->request != Request::run || (fabric_path.empty() && invocation.has("--against")))
        return refuse({{"E5401", "these flags do not ask for a check.",
                        "Leave out -c and --version; --against needs a fabric."}});
    const Config& config = loaded->config;
    print_summary(config);
    if (fabric_path.empty()) return Exit::fine;

    const auto fabric = load_fabric(fabric_path);
    if (!fabric) return refuse(fabric.error());
    const auto baseline = load_baseline(invocation, config);
    if (!baseline) return refuse(baseline.error());
    report(review_policy(config, fabric->topology));
    print_changes(*baseline, config, fabric->topology, invocation.has("--all"));
    if (config.qos_policy) print_rules(config, fabric->topology);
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
