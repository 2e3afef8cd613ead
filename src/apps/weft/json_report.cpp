// docs/offline.md lists these fields. Scripts rely on them: add, but never rename or remove.
#include <nlohmann/json.hpp>

#include "apps/weft/findings.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

using Json = nlohmann::ordered_json;

Json array_of(const auto& items, auto convert) {
    Json array = Json::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

Json json_of(const Diagnostics& diagnostics) {
    return array_of(diagnostics, [](const Diagnostic& each) {
        Json object{{"code", each.code.text()}, {"cause", printable(each.cause)}, {"remedy", printable(each.remedy)}};
        if (!each.place.file.empty()) object.update({{"file", printable(each.place.file)}, {"line", each.place.line}});
        return object;
    });
}

Json json_of(const Topology& topology, PortRef port) {
    return {{"node", printable(topology.name(port.node))},
            {"guid", to_string(topology[port.node].guid)},
            {"port", port.port.value()}};
}

Json json_of(const Topology& topology, const Verdict& verdict) {
    const auto hop_as_json = [&](const LoopHop& hop) {
        const PortRef from = topology.port_of(hop.from);
        return Json{{"from", json_of(topology, from)},
                    {"to", json_of(topology, topology[from].peer)},
                    {"lane", hop.lane.value()},
                    {"lid", hop.lid.value()}};
    };
    return {{"sound", verdict.passed()},
            {"lanes", verdict.lanes},
            {"pieces", verdict.pieces},
            {"lost_routes", verdict.lost_routes},
            {"lost_host_pairs", verdict.lost_host_pairs},
            {"looping_routes", verdict.looping_routes},
            {"credit_loop", array_of(verdict.credit_loop, hop_as_json)},
            {"faults", json_of(verdict.faults)}};
}

Json json_of(const Topology& topology, const Assessment& assessment) {
    const LinkLoads& loads = assessment.loads;
    Json object = Json::object();
    if (!assessment.engine.empty())
        object = {
            {"engine", assessment.engine}, {"method", printable(assessment.method)}, {"seconds", assessment.seconds}};
    object.update({{"verdict", json_of(topology, assessment.verdict)},
                   {"mean_hops", loads.mean_hops},
                   {"max_hops", loads.max_hops},
                   {"links", loads.links},
                   {"idle_links", loads.idle_links},
                   {"mean_link_routes", loads.mean_routes},
                   {"max_link_routes", loads.max_routes},
                   {"fullest_link", loads.fullest ? json_of(topology, topology.port_of(loads.fullest)) : Json()},
                   {"shift_bandwidth", assessment.bandwidth.shift},
                   {"random_bandwidth", assessment.bandwidth.random},
                   {"warnings", json_of(assessment.warnings)}});
    return object;
}

void print(const Topology& topology, const Json& fields) {
    const Census census = take_census(topology);
    Json object{{"hosts", census.hosts}, {"switches", census.switches}, {"switch_cables", census.trunks}};
    object.update(fields);
    fmt::print("{}\n", object.dump(2));
}

void routing(const Topology& topology, const Assessment& assessment) { print(topology, json_of(topology, assessment)); }

void comparison(const Topology& topology, const std::vector<Contender>& contenders) {
    const auto contender_as_json = [&](const Contender& contender) {
        if (contender.assessment) return json_of(topology, *contender.assessment);
        return Json{{"engine", contender.engine}, {"refusal", printable(contender.refusal)}};
    };
    print(topology, Json::object({{"engines", array_of(contenders, contender_as_json)}}));
}

void audit(const Topology& topology, const Audit& audit) {
    Json fields{
        {"passed", audit.passed}, {"tables", audit.tables}, {"host_verdict", json_of(topology, audit.host_verdict)}};
    fields.update(json_of(topology, audit.assessment));
    print(topology, fields);
}

void outlook(const Topology& topology, const Outlook& outlook) {
    print(topology,
          {{"without", array_of(outlook.removed, printable)},
           {"cut_off", array_of(outlook.cut_off, [&](EndPortId id) { return json_of(topology, topology[id].at); })},
           {"plan", outlook.kind},
           {"changed_switches", outlook.changed_switches},
           {"changed_blocks", outlook.changed_blocks},
           {"changed_entries", outlook.changed_entries},
           {"waves", outlook.waves},
           {"before", json_of(topology, outlook.before)},
           {"after", json_of(topology, outlook.after)}});
}

}  // namespace

Reporter json_reporter() { return {routing, comparison, audit, outlook}; }

}  // namespace weft::cli
