// The manager itself: its status, its events and its settings.
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>

#include "api/answers/json.hpp"
#include "api/event_log.hpp"
#include "base/text.hpp"
#include "config/option_table.hpp"
#include "fabric/fabric_file.hpp"
#include "perf/performance_manager.hpp"

namespace weft::api {
namespace {

constexpr Duration heartbeat = 15s;

double seconds_of(Duration duration) { return std::chrono::duration<double>(duration).count(); }

Json diagnostic_json(const Diagnostic& each) {
    Json object{{"code", each.code.text()}, {"cause", bounded(each.cause)}, {"remedy", bounded(each.remedy)}};
    if (!each.place.file.empty()) object.update({{"file", bounded(each.place.file)}, {"line", each.place.line}});
    return object;
}

Json census_json(const Tally& tally) {
    Json object{{"switches", tally.switches}, {"hosts", tally.hosts}, {"cables", 0}};
    std::size_t linked = 0;
    for (std::size_t state = 1; state < tally.cables.size(); ++state) {
        if (link_state_names[state] != "down") linked += tally.cables[state];
        if (link_state_names[state] != "up") object[std::string(link_state_names[state])] = tally.cables[state];
    }
    object["cables"] = linked;
    return object;
}

Json routing_json(const Config& config, const Plan& plan) {
    return {{"asked", config.routing.engines},          {"engine", plan.routes->engine},
            {"method", printable(plan.routes->method)}, {"reasons", array_of(plan.routes->warnings, diagnostic_json)},
            {"last_plan", to_string(plan.kind)},        {"verified", plan.verdict.passed()},
            {"lanes", plan.routes->lanes->count}};
}

Json managers_json(const ManagerStatus& status) {
    return array_of(status.managers, [&](const KnownManager& each) {
        return Json{{"node", printable(each.node)},
                    {"guid", to_string(each.port)},
                    {"priority", each.priority},
                    {"state", to_string(each.state)},
                    {"is_this_one", &each == status.managers.data()}};
    });
}

Json drains_json(const ManagerStatus& status) {
    return array_of(status.drains, [&](Drain drain) {
        const NodeId node = status.snapshot ? status.snapshot->topology->find_node(drain.node) : NodeId{};
        return Json{{"node", node ? printable(status.snapshot->topology->name(node)) : to_string(drain.node)},
                    {"guid", to_string(drain.node)},
                    {"port", drain.port == management_port ? Json() : Json(drain.port.value())}};
    });
}

Json sweeps_json(const perf::Report& report) {
    const perf::SweepStatistics& last = report.last_sweep;
    return {{"enabled", report.enabled}, {"interval_seconds", report.interval.count()},
            {"sweeps", report.sweeps},   {"last_sweep_seconds", seconds_of(last.duration)},
            {"ports", last.ports},       {"silent_ports", last.silent + last.refused}};
}

Json event_json(const EventLog::Entry& entry) {
    const store::Event& event = entry.event;
    // A diagnostic has several lines, and a stored one may hold anything.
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

void stream_events(const Service::State& service, EventFilter filter, const Response::Writer& write) {
    const EventLog& events = service.sources.events;
    std::string text = "retry: 2000\n\n";
    // An id may be from another manager, whose clock is ahead.
    filter.after = std::min(filter.after, events.last_id());
    for (Instant spoke; !service.closed; filter.limit = SIZE_MAX) {
        const std::uint64_t latest = events.last_id();
        for (const EventLog::Entry& entry : events.since(filter.after, filter.least, filter.limit)) {
            text += fmt::format("id: {}\ndata: {}\n\n", entry.id, event_json(entry).dump());
            filter.after = entry.id;
        }
        filter.after = std::max(filter.after, latest);
        const Instant now = std::chrono::steady_clock::now();
        if (text.empty() && now > spoke + heartbeat) text = ":\n\n";
        if (!text.empty()) spoke = now;
        if (!write(std::exchange(text, {}))) return;
        events.await(filter.after, 250ms);
    }
}

// Calls `visit` with each row of the option table, bound to these settings, and whether it has its default.
void for_each_setting(const Config& config, const std::function<void(const Option&, bool)>& visit) {
    Loaded loaded{.config = config}, defaults;
    const std::vector<Option> table = option_table(loaded), default_table = option_table(defaults);
    for (std::size_t row = 0; row < table.size(); ++row)
        if (!table[row].key.empty()) visit(table[row], table[row].value.get() == default_table[row].value.get());
}

}  // namespace

Json json_of(const View& view, PortRef end) {
    if (!end) return {};
    Json object;
    object["node"] = view.name(end.node);
    object["guid"] = to_string(view.topology[end.node].guid);
    object["port"] = end.port.value();
    return object;
}

std::string time_text(std::chrono::sys_time<std::chrono::milliseconds> time) {
    const auto second = std::chrono::floor<std::chrono::seconds>(time);
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(second.time_since_epoch().count()), (time - second).count());
}

Response answer_with(const Json& object, std::vector<LongArray> long_arrays) {
    std::string head = object.dump();
    if (long_arrays.empty()) return {.body = head + '\n'};
    head.pop_back();
    return {.stream = [head, arrays = std::move(long_arrays)](const Response::Writer& write) {
        Output output(write);
        output.add(head);
        for (const LongArray& array : arrays) {
            output.add(head == "{" && &array == arrays.data() ? "\"" : ",\"", array.name, "\":[");
            for (std::size_t at = 0; at < array.count && output.is_open(); ++at)
                output.add(at == 0 ? "\n" : ",\n", array.item(at).dump());
            output.add("]");
        }
        output.add("}\n");
    }};
}

Response response_to(const Refused& refused) {
    Json object{{"error", diagnostic_json(refused.error)}};
    if (!refused.details.empty()) object["details"] = array_of(refused.details, diagnostic_json);
    return {.status = refused.status, .body = object.dump() + '\n'};
}

Response outcome(const std::string& message, Duration taken, const Diagnostics& warnings) {
    return answer_with({{"message", printable(message)},
                        {"seconds", seconds_of(taken)},
                        {"warnings", array_of(warnings, diagnostic_json)}});
}

Response get_status(const Call& call) {
    const ManagerStatus status = call.status();
    const Config& config = *status.config;
    const auto report = call.sources.counters.report();
    const bool governs = status.state == wire::SmState::master && status.snapshot;
    const std::uint8_t log_flags = call.sources.log_flags ? call.sources.log_flags() : config.log_flags;
    const Scheduler::Counters& smps = status.all_smps;
    Json fates;
    for (const auto& [fate, count] : request_fates(call.sources)) fates[fate] = count;
    return answer_with(
        {{"version", version()},
         {"state", to_string(status.state)},
         {"subnet_up", status.subnet_is_up},
         {"settled", status.settled},
         {"uptime_seconds", seconds_of(std::chrono::steady_clock::now() - call.state.started)},
         {"priority", config.priority},
         {"sweeping", config.sweep_interval > 0s || config.sweep_on_trap},
         {"log_level", (log_flags & 0x3C) != 0   ? "debug"
                       : (log_flags & 0x02) != 0 ? "info"
                       : (log_flags & 0x01) != 0 ? "warning"
                                                 : "none"},
         {"managers", managers_json(status)},
         {"fabric", governs ? census_json(View(status, report).tally()) : Json()},
         {"troubles", array_of(status.troubles, diagnostic_json)},
         {"faulty_devices", status.faulty_devices},
         {"routing", governs && status.plan ? routing_json(config, *status.plan) : Json()},
         {"drains", drains_json(status)},
         {"changes", status.changes.count},
         {"last_change_seconds", seconds_of(status.last_pass)},
         {"smps", {{"sent", smps.sent}, {"sets", smps.sets}, {"timeouts", smps.timeouts}, {"nonsense", smps.nonsense}}},
         {"administration", fates},
         {"counters", sweeps_json(*report)}});
}

Response get_events(const Call& call) {
    const EventFilter filter(call);
    const auto found = std::make_shared<const std::vector<EventLog::Entry>>(
        call.sources.events.since(filter.after, filter.least, filter.limit));
    const auto item = [found](std::size_t at) { return event_json((*found)[at]); };
    return answer_with(Json::object(), {{"events", found->size(), item}});
}

Response follow_events(const Call& call) {
    return {.content_type = "text/event-stream",
            .stream = [service = &call.state, filter = EventFilter(call)](
                          const Response::Writer& write) { stream_events(*service, filter, write); },
            .is_endless = true};
}

Response get_config(const Call& call) {
    std::string text = "# The settings in force. Keys are left out.\n";
    for_each_setting(*call.status().config, [&](const Option& option, bool /*is_default*/) {
        const std::string setting = option.value.secret ? "" : printable(option.value.get());
        if (option.value.secret)
            text += fmt::format("#{} is not shown\n", option.key);
        else
            text +=
                fmt::format("{0} {2}{1}{2}\n", option.key, setting, setting.find('#') == std::string::npos ? "" : "\"");
    });
    return {.content_type = plain_text, .body = text};
}

Response get_routing(const Call& call) {
    const auto view = call.view();
    const Topology& topology = view->topology;
    Json flags = Json::array(), held_out = Json::array();
    for_each_setting(*view->snapshot.config, [&](const Option& option, bool is_default) {
        if (option.topic != routing_topic || is_default || option.effect != Effect::live) return;
        flags.push_back(printable(
            fmt::format("--{}{}", option.long_flags.front(), option.argument.empty() ? "" : "=" + option.value.get())));
    });
    for (const Cable& cable : view->cables(view->nodes()))
        if (topology[cable.from].held_out) held_out.push_back(json_of(*view, cable.from));

    const auto table = [view](std::size_t at) {
        const ForwardingTable& routes = view->snapshot.routes->tables[SwitchId{at}];
        std::string ports;
        for (std::size_t block = 0; block < routes.block_count(); ++block)
            ports.append(reinterpret_cast<const char*>(routes.view(block).data()), ForwardingTable::block_size);
        return Json{{"guid", to_string(view->topology.node_of(SwitchId{at}).guid)},
                    {"ports", absl::BytesToHexString(ports)}};
    };
    const auto text = std::make_shared<const std::string>(write_fabric(topology));
    const std::vector<absl::string_view> records = absl::StrSplit(*text, "\n\n", absl::SkipEmpty());
    const auto record = [text, records](std::size_t at) { return Json(std::string(records[at]) + "\n\n"); };
    const std::size_t tables = std::min(view->snapshot.routes->tables.size(), topology.switches().size());
    return answer_with({{"flags", flags}, {"held_out", held_out}},
                       {{"fabric", records.size(), record}, {"tables", tables, table}});
}

}  // namespace weft::api
