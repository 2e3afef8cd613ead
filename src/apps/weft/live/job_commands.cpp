// `weft job start`, `end` and `show`, `weft jobs` and `weft routes`: the jobs that routes are placed for, and who
// uses which cable.
#include "apps/weft/live/live_command.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t longest_host_input = 4 << 20;
constexpr std::size_t longest_hosts_in_a_table = 60;
constexpr const char* model_note = "The ring's share comes from a model of flows, not from real traffic.";

std::string path_of_job(const Invocation& invocation) {
    const std::string id = invocation.text("ID");
    if (id.empty()) throw Stop{refuse({{"E8500", "the job's ID is empty.", "Give the scheduler's ID for it."}})};
    return "/v1/jobs/" + path_segment(id);
}

std::string hosts_given(const Invocation& invocation) {
    std::vector<std::string> lists = invocation.values.at("HOSTS");
    for (std::string& list : lists)
        if (list == "-") {
            list.clear();
            const std::string text = read_input("-", longest_host_input);
            for (const Line& line : lines(text)) list.append(line.text).append(",");
        }
    return fmt::to_string(fmt::join(lists, ","));
}

Exit run_job_start(const Invocation& invocation) {
    std::string body = fmt::format("{{\"hosts\":{}", json_string(hosts_given(invocation)));
    if (invocation.has("--time-limit")) body += ",\"time_limit\":" + json_string(invocation.text("--time-limit"));
    return act(invocation, {.path = path_of_job(invocation), .passed = {"--issued"}, .body = body + "}"});
}

Exit run_job_end(const Invocation& invocation) {
    return act(invocation, {.path = path_of_job(invocation), .passed = {"--issued"}, .method = "DELETE"});
}

std::string ring_text(const JsonValue& ring) {
    return ring["flows"] ? fmt::format("{:.0f}%", 100 * ring["share"].number()) : "-";
}

std::string to_the_second(const JsonValue& time) {
    return local_time(time).substr(0, sizeof "2027-01-31 23:59:59" - 1);
}
std::string limit_text(const JsonValue& seconds) { return seconds ? time_span(seconds) : "none"; }

void print_jobs(const JsonValue& answer) {
    Table table({"ID", "STARTED", "LIMIT", ">RING", ">COUNT", "HOSTS"});
    for (const JsonValue& job : answer["jobs"].items())
        table.add({job["id"], to_the_second(job["started"]), limit_text(job["time_limit_seconds"]),
                   ring_text(job["ring"]), job["host_count"], abridged(job["hosts"].raw(), longest_hosts_in_a_table)});
    print_list(table, answer, "jobs", "No job is running.");
    if (answer["total"]) fmt::print("\n{}\n", model_note);
    if (answer["refusal"]) fmt::print("{}\n", answer["refusal"]);
}

// "12, 15 and 3 more"
std::string some_of(const std::vector<std::string>& shown, std::uint64_t total) {
    if (shown.empty()) return "-";
    return fmt::format("{}{}", fmt::join(shown, ", "),
                       total > shown.size() ? fmt::format(" and {} more", total - shown.size()) : "");
}

std::string period_text(const JsonValue& counters) {
    if (counters["sweeps"])
        return fmt::format("{}, from {} to {}", counted(counters["sweeps"].count(), "sweep"),
                           to_the_second(counters["first"]), to_the_second(counters["last"]));
    return counters["reason"].raw();
}

void print_job_cables(const JsonValue& answer) {
    Table table({"FROM", "TO", "STATE", ">RING FLOWS", ">LOAD", ">PEAK", ">WAIT/S", ">ERRORS", "SHARED WITH"});
    for (const JsonValue& cable : answer["cables"].items()) {
        std::vector<std::string> others;
        for (const JsonValue& id : cable["shared_with"].items()) others.push_back(id.raw());
        const JsonValue wait = cable["wait_per_second"];
        table.add({end_text(cable["from"]), end_text(cable["to"]), state_cell(cable["state"]),
                   fmt::format("{} of {}", cable["ring_flows"], cable["all_ring_flows"]), load_cell(cable["load"]),
                   load_cell(cable["peak_load"]), wait.is_null() ? "-" : fmt::format("{:.0f}", wait.number()),
                   error_cell(cable["errors"]), some_of(others, cable["sharer_count"].count())});
    }
    print_list(table, answer, "cables", "Its routes use no cable.");
}

