#include "api/endpoints/call.hpp"

#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "base/text.hpp"
#include "base/typed_time.hpp"
#include "fabric/lookup.hpp"
#include "health/monitor.hpp"
#include "perf/performance_manager.hpp"
#include "sa/administrator.hpp"
#include "snapshot/manager_control.hpp"

namespace weft::api {
namespace {

Refused wrong_value(const std::string& name, const std::string& given, const std::string& expected) {
    return {400, {"E8202", fmt::format("{} cannot be \"{}\".", name, abridged(given)), "Give " + expected + "."}};
}

}  // namespace

std::string Call::text(const std::string& name) const {
    const auto found = request.parameters.find(name);
    return found == request.parameters.end() ? "" : found->second;
}

std::optional<std::uint64_t> Call::number(const std::string& name, std::uint64_t least, std::uint64_t most) const {
    if (!has(name)) return std::nullopt;
    const auto given = parse_number(trimmed(text(name)));
    if (given && *given >= least && *given <= most) return given;
    throw wrong_value(name, text(name),
                      most == UINT64_MAX ? "a whole number" : fmt::format("a number from {} to {}", least, most));
}

std::optional<std::size_t> Call::choice(const std::string& name, const std::vector<std::string_view>& choices) const {
    if (!has(name)) return std::nullopt;
    const auto found = std::ranges::find(choices, lower_case(trimmed(text(name))));
    if (found == choices.end()) throw wrong_value(name, text(name), fmt::format("one of {}", fmt::join(choices, ", ")));
    return found - choices.begin();
}

std::optional<bool> Call::flag(const std::string& name) const {
    const auto chosen = choice(name, {"false", "true", "off", "on"});
    return chosen ? std::optional(*chosen % 2 == 1) : std::nullopt;
}

std::optional<health::WallTime> Call::time(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    const auto given = parse_typed_time(name, text(name), absl::Now(), absl::LocalTimeZone());
    if (!given) throw Refused{400, given.error()};
    return health::WallTime(std::chrono::milliseconds(absl::ToUnixMillis(*given)));
}

std::vector<PortRef> Call::nodes_or_ports(const View& view, const std::string& name) const {
    auto found = look_up_all(view.topology, text(name));
    if (!found) throw Refused{404, found.error()};
    return *std::move(found);
}

ChosenNodes Call::chosen_nodes(const View& view) const {
    if (!has("node")) return {view.by_name(view.nodes())};
    ChosenNodes chosen;
    absl::flat_hash_set<NodeId> seen;
    for (const PortRef named : nodes_or_ports(view, "node")) {
        if (seen.insert(named.node).second) chosen.nodes.push_back(named.node);
        chosen.named.insert(named);
    }
    return chosen;
}

void Call::wait(const std::function<bool(Duration)>& is_ready_within, Duration limit) const {
    if (sources.run_until) {
        sources.run_until([&] { return is_ready_within({}); }, limit);
    } else {
        const Instant began = std::chrono::steady_clock::now();
        for (Duration waited{}; !state.closed && waited < limit && !is_ready_within(100ms);) {
            waited = std::chrono::steady_clock::now() - began;
            // A client that has left must not use up a connection. But one that has only closed its sending side looks
            // the same, so each gets ten seconds.
            if (waited > 10s && request.is_abandoned && request.is_abandoned()) break;
        }
    }
    if (is_ready_within({})) return;
    if (state.closed) throw Refused{503, {"E8203", "the manager is stopping.", "Ask the one that takes over."}};
    throw Refused{504,
                  {"E8204", fmt::format("the manager has not finished after {}.", readable(limit)),
                   "It carries on. `weft events` says how that ends, and --timeout waits longer."}};
}

ManagerStatus Call::status() const {
    return await<ManagerStatus>([this](const auto& give) { sources.manager.read_status(give); });
}

std::shared_ptr<const health::Report> Call::health() const {
    return await<std::shared_ptr<const health::Report>>([this](const auto& give) { sources.health.refresh(give); });
}

std::shared_ptr<const View> Call::view() const {
    const auto report = health();
    const ManagerStatus& now = report->status;
    if (now.state == wire::SmState::master && now.snapshot) return std::make_shared<const View>(*report);
    throw no_survey(now);
}

Refused no_survey(const ManagerStatus& now) {
    if (now.state == wire::SmState::master || now.state == wire::SmState::discovering)
        return {503, {"E8205", "the fabric is not up yet.", "`weft events --follow` shows how far it is."}};
    return {
        503,
        {"E8206", fmt::format("this manager is {}, and does not watch the fabric.", to_string(now.state)),
         now.managers.size() > 1 ? fmt::format("Ask the master, on {}.", now.managers[1].node) : "Ask the master."}};
}

std::shared_ptr<const View> Call::view_with_counters() const {
    auto found = view();
    if (found->report->enabled || found->report->sweeps > 0) return found;
    throw Refused{503,
                  {"E8207", "the performance manager is off, so there are no counters.",
                   "Run `weft counters on`, or start weftd with --perfmgr."}};
}

std::vector<PortRef> with_rails(const View& view, const std::vector<PortRef>& named) {
    std::vector<PortRef> all;
    for (const PortRef each : named) {
        const Node& node = view.topology[each.node];
        if (each.port != no_port || node.is_switch()) {
            all.push_back(each);
            continue;
        }
        const std::size_t before = all.size();
        for (const bool is_up : {true, false})
            for (const PortNum number : node.external_ports())
                if (node.ports[number].end_port && static_cast<bool>(node.ports[number].peer) == is_up)
                    all.push_back({each.node, number});
        if (all.size() == before) all.push_back({each.node, PortNum{1}});
    }
    return all;
}

void limit_answers_in_full(std::size_t count) {
    constexpr std::size_t most = 1024;
    if (count > most)
        throw Refused{
            400,
            {"E3103", fmt::format("that is {} nodes or ports, and at most {} are shown in full.", count, most),
             "Ask for fewer at a time. `weft links` and `weft counters show` take any number."}};
}

Refused no_such(std::string_view kind, const std::string& name) {
    return {404,
            {"E8214", fmt::format("there is no {} \"{}\".", kind, abridged(name)),
             fmt::format("`weft {}s` lists them.", kind)}};
}

std::string in_quotes(std::string_view text) {
    return '"' + absl::StrReplaceAll({text.data(), text.size()}, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
}

std::array<std::pair<const char*, std::uint64_t>, 7> request_fates(const Sources& sources) {
    const sa::Statistics counts = sources.administrator.statistics();
    return {{{"answered", counts.answered},
             {"refused", counts.refused},
             {"repeated", counts.repeated},
             {"malformed", counts.malformed},
             {"wrong_key", counts.wrong_key},
             {"unknown_source", counts.unknown_source},
             {"overflowed", counts.overflowed}}};
}

}  // namespace weft::api
