#include "apps/weft/live/maintenance.hpp"

#include <unistd.h>

#include <iostream>

#include "apps/weft/live/live_command.hpp"
#include "base/text.hpp"
#include "snapshot/work_orders.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t most_planned_rows = 10;

struct PlannedRow {
    const char* state;
    std::string what;
    JsonValue entry;
};

std::vector<PlannedRow> planned_rows(const JsonValue& answer) {
    const auto place = [](const JsonValue& entry) {
        return entry["port"].is_null() ? entry["node"].raw() : entry["node"].raw() + ":" + entry["port"].raw();
    };
    std::vector<PlannedRow> rows;
    for (const JsonValue& entry : answer["drains"].items()) rows.push_back({"Drained", place(entry), entry});
    for (const JsonValue& entry : answer["disabled_ports"].items())
        rows.push_back({"Disabled", place(entry) + (entry["ordered"] ? "" : " (by another tool)"), entry});
    for (const JsonValue& entry : answer["maintenance"].items()) {
        const bool has_hosts = entry["kind"].raw() == "leaf" && !entry["hosts"].raw().empty();
        rows.push_back(
            {"Maintenance", entry["name"].raw() + (has_hosts ? ", with " + entry["hosts"].raw() : ""), entry});
    }
    return rows;
}

// "2027-01-01T09:30:00.000Z" as "2027-01-01 09:30 UTC".
std::string minute_of(const JsonValue& time) {
    const std::string text = time.raw();
    return text.size() < 16 ? text : text.substr(0, 10) + " " + text.substr(11, 5) + " UTC";
}

void print_planned_work(const JsonValue& answer) {
    const std::vector<PlannedRow> rows = planned_rows(answer);
    if (rows.empty()) return fmt::print("Nothing is drained, disabled or under maintenance.\n");
    Table table({"State", "What", "Since", "By", "Reason"});
    for (const PlannedRow& row : rows)
        table.add({row.state, row.what, minute_of(row.entry["time"]), row.entry["by"], row.entry["reason"]});
    table.print();
    if (!answer["hosts"].raw().empty()) fmt::print("Hosts: {}\n", answer["hosts"]);
}

void print_maintenance_start(const JsonValue& outcome) {
    print_outcome(outcome);
    if (!outcome["hosts"].raw().empty())
        fmt::print("scontrol update nodename='{}' state=drain reason=maintenance\n", outcome["hosts"]);
}

void print_maintenance_end(const JsonValue& outcome) {
    print_outcome(outcome);
    if (!outcome["hosts"].raw().empty()) fmt::print("scontrol update nodename='{}' state=resume\n", outcome["hosts"]);
}

void print_reroute(const JsonValue& outcome) {
    print_outcome(outcome);
    if (!outcome["dry_run"]) return;
    Table table({"Bandwidth", ">Now", ">After"});
    for (const char* pattern : {"shift", "random"}) {
        const auto share = [&](const char* when) {
            return fmt::format("{:.1f}%", 100 * outcome["dry_run"][when][pattern].number());
        };
        table.add({pattern, share("bandwidth_now"), share("bandwidth_after")});
    }
    table.print();
}

bool operator_agrees() {
    if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
    fmt::print(stderr, "Go ahead all the same? [y/N] ");
    std::string line;
    std::getline(std::cin, line);
    return equal_ignoring_case(trimmed(line), "y") || equal_ignoring_case(trimmed(line), "yes");
}

JsonValue ask_or_confirm(const Invocation& invocation, Question question) {
    try {
        if (!invocation.has("--yes")) return ask(invocation, question);
    } catch (const Stop& stop) {
        if (stop.code != needs_confirming.text() || !operator_agrees()) throw;
    }
    question.fixed.emplace("confirm", "true");
    return ask(invocation, question);
}

