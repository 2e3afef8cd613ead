#include "sm/steps/lft/virtual_waves.hpp"

namespace weft::sm {
namespace {

// The block comes first, so that neighbouring writes go to different switches.
using BlockPlaces = std::set<std::pair<std::size_t, SwitchId>>;

std::vector<BlockWrite> writes_to(const BlockPlaces& places, const VirtualRoutes& routes, const Lfts& tables) {
    std::vector<BlockWrite> writes;
    writes.reserve(places.size());
    for (const auto& [index, id] : places)
        writes.push_back({id, static_cast<decltype(BlockWrite::index)>(index), routes.added_to(tables[id], index)});
    return writes;
}

}  // namespace

Transition add_virtual_routes(Subnet& subnet, const Transition& transition) {
    FabricState& fabric = subnet.fabric;
    VirtualRoutes& routes = fabric.virtual_routes;
    BlockPlaces places;
    // The later blocks are all written before LinearFDBTop lets them be used.
    const auto add_if_in_use = [&](SwitchId id, const std::set<std::size_t>& blocks) {
        for (const std::size_t index : blocks)
            if (index < fabric.lft_knowledge[id].known_blocks) places.emplace(index, id);
    };
    for (const SwitchId id : fabric.topology.switches())
        if (fabric.lft_knowledge[id].current && subnet.devices.is_usable(id)) add_if_in_use(id, routes.take_stale(id));
    Transition waves(1);
    waves[0].writes = writes_to(places, routes, fabric.lfts);
    if (transition.empty()) return waves;

    Lfts tables = fabric.lfts;
    for (const Wave& wave : transition) {
        places.clear();
        for (const BlockWrite& write : wave.writes) {
            places.emplace(write.index, write.at);
            add_if_in_use(write.at, routes.blocks_that_follow(tables[write.at], write.index, write.ports));
            tables[write.at].amend_block(write.index, write.ports);
        }
        waves.push_back({writes_to(places, routes, tables), wave.then_wait, wave.blanks});
    }
    return waves;
}

std::vector<std::size_t> blocks_to_write(const VirtualRoutes& routes, const Lft& installed, const Lft& wanted) {
    std::vector<std::size_t> differing = wanted.differing_blocks(installed);
    if (routes.models().empty()) return differing;
    std::set<std::size_t> blocks(differing.begin(), differing.end());
    for (const std::size_t index : differing)
        blocks.merge(routes.blocks_that_follow(installed, index, wanted.block(index)));
    return {blocks.begin(), blocks.end()};
}

}  // namespace weft::sm
