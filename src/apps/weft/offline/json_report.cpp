// The results of the offline commands as JSON. docs/offline.md lists the fields. Scripts rely on them, so add fields
// but never rename or remove one.
#include <nlohmann/json.hpp>

#include "apps/weft/offline/results.hpp"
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
                    {"lane", hop.vl.value()},
                    {"lid", hop.lid.value()}};
    };
    return {{"sound", verdict.passed()},
            {"lanes", verdict.vls},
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
    const FabricSize size = size_of(topology);
    Json object{{"hosts", size.hosts}, {"switches", size.switches}, {"switch_cables", size.switch_cables}};
    object.update(fields);
    fmt::print("{}\n", object.dump(2));
}

void routing(const Topology& topology, const Assessment& assessment) { print(topology, json_of(topology, assessment)); }

void comparison(const Topology& topology, const std::vector<EngineResult>& results) {
    const auto result_as_json = [&](const EngineResult& result) {
        if (result.assessment) return json_of(topology, *result.assessment);
        return Json{{"engine", result.engine}, {"refusal", printable(result.refusal)}};
    };
    print(topology, Json::object({{"engines", array_of(results, result_as_json)}}));
}

void table_check(const Topology& topology, const TableCheck& check) {
    Json fields{
        {"passed", check.passed}, {"tables", check.tables}, {"host_verdict", json_of(topology, check.host_verdict)}};
    fields.update(json_of(topology, check.assessment));
    print(topology, fields);
}

Json ports_cut_off(const Topology& topology, const Loss& loss) {
    return array_of(loss.cut_off, [&](EndPortId id) { return json_of(topology, topology[id].at); });
}

void forecast(const Topology& topology, const LossForecast& forecast) {
    print(topology, {{"without", array_of(forecast.removed, printable)},
                     {"cut_off", ports_cut_off(topology, forecast)},
                     {"plan", forecast.kind},
                     {"changed_switches", forecast.changed.switches},
                     {"changed_blocks", forecast.changed.blocks},
                     {"changed_entries", forecast.changed.entries},
                     {"waves", forecast.waves},
                     {"before", json_of(topology, forecast.before)},
                     {"after", json_of(topology, forecast.after)}});
}

void job_forecast(const Topology& topology, const JobForecast& forecast) {
    const auto with_shares = [](Json object, const JobForecast::Shares& shares) {
        object.update({{"ring_before", shares.ring_before},
                       {"ring", shares.ring},
                       {"shift_before", shares.shift_before},
                       {"shift", shares.shift}});
        return object;
    };
    const auto a_job = [&](const JobForecast::OfJob& job) {
        return with_shares({{"id", printable(job.id)}, {"ports", job.ports}}, job);
    };
    print(topology, with_shares({{"without", array_of(forecast.loss.removed, printable)},
                                 {"cut_off", ports_cut_off(topology, forecast.loss)},
                                 {"running_jobs", forecast.running},
                                 {"changed_entries", forecast.changed_entries},
                                 {"jobs", array_of(forecast.jobs, a_job)},
                                 {"warnings", json_of(forecast.warnings)}},
                                forecast.mean));
}

}  // namespace

Reporter json_reporter() { return {routing, comparison, table_check, forecast, job_forecast}; }

}  // namespace weft::cli
