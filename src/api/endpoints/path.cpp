// GET /v1/path: the PathRecord that the SA would give for two ports, and each cable on the way.
#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "config/partitions/policy.hpp"
#include "config/qos/policy.hpp"
#include "sa/records/trace.hpp"

namespace weft::api {
namespace {

// A path to a switch ends at its port 0, whichever of its ports is named.
EndPortId path_end(const Call& call, const View& view, const std::string& parameter) {
    const Topology& topology = view.topology;
    const Node& node = topology[call.node_or_port(view, parameter).node];
    const EndPortId id =
        node.is_switch() ? topology[node.switch_id].management : topology[call.port(view, parameter)].end_port;
    if (id && topology[id].present && topology[id].lid != Lid{}) return id;
    throw Refused{
        409,
        {"E8213",
         fmt::format("{} is not on the fabric.", id ? topology.name(id) : topology.name(call.port(view, parameter))),
         "`weft links --trouble` lists the cables that are down."}};
}

// The VL by the SL2VL table that the port has acknowledged. Without QoS the manager writes no such table, and all that
// is known is that every device starts with SL 0 on VL 0.
Json vl_json(const Snapshot& snapshot, PortRef exit, PortNum entry, Sl sl) {
    const auto& tables = snapshot[exit].tables;
    const std::size_t input = (*snapshot.topology)[exit.node].is_switch() ? entry.value() : 0;
    if (tables && input < tables->sl2vl.size()) return tables->sl2vl[input].vls[sl.value()].value();
    return sl == Sl{} ? Json(0) : Json();
}

Json hops_json(const View& view, const sa::TracedPath& path) {
    PortNum entry = management_port;
    return array_of(path.exits, [&](PortRef exit) {
        const Cable cable = view.cable_at(exit);
        return Json{{"from", end_json(view, cable.from)},
                    {"to", end_json(view, cable.to)},
                    {"lane", vl_json(view.snapshot, exit, std::exchange(entry, cable.to.port), path.record.sl)},
                    {"rate", to_string(cable.link.rate)},
                    {"mtu", bytes_of(cable.link.mtu)},
                    {"state", name_of(cable.state)},
                    {"load", or_null(view.load(exit))},
                    {"errors_per_hour", or_null(view.recent_errors(cable))}};
    });
}

Json rule_json(const Config& config, const QosRule* rule) {
    if (!config.qos_policy) return {};
    return {{"level", printable(config.qos_policy->level_of(rule).name)},
            {"file", printable(config.files.qos_policy)},
            {"line", rule != nullptr ? Json(rule->line) : Json()}};
}

}  // namespace

Response get_path(const Call& call) {
    const auto view = call.view();
    const Topology& topology = view->topology;
    const Config& config = *view->snapshot.config;
    sa::PathQuestion question{path_end(call, *view, "from"), path_end(call, *view, "to"), call.number("service_id"),
                              call.number("qos_class", 0, 4095)};
    if (const auto key = call.number("pkey", 1, 0xFFFF)) question.pkey = Pkey{*key};
    const auto sl = call.number("sl", 0, 15);
    const auto path = sa::trace_path(view->status.snapshot, question, sl ? std::optional(Sl{*sl}) : std::nullopt);
    if (!path) throw Refused{409, path.error()};

    const wire::PathRecord& record = path->record;
    const Partition* partition = partitions_of(config).find(record.pkey);
    return answer_with({{"from", end_json(*view, topology[question.source].at)},
                        {"to", end_json(*view, topology[question.destination].at)},
                        {"source_lid", record.source_lid.value()},
                        {"destination_lid", record.destination_lid.value()},
                        {"pkey", to_string(record.pkey)},
                        {"partition", partition != nullptr ? printable(partition->name) : ""},
                        {"qos", rule_json(config, path->rule)},
                        {"sl", record.sl.value()},
                        {"mtu", bytes_of(record.mtu.value)},
                        {"gigabits", wire::megabits_of(record.rate.value) / 1000.0},
                        {"packet_life", record.packet_life.value},
                        {"reversible", record.reversible},
                        {"hops", hops_json(*view, *path)}});
}

}  // namespace weft::api
