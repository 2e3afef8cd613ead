#include "apps/weft/offline/results.hpp"

namespace weft::cli {

FabricSize size_of(const Topology& topology) {
    FabricSize size;
    for (const EndPortId id : topology.end_ports()) size.hosts += topology[id].present && topology.is_host(id);
    for (const SwitchId id : topology.switches()) {
        size.switches += topology[id].present;
        for (const PortNum port : topology.node_of(id).external_ports())
            size.switch_cables += topology.far_switch({id, port}) < SwitchPort{id, port};
    }
    return size;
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
