// GET /v1/path: the PathRecord that the SA would give for two ports, and each cable on the way.
#include "api/endpoints/virtual_ports.hpp"
#include "base/text.hpp"
#include "config/partitions/tenants.hpp"
#include "config/qos/policy.hpp"
#include "sa/records/trace.hpp"

namespace weft::api {
namespace {

// A path to a switch ends at its port 0, whichever of its ports is named.
Result<sa::AnyPort> path_end(const View& view, PortRef named) {
    const Topology& topology = view.topology;
    const Node& node = topology[named.node];
    const EndPortId id = node.is_switch() ? topology[node.switch_id].management : topology[named].end_port;
    if (sa::in_service(topology, id)) return sa::AnyPort(id);
    return Diagnostic{"E8213", fmt::format("{} is not on the fabric.", id ? topology.name(id) : topology.name(named)),
                      "`weft links --trouble` lists the cables that are down."};
}

// Each is an end of a path, or why it cannot be one.
std::vector<Result<sa::AnyPort>> path_ends(const Call& call, const View& view, const std::string& parameter) {
    std::vector<Result<sa::AnyPort>> ends;
    const VirtualPort* port = virtual_port_named(view.snapshot, call.text(parameter));
    if (port == nullptr)
        for (const PortRef rail : with_rails(view, call.nodes_or_ports(view, parameter)))
            ends.push_back(path_end(view, rail));
    else if (port->is_active() && sa::in_service(view.topology, *port))
        ends.emplace_back(sa::AnyPort(*port));
    else
        ends.emplace_back(Diagnostic{"E1452", fmt::format("{} is not Active.", sa::name_of(view.topology, *port)),
                                     "If that lasts, `weft status` says why."});
    return ends;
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

Result<Json> path_json(const Call& call, const View& view, const Result<sa::AnyPort>& source,
                       const Result<sa::AnyPort>& destination) {
    const Topology& topology = view.topology;
    const Config& config = *view.snapshot.config;
    if (!source || !destination) return source ? destination.error() : source.error();
    sa::PathQuestion question{*source, *destination, call.number("service_id"), call.number("qos_class", 0, 4095)};
    if (const auto key = call.number("pkey", 1, 0xFFFF)) question.pkey = Pkey{*key};
    const auto sl = call.number("sl", 0, 15);
    const auto path = sa::trace_path(view.status.snapshot, question, sl ? std::optional(Sl{*sl}) : std::nullopt);
    if (!path) return path.error();

    const wire::PathRecord& record = path->record;
    const auto partition = find_partition(config, record.pkey);
    const auto index_of = [](sa::AnyPort port) { return port.is_virtual() ? Json(port.virtual_port->index) : Json(); };
    return Json{{"from", end_json(view, topology[question.source.physical].at)},
                {"to", end_json(view, topology[question.destination.physical].at)},
                {"from_virtual_port", index_of(question.source)},
                {"to_virtual_port", index_of(question.destination)},
                {"source_lid", record.source_lid.value()},
                {"destination_lid", record.destination_lid.value()},
                {"pkey", to_string(record.pkey)},
                {"partition", partition ? printable(partition->name) : ""},
                {"qos", rule_json(config, path->rule)},
                {"sl", record.sl.value()},
                {"mtu", bytes_of(record.mtu.value)},
                {"gigabits", wire::megabits_of(record.rate.value) / 1000.0},
                {"packet_life", record.packet_life.value},
                {"reversible", record.reversible},
                {"hops", hops_json(view, *path)}};
}

}  // namespace

// Between hosts, each rail is paired with the one of the same rank, as jobs pair them. The side that has
// fewer starts over.
Response get_path(const Call& call) {
    const auto view = call.view();
    const auto from = path_ends(call, *view, "from");
    const auto to = path_ends(call, *view, "to");
    const std::size_t pairs = std::max(from.size(), to.size());
    limit_answers_in_full(pairs);
    Json paths = Json::array();
    Diagnostics failures;
    for (std::size_t at = 0; at < pairs; ++at)
        if (auto path = path_json(call, *view, from[at % from.size()], to[at % to.size()]))
            paths.push_back(*std::move(path));
        else
            failures.push_back(path.error());
    if (paths.empty()) throw Refused{409, failures.back(), {failures.begin(), failures.end() - 1}};

    Json first = std::move(paths[0]);
    paths.erase(0);
    first["others"] = std::move(paths);
    first["failures"] = array_of(failures, diagnostic_json);
    return answer_with(first);
}

}  // namespace weft::api