Exit show_work(const Invocation& invocation, const JsonValue& answer, Printer* print) {
    if (invocation.has("--json"))
        fmt::print("{}\n", answer.json(2));
    else if (invocation.has("--hosts"))
        fmt::print("{}\n", answer["hosts"]);
    else
        print(answer);
    return Exit::fine;
}

Command work_order(const char* name, const char* summary, const char* path, std::vector<Parameter> own,
                   const char* footer = "", Printer* print = print_outcome) {
    own.insert(own.end(), {{"--reason", "TEXT", "Why, for the log and for `weft maintenance list`"},
                           {"--by", "NAME", "On whose behalf; it is added to your own name"}});
    const auto run = [path, print](const Invocation& invocation) {
        const Question question{.path = path, .passed = {"TARGET", "--reason", "--by"}, .is_action = true};
        return show_work(invocation, ask_or_confirm(invocation, question), print);
    };
    return action(name, summary, std::move(own), run, footer);
}

Exit run_reroute(const Invocation& invocation) {
    Question question{.path = "/v1/reroute", .is_action = true};
    if (invocation.has("--dry-run")) question.fixed.emplace("dry_run", "true");
    return show_work(invocation, ask(invocation, question), print_reroute);
}

}  // namespace

void add_planned_work(Table& table, const JsonValue& status) {
    const std::vector<PlannedRow> rows = planned_rows(status);
    for (std::size_t index = 0; index < std::min(rows.size(), most_planned_rows); ++index) {
        const JsonValue& entry = rows[index].entry;
        std::string text = rows[index].what;
        if (!entry["time"].is_null()) text += fmt::format(", since {}, by {}", minute_of(entry["time"]), entry["by"]);
        if (!entry["reason"].is_null()) text += ": " + entry["reason"].raw();
        table.add({rows[index].state, {text, Colour::warning}});
    }
    if (rows.size() > most_planned_rows)
        table.add(
            {"", fmt::format("and {} more, which `weft maintenance list` shows", rows.size() - most_planned_rows)});
}

std::vector<Command> maintenance_commands() {
    const Parameter cable{"TARGET", "TEXT", "A switch, or SWITCH:PORT for the cable on that port"};
    const Parameter port{"TARGET", "TEXT", "SWITCH:PORT, or a host for the switch ports that lead to it"};
    const Parameter device{"TARGET", "TEXT", "Hosts or switches: a name, a GUID or a host list"};
    const Parameter yes{"-y,--yes", "", "Even if it cuts hosts or a manager off"};
    const Parameter hosts{"--hosts", "", "Print only the host list, for scontrol"};
    return {
        work_order("drain", "Move all routes off a cable or a switch, before service", "/v1/drain", {cable},
                   "It is refused if it would cut anything off, and survives a restart."),
        work_order("undrain", "Use a drained cable or switch again", "/v1/undrain", {cable}),
        work_order("port disable", "Move the routes off a port, and keep its link down", "/v1/port/disable",
                   {port, yes}, "It holds until `weft port enable`, also if the manager or the switch restarts."),
        work_order("port enable", "Enable a port, whoever disabled it, and wait for its link", "/v1/port/enable",
                   {port}),
        work_order("port reset", "Move the routes off a port, and have its link train again", "/v1/port/reset",
                   {port, yes}),
        work_order("maintenance start", "Declare that hosts or switches may be switched off or swapped",
                   "/v1/maintenance/start", {device, yes, hosts},
                   "A spine is drained. For hosts and leaves, it prints the hosts to drain in Slurm.",
                   print_maintenance_start),
        work_order("maintenance end", "Expect them to work again", "/v1/maintenance/end", {device, hosts}, "",
                   print_maintenance_end),
        query("maintenance list", "List all that is drained, disabled or under maintenance", {hosts},
              [](const Invocation& in) { return show_work(in, ask(in, {"/v1/maintenance"}), print_planned_work); }),
        action("reroute", "Route the fabric afresh",
               {{"--dry-run", "", "Only say what would move, and what that would gain"}}, run_reroute),
    };
}

}  // namespace weft::cli
