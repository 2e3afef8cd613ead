// `weft events`: searches or follows what a running weftd has logged.
#include <absl/time/clock.h>

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/live/table.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

// With its date, in a form that --since takes.
std::string event_time(const JsonValue& stamp) {
    absl::Time time;
    if (!absl::ParseTime(absl::RFC3339_full, stamp.raw(), &time, nullptr)) return to_string(stamp);
    return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::LocalTimeZone());
}

void print_event(const JsonValue& event) {
    const std::string severity = event["severity"].raw();
    const Colour colour = severity == "error" ? Colour::bad : severity == "warning" ? Colour::warning : Colour::none;
    std::string margin = event_time(event["time"]) + ' ', repeats;
    if (event["code"]) margin += coloured(to_string(event["code"]), colour) + ' ';
    if (event["manager"]) margin += fmt::format("[{}] ", event["manager"]);
    if (event["count"].count() > 1)
        repeats =
            fmt::format(" ({} since {})", counted(event["count"].count(), "time"), event_time(event["first_time"]));
    const std::string text = event["text"].raw();
    for (const Line& line : lines(text))
        fmt::print("{}{}{}\n", std::exchange(margin, "      "), printable(line.text), std::exchange(repeats, ""));
}

Question events_question(const Invocation& invocation) {
    Question question{"/v1/events", {"--severity", "--node", "--code", "--limit"}};
    add_period(invocation, question);
    const bool is_search = !question.fixed.empty() || invocation.has("--node") || invocation.has("--code");
    if (!invocation.has("--limit")) question.fixed.insert({{"limit", is_search ? "1000" : "20"}, {"varied", "true"}});
    return question;
}

Exit follow_events(const Invocation& invocation, Question question) {
    question.path += "/stream";
    bool has_ended = false;
    ask_for_lines(invocation, question, [&](std::string_view line) {
        constexpr std::string_view data = "data: ";
        has_ended |= line == ": end";
        if (!line.starts_with(data)) return;
        const JsonValue event = JsonValue::parse(line.substr(data.size()));
        if (invocation.has("--json"))
            fmt::print("{}\n", event.json());
        else
            print_event(event);
    });
    if (has_ended) return Exit::fine;
    return refuse(
        {{"E8307", "weftd has stopped, so there are no more events.", "Follow the manager that has taken over."}},
        Exit::unreachable);
}

Exit run_events(const Invocation& invocation) {
    const Question question = events_question(invocation);
    if (invocation.has("--follow")) return follow_events(invocation, question);
    const JsonValue answer = ask(invocation, question);
    if (invocation.has("--json")) {
        fmt::print("{}\n", answer.json(2));
        return Exit::fine;
    }
    const std::vector<JsonValue> events = answer["events"].items();
    for (const JsonValue& event : events) print_event(event);
    std::fflush(stdout);
    const std::uint64_t total = answer["total"].count();
    if (total == 0 && events.empty()) fmt::print(stderr, "No event matches.\n");
    if (total > events.size() && !invocation.has("--limit"))
        fmt::print(stderr, "These are the latest of each kind, of {}. -n {} shows all.\n", counted(total, "event"),
                   total);
    return Exit::fine;
}

}  // namespace

Command events_command() {
    return {
        "events", "Show what has happened, in earlier runs too",
        with_daemon_flags({{"--node", "NAME", "Only about this switch, host, host list or GUID, even if it is gone"},
                           {"--since", "TIME", "Only from then on"},
                           {"--until", "TIME", "Only up to then"},
                           {"--code", "CODE,...", "Only those with one of these codes"},
                           {"--severity", "info|warning|error", "The lowest severity to show"},
                           {"-f,--follow", "", "Go on with each new event; --json then prints one on each line"},
                           {"-n,--limit", "N", "Show the last N, whatever their kinds"},
                           json_parameter()}),
        run_events,
        "A TIME is an age such as 90m or 2d, or 03:00, 'yesterday 22:00', '2027-01-31 03:00', or ISO 8601 with a "
        "zone."};
}

}  // namespace weft::cli
