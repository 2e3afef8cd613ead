// The fabric against its cabling plan, and the fabric itself for a client that has a plan of its own.
#include "api/endpoints/cabling.hpp"

#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "fabric/fabric_file.hpp"
#include "snapshot/cabling.hpp"

namespace weft::api {
namespace {

Json named_port_json(const NamedPort& at) {
    return {{"node", at.name}, {"guid", at.guid ? Json(to_string(at.guid)) : Json()}, {"port", at.port.value()}};
}

Json named_cable_json(const NamedCable& cable) {
    return {{"from", named_port_json(cable.from)},
            {"to", named_port_json(cable.to)},
            {"rate", cable.rate.empty() ? Json() : Json(cable.rate)}};
}

Json difference_json(const CablingDifference& difference) {
    const auto a_move = [](const PlugMove& move) {
        return Json{{"from", named_port_json(move.from)}, {"to", named_port_json(move.to)}};
    };
    return {{"kind", weft::name_of(difference.kind)},
            {"text", difference.text},
            {"remedy", difference.remedy},
            {"line", difference.line > 0 ? Json(difference.line) : Json()},
            {"planned", array_of(difference.planned, named_cable_json)},
            {"found", array_of(difference.found, named_cable_json)},
            {"moves", array_of(difference.moves, a_move)}};
}

Json note_json(const CablingNote& note) { return {{"kind", weft::name_of(note.kind)}, {"text", note.text}}; }

Json cabling_summary(const CablingReport& report) {
    const bool has_plan = !report.plan.empty();
    return {{"plan", has_plan ? Json(printable(report.plan)) : Json()},
            {"agrees", has_plan ? Json(report.agrees()) : Json()},
            {"planned_cables", report.planned_cables},
            {"right_cables", report.right_cables},
            {"errors", array_of(report.errors, diagnostic_json)},
            {"total", report.differences.size()}};
}

// Just after a restart or a takeover, the trunks in a snapshot are those that the last master saw.
std::shared_ptr<const View> view_of_read_cables(const Call& call) {
    auto view = call.view();
    if (!view->snapshot.is_provisional) return view;
    throw Refused{503, {"E3124", "this manager has not read all cables yet.", "Ask again in a moment."}};
}

}  // namespace

std::string cabling_json(const CablingReport& report) {
    Json object = cabling_summary(report);
    object["differences"] = array_of(report.differences, difference_json);
    object["notes"] = array_of(report.notes, note_json);
    return object.dump();
}

Response get_cabling(const Call& call) {
    const auto limit = call.number("limit");
    CablingReport report = check_cabling(view_of_read_cables(call)->snapshot).value_or(CablingReport{});
    const Json summary = cabling_summary(report);
    report.differences.resize(std::min<std::size_t>(report.differences.size(), limit.value_or(SIZE_MAX)));
    report.notes.resize(std::min<std::size_t>(report.notes.size(), limit.value_or(SIZE_MAX)));
    return answer_with(summary, {long_array("differences", std::move(report.differences), &difference_json),
                                 long_array("notes", std::move(report.notes), &note_json)});
}

Response get_cabling_fabric(const Call& call) {
    const auto view = view_of_read_cables(call);
    Json own = Json::object();
    for (const auto& [node, description] : own_descriptions(view->snapshot))
        own[to_string(view->topology[node].guid)] = printable(description);
    return answer_with({{"fabric", write_fabric(view->topology)}, {"own_descriptions", std::move(own)}});
}

}  // namespace weft::api
