// The commands that query or steer a running weftd. Each maps its arguments to one request of the API, and names the
// function that prints the reply.
#include <algorithm>

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/live/health.hpp"
#include "apps/weft/live/live_command.hpp"
#include "apps/weft/live/printers.hpp"
#include "apps/weft/live/virtual_ports.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

using In = const Invocation&;

// For the commands that always send the same request.
Run shows(const Question& question, Printer* print) {
    return [=](In in) { return tell(in, question, print); };
}
Run does(const Question& question) {
    return [=](In in) { return act(in, question); };
}

Exit copy_text(const Invocation& invocation, const Question& question) {
    ask_for_lines(invocation, question, [](std::string_view line) {
        for (std::size_t tab = 0; (tab = line.find('\t')) != std::string_view::npos; line.remove_prefix(tab + 1))
            fmt::print("{}\t", printable(line.substr(0, tab)));
        fmt::print("{}\n", printable(line));
    });
    return Exit::fine;
}

Exit run_links(const Invocation& invocation) {
    Question question{"/v1/links", {"NODE", "--state", "--limit"}};
    if (!invocation.has("--trouble")) return tell(invocation, question, print_links);
    if (invocation.has("--state"))
        return refuse({{"E8310", "--trouble and --state each choose the cables to list.", "Leave one of them out."}});
    question.fixed.emplace("state", "trouble");
    return bad_news_if(static_cast<bool>(show(invocation, question, print_troubled_links)["total"]));
}

Exit run_path(const Invocation& invocation) {
    const Question question{"/v1/path", {"FROM", "TO", "--pkey", "--service_id", "--qos_class", "--sl"}};
    return bad_news_if(!show(invocation, question, print_path)["failures"].items().empty());
}

Question ranking(const Invocation& invocation, const char* order, const char* limit) {
    return {"/v1/counters", {"NODE"}, {{"sort", order}, {"limit", invocation.text("--limit", limit)}}};
}

Exit run_errors(const Invocation& invocation) {
    const std::vector<JsonValue> ports =
        show(invocation, ranking(invocation, "errors", "50"), print_errors)["ports"].items();
    return bad_news_if(!ports.empty() && !ports.front()["counters"]["over_threshold"].items().empty());
}

Exit run_counters_clear(const Invocation& invocation) {
    const std::string what = lower_case(trimmed(invocation.text("WHAT")));
    if (what == "totals" || what == "redirections" || what == "absent")
        return act(invocation, {"/v1/counters/clear", {"WHAT"}});
    return act(invocation, {"/v1/port/clear", {}, {{"target", invocation.text("WHAT")}}});
}

Parameter only_node() { return optional_word("NODE", "Only this node, or with :PORT this port"); }

constexpr const char* naming =
    "Give a node by its name as printed, a part of its description, a GUID or a LID. A host's name means all its "
    "rails, and gpu[01-18] all those hosts.";

std::vector<Command> fabric_queries() {
    return {
        query(
            "status", "Show the manager's state and the fabric's health", {},
            [](In in) { return bad_news_if(!is_well(show(in, {"/v1/status"}, print_status)["health"])); },
            "The exit status is 1 if any finding is a fault, or the fabric has not been checked."),
        query("nodes", "List nodes",
              {optional_word("SEARCH", "A part of a name, a GUID or a LID"),
               {"--type", "switch|host|router|aggregation", "Only those of this type"},
               limit_flag()},
              shows({"/v1/nodes", {"SEARCH", "--type", "--limit"}}, print_nodes)),
        query(
            "node", "Show one node and its ports", {{"NODE", "TEXT", "Its name, GUID or LID"}},
            [](In in) { return tell(in, {"/v1/node", {}, {{"name", in.text("NODE")}}}, print_node); }, naming),
        query("links", "List cables",
              {only_node(),
               {"--trouble", "", "Only those in any state but up; the exit status is 1 if there are any"},
               {"--state", "up|down|disabled|maintenance|drained|quarantined|inactive|flapping|failing|degraded",
                "Only those in this state"},
               limit_flag()},
              run_links, naming),
        query("path", "Show the path between two ports, as the SA gives it to hosts",
              {{"FROM", "TEXT", "The source node, with :PORT if it has several"},
               {"TO", "TEXT", "The destination node"},
               {"--pkey", "PKEY", "In this partition"},
               {"--service_id", "ID", "For this service"},
               {"--qos_class", "N", "For this QoS class"},
               {"--sl", "N", "At this SL"}},
              run_path, naming),
        query("partitions", "List partitions, or the members of one", {optional_word("PARTITION", "Its name or P_Key")},
              shows({"/v1/partitions", {"PARTITION"}}, print_partitions)),
        query("groups", "List multicast groups, or the members of one",
              {optional_word("GROUP", "Its MGID or MLID"), limit_flag()},
              shows({"/v1/groups", {"GROUP", "--limit"}}, print_groups)),
        query("balance", "Show how evenly switches spread routes over their cables",
              {optional_word("NODE", "Only this switch"), limit_flag()},
              [](In in) {
                  return tell(in, {"/v1/balance", {"NODE"}, {{"limit", in.text("--limit", "20")}}}, print_balance);
              }),
        events_command(),
        bundle_command(),
        {"export", "Print the fabric for another program",
         with_daemon_flags({{"FORMAT", "ibnetdiscover|slurm|graphviz",
                             "The output of ibnetdiscover, Slurm's topology.conf, or a graph for dot"}}),
         [](In in) { return copy_text(in, {"/v1/export", {"FORMAT"}}); }},
        {"config", "Print the settings in force, without the keys", with_daemon_flags({}),
         [](In in) { return copy_text(in, {"/v1/config"}); }},
    };
}