void print_job(const JsonValue& answer) {
    const JsonValue ring = answer["ring"];
    Table table;
    if (answer["id"])
        table.add({"Job", fmt::format("{}, since {}; time limit: {}", answer["id"], to_the_second(answer["started"]),
                                      limit_text(answer["time_limit_seconds"]))});
    table.add({"Hosts", fmt::format("{}: {}", answer["host_count"], answer["hosts"])});
    if (answer["missing"]) table.add({"Missing", {answer["missing"], Colour::bad}});
    table.add({"Ring", ring["flows"] ? fmt::format("{} of the link rate for the slowest of {}, by a model of flows",
                                                   ring_text(ring), counted(ring["flows"].count(), "flow"))
                                     : "no flows"});
    if (answer["refusal"]) table.add({"Routes", {answer["refusal"], Colour::warning}});
    table.add(
        {"Cables", fmt::format("{}{}", answer["total"],
                               answer["sampled"] ? ", found from all ring flows and a sample of other pairs" : "")});
    std::vector<std::string> sharers;
    for (const JsonValue& other : answer["sharers"].items())
        sharers.push_back(fmt::format("{} ({})", other["id"], counted(other["cables"].count(), "cable")));
    table.add({"Shared with", sharers.empty() ? "no other job" : some_of(sharers, answer["sharer_count"].count())});
    table.add({"Counters", period_text(answer["counters"])});
    for (const JsonValue& finding : answer["findings"].items())
        table.add({"Finding", {fmt::format("{} {}", finding["code"], finding["text"]), Colour::warning}});
    table.print();
    fmt::print("\n");
    print_job_cables(answer);
}

Exit run_job_show(const Invocation& invocation) {
    // A long list of names would not fit into the request's line.
    constexpr std::size_t longest_as_typed = 1000;
    std::string name = invocation.text("JOB");
    if (name.size() > longest_as_typed) name = compress_in_order(value_or_stop(expand_host_list(name)));
    Question question{"/v1/job", {}, {{"name", name}, {"limit", invocation.text("--limit", "20")}}};
    add_period(invocation, question);
    return tell(invocation, question, print_job);
}

void print_direction(const JsonValue& from, const JsonValue& to, const JsonValue& traffic) {
    fmt::print("{}\n", coloured(fmt::format("{} -> {}", end_text(from), end_text(to)), Colour::heading));
    if (!traffic["receiver_count"]) return fmt::print("No route between hosts goes this way.\n");
    Table table;
    table.add({"From", fmt::format("{}: {}", counted(traffic["sender_count"].count(), "host"), traffic["senders"])});
    table.add({"To", fmt::format("{}: {}", counted(traffic["receiver_count"].count(), "host"), traffic["receivers"])});
    for (const JsonValue& job : traffic["jobs"].items()) {
        std::string text = fmt::format("{}: {} of its hosts", job["id"], counted(job["pairs"].count(), "pair"));
        for (const JsonValue& flow : job["ring_flows"].items())
            text += fmt::format("; its ring from {} to {}", flow["from"], flow["to"]);
        table.add({"Job", text});
    }
    table.print();
}

void print_crossings(const JsonValue& answer) {
    const char* gap = "";
    for (const JsonValue& port : answer["ports"].items()) {
        fmt::print("{}", std::exchange(gap, "\n"));
        if (port["state"].raw() != "up") fmt::print("The state of {} is {}.\n\n", end_text(port["at"]), port["state"]);
        print_direction(port["at"], port["peer"], port["out"]);
        fmt::print("\n");
        print_direction(port["peer"], port["at"], port["in"]);
    }
}

}  // namespace

std::vector<Command> job_commands() {
    const Parameter id{"ID", "TEXT", "The scheduler's ID for the job"};
    const Parameter issued{"--issued", "MILLISECONDS",
                           "When the scheduler gave this order, since 1970. One that a later order has overtaken is "
                           "dropped"};
    return {
        action("job start", "Route for a job that begins",
               {id,
                {"HOSTS", "TEXT", "In rank order: names with commas, or a Slurm host list; - is standard input", true},
                {"--time-limit", "TIME", "End it after so long, as in 90m or 2d; by default job_time_limit_hours"},
                issued},
               run_job_start, "A host that is unknown or absent is named, and the rest is routed."),
        action("job end", "Forget a job that is over", {id, issued}, run_job_end),
        query("job show", "Show the cables that a job uses, their faults and load, and who shares them",
              {{"JOB", "TEXT", "Its ID, or a host list in rank order"},
               {"--since", "TIME", "The counters from then on; by default from its start, or for a host list 1h"},
               {"--until", "TIME", "The counters up to then"},
               limit_flag()},
              run_job_show, "The worst cables come first. Their load and waits are those of all traffic on them."),
        query("jobs", "List the running jobs", {limit_flag()},
              [](const Invocation& in) { return tell(in, {"/v1/jobs", {"--limit"}}, print_jobs); }),
        query(
            "routes", "Show whose traffic crosses a port", {{"PORT", "TEXT", "SWITCH:PORT, or a host"}},
            [](const Invocation& in) { return tell(in, {"/v1/routes", {"PORT"}}, print_crossings); },
            "To route a fabric file, use `weft route`."),
    };
}

}  // namespace weft::cli
