#include "apps/weft/live/health.hpp"

#include "apps/weft/live/live_command.hpp"
#include "apps/weft/live/virtual_ports.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

Cell severity_cell(const JsonValue& finding) {
    const std::string severity = finding["severity"].raw();
    return {severity, severity == "critical" ? Colour::bad : severity == "warning" ? Colour::warning : Colour::none};
}

std::string finding_line(const JsonValue& finding) {
    return fmt::format("{} {}{}", finding["code"], finding["from_master"] ? "The master finds: " : "", finding["text"]);
}

// A remedy follows the last of the findings that share it.
void add_findings(Table& table, const std::vector<JsonValue>& findings) {
    for (std::size_t at = 0; at < findings.size(); ++at) {
        const JsonValue& finding = findings[at];
        table.add({severity_cell(finding), finding_line(finding)});
        if (at + 1 == findings.size() || findings[at + 1]["remedy"].raw() != finding["remedy"].raw())
            table.add({"", fmt::format("      {}", finding["remedy"])});
    }
}

void print_findings(const JsonValue& answer) {
    Table table;
    for (const JsonValue& finding : answer["findings"].items()) {
        table.add({severity_cell(finding), finding_line(finding)});
        table.add({"", finding["remedy"]});
        table.add({"", fmt::format("Since {:.19}. Its id is {}", local_time(finding["since"]), finding["id"])});
    }
    print_list(table, answer, "findings", fmt::format("No finding to list. Health: {}.", answer["summary"]));
}

void print_hosts(const JsonValue& answer) {
    Table table({"HOST", "STATE", ">RAILS", "SLOWEST", ">ERRORS/H"});
    for (const JsonValue& host : answer["hosts"].items())
        table.add({host["name"], host["well"] ? Cell("ok", Colour::good) : Cell("FAIL", Colour::bad),
                   fmt::format("{}/{}", host["rails_up"], host["rails_expected"]), host["slowest_rate"],
                   host["errors_per_hour"]});
    print_list(table, answer, "hosts", "No host matches.");
}

void print_verdicts(const JsonValue& answer) {
    for (const JsonValue& host : answer["hosts"].items()) {
        const std::uint64_t virtual_ports = host["virtual_port_count"].count();
        fmt::print("{}{}\n", host["summary"], virtual_ports > 0 ? "; " + counted(virtual_ports, "virtual port") : "");
    }
}

void print_rails(const JsonValue& answer) {
    for (const JsonValue& host : answer["hosts"].items()) {
        fmt::print("{}\n", host["summary"]);
        Table rails({"RAIL", "PEER", "STATE", "RATE", ">ERRORS/H"}), findings;
        for (const JsonValue& rail : host["rails"].items())
            rails.add({end_text(rail["at"]), end_text(rail["peer"]), state_cell(rail["state"]), rail["rate"],
                       rail["errors_per_hour"]});
        rails.print();
        add_findings(findings, host["findings"].items());
        findings.print();
        print_virtual_ports_of(host["rails"]);
    }
}

Exit run_findings(const Invocation& in) {
    return bad_news_if(!is_well(show(in, {"/v1/findings", {"--severity", "--limit"}}, print_findings)));
}

Exit run_hosts(const Invocation& in) {
    const Question question{"/v1/hosts", {"HOSTS", "--limit"}, {{"trouble", fmt::to_string(in.has("--trouble"))}}};
    return bad_news_if(show(in, question, print_hosts)["unwell"] && in.has("--trouble"));
}

Exit run_host(const Invocation& in) {
    const Question question{"/v1/hosts", {}, {{"hosts", in.text("NAME")}}};
    return bad_news_if(
        static_cast<bool>(show(in, question, in.has("--rails") ? print_rails : print_verdicts)["unwell"]));
}

Run changes_findings(const char* path) {
    return [path](const Invocation& in) {
        return act(in, {path, {}, {{"finding", fmt::to_string(fmt::join(in.values.at("FINDING"), ","))}}});
    };
}

}  // namespace

bool is_well(const JsonValue& health) {
    const std::string verdict = health["verdict"].raw();
    return verdict == "well" || verdict == "standing_by";
}

void add_health(Table& table, const JsonValue& health) {
    if (!health) return table.add({"Health", {"not known: this weftd is older than this weft", Colour::warning}});
    table.add({"Health", {health["summary"], is_well(health) ? Colour::good : Colour::bad}});
    std::vector<JsonValue> findings = health["findings"].items();
    std::erase_if(findings, [](const JsonValue& each) { return each["severity"].raw() == "accepted"; });
    add_findings(table, findings);
    const std::uint64_t all = health["critical"].count() + health["warning"].count() + health["planned"].count();
    if (all > findings.size())
        table.add({"", fmt::format("and {} more; `weft findings` lists all", all - findings.size())});
    if (health["accepted"])
        table.add({"accepted", fmt::format("{}; see `weft findings`", counted(health["accepted"].count(), "finding"))});
}

std::vector<Command> health_commands() {
    const Parameter findings{"FINDING", "TEXT", "An id from `weft findings`, a code for all that have it, or all",
                             true};
    return {
        query("findings", "List all that is wrong, planned or accepted, with since when and its id",
              {{"--severity", "critical|warning|planned|accepted|fault", "Only these; fault is the first two"},
               limit_flag()},
              run_findings, "The exit status is that of `weft status`."),
        query("hosts", "List hosts, with their rails up and expected, the slowest link and errors",
              {optional_word("HOSTS", "A host, or a list such as gpu[01-18]"),
               {"--trouble", "", "Only those that are not well; the exit status is 1 if there are any"},
               limit_flag()},
              run_hosts),
        query("host", "Say in one line whether a host is fit for jobs",
              {{"NAME", "TEXT", "Its host name, or a list such as gpu[01-18]"},
               {"--rails", "", "And show each rail, finding and virtual port"}},
              run_host, "The exit status is 0 if it is, and 1 if it is not. It suits Slurm's HealthCheckProgram."),
        action("accept", "Retire what is gone for good, or accept what is meant to be so", {findings},
               changes_findings("/v1/findings/accept"), "It holds until the thing returns, is mended or gets worse."),
        action("unaccept", "Make an accepted finding a fault again", {findings},
               changes_findings("/v1/findings/unaccept")),
    };
}

}  // namespace weft::cli