std::vector<Command> counter_commands() {
    return {
        query("errors", "List the ports that have errors, the worst first", {only_node(), limit_flag()}, run_errors,
              "The exit status is 1 if a port is above an error threshold."),
        query("top", "List the busiest ports",
              {only_node(), {"--wait", "", "By PortXmitWait, which shows congestion"}, limit_flag()},
              [](In in) { return tell(in, ranking(in, in.has("--wait") ? "wait" : "load", "20"), print_top); }),
        query("counters show", "List the ports' totals", {only_node(), limit_flag()},
              shows({"/v1/counters", {"NODE", "--limit"}}, print_totals)),
        query("counters history", "Show a port's recent rates", {{"PORT", "TEXT", "A host, or SWITCH:PORT"}},
              shows({"/v1/history", {"PORT"}}, print_history)),
        action("counters on", "Read the counters at intervals", {{"--interval", "SECONDS", "How often"}},
               does({"/v1/counters/settings", {"--interval"}, {{"enabled", "true"}}})),
        action("counters off", "Stop reading them", {}, does({"/v1/counters/settings", {}, {{"enabled", "false"}}})),
        action("counters sweep", "Read them now", {}, does({"/v1/counters/sweep"})),
        action("counters clear", "Clear one cable's counters, or forget what has been read",
               {{"WHAT", "TEXT",
                 "SWITCH:PORT or a host; or totals, redirections (of the PMAs) or absent (the totals of nodes that "
                 "have left)"}},
               run_counters_clear, "For a port, its own counters and those of its cable's other end are cleared too."),
    };
}

std::vector<Command> steering_commands() {
    return {
        action("reload", "Apply the configuration files, all or none", {}, does({"/v1/reload"})),
        action("sweep", "Read the whole fabric again",
               {{"--forget", "", "And retire the cables, hosts and switches that are gone"}},
               [](In in) { return act(in, {"/v1/sweep", {}, {{"forget", fmt::to_string(in.has("--forget"))}}}); }),
        action("handover", "Hand the fabric to a standby, whatever its priority",
               {optional_word("MANAGER", "Its node's name, GUID or LID; by default, the one that ranks highest")},
               does({"/v1/handover", {"MANAGER"}}),
               "It holds until this manager restarts, a priority is set, or the fabric is handed back."),
        action("priority", "Change this manager's priority, and hand over if a standby then outranks it",
               {{"PRIORITY", "N", "From 0 to 15"}},
               [](In in) { return act(in, {"/v1/priority", {}, {{"value", in.text("PRIORITY")}}}); }),
        action("sweeping", "Stop or resume looking for changes in the fabric",
               {{"STATE", "on|off", "While it is off, faults are not repaired"}},
               [](In in) { return act(in, {"/v1/sweeping", {}, {{"enabled", in.text("STATE")}}}); }),
        query("log-level", "Change what the log file gets",
              {{"LEVEL", "warning|info|debug", "Or a mask, as for log_flags"}}, does({"/v1/log-level", {"LEVEL"}})),
    };
}

}  // namespace

std::vector<Command> live_commands() {
    std::vector<Command> all;
    for (const auto some : {fabric_queries, health_commands, virtual_port_commands, tenant_commands, job_commands,
                            counter_commands, maintenance_commands, steering_commands})
        std::ranges::move(some(), std::back_inserter(all));
    return all;
}

}  // namespace weft::cli
