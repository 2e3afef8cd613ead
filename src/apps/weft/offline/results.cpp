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

TableChanges count_changes(const Topology& topology, const Routes& before, const Routes& after) {
    TableChanges changed;
    for (const SwitchId at : topology.switches()) {
        if (!topology[at].present) continue;
        const auto blocks = before.tables[at].differing_blocks(after.tables[at]);
        changed.switches += !blocks.empty();
        changed.blocks += blocks.size();
        for (const std::size_t block : blocks)
            for (const Lid lid : NumberRange<Lid>(block * Lft::block_size, (block + 1) * Lft::block_size))
                changed.entries += before.tables[at][lid] != after.tables[at][lid];
    }
    return changed;
}

}  // namespace weft::cli
