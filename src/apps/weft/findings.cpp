#include "apps/weft/findings.hpp"

namespace weft::cli {

Census take_census(const Topology& topology) {
    Census census;
    for (const EndPortId id : topology.end_ports()) census.hosts += topology[id].present && topology.is_host(id);
    for (const SwitchId id : topology.switches()) {
        census.switches += topology[id].present;
        for (const PortNum port : topology.node_of(id).external_ports())
            census.trunks += topology.far_switch({id, port}) < SwitchPort{id, port};
    }
    return census;
}

Assessment assess(const Topology& topology, const Routes& routes, Verdict verdict, double seconds) {
    return {routes.engine,
            routes.method,
            seconds,
            std::move(verdict),
            measure_link_loads(topology, routes.tables),
            measure_bandwidth(topology, routes.tables),
            routes.warnings};
}

}  // namespace weft::cli
