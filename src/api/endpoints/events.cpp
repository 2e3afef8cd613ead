// The log's latest lines, as a list and as an endless stream of server-sent events.
#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "store/event_log.hpp"

namespace weft::api {
namespace {

// A comment is sent after this much silence, so that neither the client nor a proxy takes the stream for dead.
constexpr Duration heartbeat = 15s;

Json event_json(const EventLog::Entry& entry) {
    const store::Event& event = entry.event;
    // Keep the line breaks of a message, but escape all else: an event that was read from disk may hold anything.
    std::vector<std::string> rows;
    for (const Line& line : lines(event.text)) rows.push_back(printable(trimmed(line.text)));
    const std::string text = fmt::to_string(fmt::join(rows, "\n"));
    const bool has_code = event.severity >= Severity::warning && text.find(' ') == 5;
    return {{"id", entry.id},
            {"time", time_text(event.time)},
            {"severity", event.severity == Severity::info      ? "info"
                         : event.severity == Severity::warning ? "warning"
                                                               : "error"},
            {"code", has_code ? Json(text.substr(0, 5)) : Json()},
            {"manager", event.manager.empty() ? Json() : Json(printable(event.manager))},
            {"text", text.substr(has_code ? 6 : 0)}};
}

struct EventFilter {
    std::uint64_t after;
    Severity least;
    std::size_t limit;

    explicit EventFilter(const Call& call)
        : after(call.number("after").value_or(0)),
          least(static_cast<Severity>(1 + call.choice("severity", {"info", "warning", "error"}).value_or(0))),
          limit(call.number("limit").value_or(100)) {}
};

class EventStream {
public:
    explicit EventStream(const Call& call) : state_(call.state), events_(call.sources.events), filter_(call) {
        // An id may be from another manager, whose clock is ahead.
        filter_.after = std::min(filter_.after, events_.last_id());
    }

    std::optional<std::string_view> operator()() {
        if (state_.closed) return std::nullopt;
        const bool is_first = last_sent_ == Instant{};
        // A short wait, so that a client that has left, or a daemon that stops, is soon noticed.
        if (!is_first) events_.await(filter_.after, 250ms);
        text_ = is_first ? "retry: 2000\n\n" : "";
        const std::uint64_t latest = events_.last_id();
        for (const EventLog::Entry& entry :
             events_.since(filter_.after, filter_.least, is_first ? filter_.limit : SIZE_MAX)) {
            text_ += fmt::format("id: {}\ndata: {}\n\n", entry.id, event_json(entry).dump());
            filter_.after = entry.id;
        }
        filter_.after = std::max(filter_.after, latest);
        const Instant now = std::chrono::steady_clock::now();
        if (text_.empty() && now > last_sent_ + heartbeat) text_ = ":\n\n";
        if (!text_.empty()) last_sent_ = now;
        return text_;
    }

private:
    const SharedState& state_;
    const EventLog& events_;
    EventFilter filter_;
    std::string text_;
    Instant last_sent_;
};

}  // namespace

Response get_events(const Call& call) {
    const EventFilter filter(call);
    auto found = call.sources.events.since(filter.after, filter.least, filter.limit);
    return answer_with(Json::object(), {long_array("events", std::move(found), &event_json)});
}

Response get_event_stream(const Call& call) {
    // A browser that reconnects repeats its URL, and says in a header how far it got.
    Request resumed = call.request;
    if (!resumed.last_event_id.empty()) {
        resumed.parameters.erase("after");
        resumed.parameters.emplace("after", resumed.last_event_id);
    }
    return {.content_type = "text/event-stream", .stream = EventStream({call.state, resumed}), .is_endless = true};
}

}  // namespace weft::api
