#include "api/endpoints/planned_work.hpp"

#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "fabric/lookup.hpp"
#include "health/report.hpp"
#include "intent/places.hpp"
#include "snapshot/excuses.hpp"

namespace weft::api {
namespace {

constexpr std::size_t longest_given_name = 80;
constexpr std::size_t most_named_in_brief = 4;

std::string note_text(const Call& call, const std::string& name, std::size_t longest) {
    std::string text = printable(trimmed(call.text(name)));
    if (text.size() <= longest) return text;
    throw Refused{
        400, {"E8150", fmt::format("{} is longer than {} bytes.", name, longest), "Shorten it, or name a ticket."}};
}

Json with_note(Json entry, const OrderNote& note) {
    const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    entry["reason"] = text_or_null(note.reason);
    entry["by"] = text_or_null(note.by);
    entry["time"] = note.time == std::chrono::sys_seconds{} ? Json() : Json(time_text(note.time));
    return entry;
}

Json place_json(const ManagerStatus& status, GuidPort place, const OrderNote& note) {
    const std::string node =
        status.snapshot ? place_name(*status.snapshot->topology, {place.node}) : to_string(place.node);
    return with_note({{"node", printable(node)},
                      {"guid", to_string(place.node)},
                      {"port", place.port == management_port ? Json() : Json(place.port.value())}},
                     note);
}

Json disabled_ports_json(const ManagerStatus& status) {
    std::map<GuidPort, Json> ports;
    const auto add = [&](GuidPort place, const OrderNote& note, bool is_ordered, bool is_acknowledged) {
        ports[place] = place_json(status, place, note);
        ports[place].update({{"ordered", is_ordered}, {"acknowledged", is_acknowledged}});
    };
    if (status.snapshot) {
        const Topology& topology = *status.snapshot->topology;
        for (const SwitchId id : topology.switches())
            for (const PortNum number : topology.node_of(id).external_ports())
                if (const PortRef port = topology.port_of({id, number});
                    topology[id].present && is_disabled(*status.snapshot, port))
                    add(guid_port_of(topology, port), {}, false, true);
    }
    for (const auto& [place, disabled] : status.planned->disabled_ports)
        add(place, disabled.note, true, ports.contains(place));
    return array_of(ports, [](const auto& entry) { return entry.second; });
}

Json maintenance_json(const Maintenance& work) {
    constexpr std::array kinds{"host", "leaf", "spine"};
    return with_note({{"name", work.name},
                      {"kind", kinds.at(static_cast<std::size_t>(work.kind))},
                      {"guids", array_of(work.nodes, [](Guid node) { return to_string(node); })},
                      {"hosts", compress_host_list(work.hosts)}},
                     work.note);
}

}  // namespace

OrderNote note_of(const Call& call) {
    const std::string given = note_text(call, "by", longest_given_name);
    // The caller comes first, so that no name can pass for another's.
    const std::string caller = abridged(call.request.caller, OrderNote::longest_name / 2);
    return {note_text(call, "reason", OrderNote::longest_reason), given.empty() ? caller : caller + " for " + given,
            std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())};
}

std::string noted_deed(const Call& call, std::string deed) {
    if (const std::string given = note_text(call, "by", longest_given_name); !given.empty()) deed += ", for " + given;
    if (const std::string reason = note_text(call, "reason", OrderNote::longest_reason); !reason.empty())
        deed += ": " + reason;
    return deed;
}

std::vector<PortRef> whole_targets(const Call& call, const View& view) {
    auto found = NodeNames(view.topology).find_whole(call.text("target"));
    if (!found) throw Refused{404, found.error()};
    return *std::move(found);
}

namespace {

// "spine01" or "spine01:7", of a switch that has been off since before this manager's discovery.
std::optional<GuidPort> remembered_switch(const Call& call, const View& view, const std::string& text) {
    const std::size_t colon = text.rfind(':');
    const auto port = colon != std::string::npos ? parse_number(text.substr(colon + 1)) : std::nullopt;
    const std::string name = port ? text.substr(0, colon) : text;
    const auto report = call.health();
    if (!report->survey || port >= no_port.value()) return std::nullopt;
    const Topology& known = report->survey->known->topology;
    std::optional<GuidPort> found;
    for (const SwitchId id : known.switches()) {
        if (!equal_ignoring_case(known.name(id), name)) continue;
        if (view.topology.find_node(known.node_of(id).guid)) return std::nullopt;
        found = {known.node_of(id).guid, PortNum{port.value_or(0)}};
    }
    return found;
}

}  // namespace

std::optional<GuidPort> unknown_target(const Call& call, const View& view) {
    const std::string text = lower_case(trimmed(call.text("target")));
    if (!text.starts_with("0x")) return remembered_switch(call, view, text);
    const auto place = store::drain_in(text.find(':') == std::string::npos ? text + ":0" : text);
    return place && !view.topology.find_node(place->node) ? place : std::nullopt;
}

PortRef other_end(const View& view, PortRef port) {
    const Topology& topology = view.topology;
    if (const PortRef far = view.far_end(port)) return far;
    if (const EndPortId host = topology[port].delivers_to; host && topology[host].guid) return topology[host].at;
    const EndPortId own = topology[port].end_port;
    const SwitchPort edge = own ? topology[own].attachment : SwitchPort{};
    // Another host may have its place by now.
    return edge && topology[edge].delivers_to == own ? topology.port_of(edge) : PortRef{};
}

std::string named_in_brief(const std::vector<std::string>& names) {
    if (names.size() <= most_named_in_brief) return fmt::to_string(fmt::join(names, ", "));
    return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + most_named_in_brief, ", "),
                       names.size() - most_named_in_brief);
}

Json planned_work_json(const ManagerStatus& status) {
    const Drains& drains = status.planned->drains;
    const auto drain_json = [&](Drain drain) {
        return place_json(status, drain, drains.notes.contains(drain) ? drains.notes.at(drain) : OrderNote{});
    };
    return {{"drains", array_of(drains.list, drain_json)},
            {"disabled_ports", disabled_ports_json(status)},
            {"maintenance",
             array_of(status.planned->maintenance, [](const auto& entry) { return maintenance_json(entry.second); })}};
}

}  // namespace weft::api
