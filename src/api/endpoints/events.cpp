// The events, as a list and as an endless stream of server-sent events.
#include "api/endpoints/event_filter.hpp"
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
    const std::string_view code = event.code();
    const auto node_json = [](const Mention& each) {
        return Json{{"node", printable(each.description)}, {"guid", to_string(each.node)}};
    };
    return {{"id", entry.id},
            {"series", event.series},
            {"time", time_text(event.time)},
            {"first_time", time_text(event.first_time)},
            {"count", event.count},
            {"severity", event.severity == Severity::info      ? "info"
                         : event.severity == Severity::warning ? "warning"
                                                               : "error"},
            {"code", code.empty() ? Json() : Json(code)},
            {"manager", event.manager.empty() ? Json() : Json(printable(event.manager))},
            {"nodes", array_of(event.about, node_json)},
            {"text", trimmed(std::string_view(text).substr(code.size()))}};
}

// The events so far that a request asks for.
class EventQuery {
public:
    explicit EventQuery(const Call& call)
        : after(call.number("after").value_or(0)),
          filter(call),
          limit_(call.number("limit").value_or(100)),
          is_varied_(call.flag("varied").value_or(!call.has("limit") && !call.has("after"))) {}

    // All that match, cut down to the limit, and how many they were.
    [[nodiscard]] std::pair<std::vector<EventLog::Entry>, std::size_t> run(const EventLog& events) const {
        std::vector<EventLog::Entry> found = events.since(after, std::cref(filter));
        const std::size_t total = found.size();
        if (is_varied_)
            store::keep_varied(found, limit_);
        else
            found.erase(found.begin(), found.end() - static_cast<std::ptrdiff_t>(std::min(limit_, total)));
        return {std::move(found), total};
    }

    std::uint64_t after;
    EventFilter filter;

private:
    std::size_t limit_;
    bool is_varied_;
};

class EventStream {
public:
    explicit EventStream(const Call& call) : state_(call.state), events_(call.sources.events), query_(call) {
        // An id may be from another manager, whose clock is ahead.
        query_.after = std::min(query_.after, events_.last_id());
    }

    std::optional<std::string_view> operator()() {
        if (state_.closed || is_over_) return std::nullopt;
        const bool is_first = last_sent_ == Instant{};
        // A short wait, so that a client that has left, or a daemon that stops, is soon noticed.
        if (!is_first) events_.await(query_.after, 250ms);
        is_over_ =
            std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()) > query_.filter.until();
        text_ = is_first ? "retry: 2000\n\n" : "";
        const std::uint64_t latest = events_.last_id();
        for (const EventLog::Entry& entry :
             is_first ? query_.run(events_).first : events_.since(query_.after, std::cref(query_.filter))) {
            text_ += fmt::format("id: {}\ndata: {}\n\n", entry.id, event_json(entry).dump());
            query_.after = entry.id;
        }
        query_.after = std::max(query_.after, latest);
        if (is_over_) text_ += ": end\n\n";
        const Instant now = std::chrono::steady_clock::now();
        if (text_.empty() && now > last_sent_ + heartbeat) text_ = ":\n\n";
        if (!text_.empty()) last_sent_ = now;
        return text_;
    }

private:
    const SharedState& state_;
    const EventLog& events_;
    EventQuery query_;
    std::string text_;
    Instant last_sent_;
    bool is_over_ = false;
};

}  // namespace

Response get_events(const Call& call) {
    auto [found, total] = EventQuery(call).run(call.sources.events);
    return answer_with({{"total", total}}, {long_array("events", std::move(found), &event_json)});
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
