#include "sa/policy.hpp"

#include "config/qos/policy.hpp"
#include "snapshot/routed_sl.hpp"
#include "wire/sa.hpp"

namespace weft::sa {
namespace {

// A virtual machine writes its own description, so no rule may go by that.
PathEnd end_of(const Snapshot& snapshot, AnyPort port) {
    const Topology& topology = *snapshot.topology;
    PathEnd end{.identity = identity_of(snapshot, port), .pkeys = pkeys_of(snapshot, port)};
    if (port.is_virtual()) return end;
    end.description = topology.node_of(port.physical).description;
    end.port = topology[port.physical].at.port;
    return end;
}

}  // namespace

PathRule path_rule(const Snapshot& snapshot, const PathQuestion& question) {
    const QosPolicy* policy = snapshot.config->qos_policy.get();
    if (policy == nullptr) return {};
    const QosRule* rule = policy->rule_for({end_of(snapshot, question.source), end_of(snapshot, question.destination),
                                            question.service_id, question.qos_class, question.pkey});
    const QosLevel& level = policy->level_of(rule);
    return {level.sl,
            level.mtu_limit,
            level.rate_code ? wire::megabits_of(wire::Rate{*level.rate_code}) : UINT32_MAX,
            level.packet_life,
            level.pkeys,
            rule};
}

Sl partition_sl(const Config& config, Pkey pkey) {
    const Partition* partition = config.routing.qos ? partitions_of(config).find(pkey) : nullptr;
    return partition != nullptr ? partition->sl : Sl{};
}

Sl routed_sl(const Snapshot& snapshot, EndPortId from, EndPortId to, Sl asked) {
    return weft::routed_sl(*snapshot.topology, *snapshot.routes->vls, from, to, asked);
}

EndPortId router_for(const Snapshot& snapshot, std::uint64_t prefix) {
    const Topology& topology = *snapshot.topology;
    const auto is_usable = [&](EndPortId id) {
        return id && topology[id].present && topology.node_of(id).type == NodeType::router;
    };
    for (const PrefixRoute& route : snapshot.config->prefix_routes) {
        if (route.prefix != 0 && route.prefix != prefix) continue;
        if (const EndPortId named = topology.find_end_port(route.router); is_usable(named)) return named;
        if (route.router) continue;
        for (const EndPortId any : topology.end_ports())
            if (is_usable(any)) return any;
    }
    return {};
}

}  // namespace weft::sa
