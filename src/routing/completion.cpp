#include "routing/completion.hpp"

#include "base/cancellation.hpp"
#include "routing/multicast/backbones.hpp"
#include "routing/repair/mender.hpp"

namespace weft {

Result<Done, Refusal> complete_routes(const SwitchGraph& graph, Routes& routes, std::span<const SwitchId> roots,
                                      const std::stop_token& stop) {
    routes.tables.resize(graph.switch_slots());
    auto turns = std::make_shared<FabricTurns>(graph.topology());
    if (!turns->load(routes.tables, {}, stop)) return Refusal{"its routes hold a credit loop"};

    if (!mend_backbones(graph, *turns, routes.backbones, roots))
        return Refusal{"its routes leave no safe tree for multicast"};

    PortLoads loads;
    Mender mender(graph, *turns, routes, loads);
    throw_if_stopped(stop);
    mender.inspect_all();
    mender.mend(stop);
    routes.turns = std::move(turns);
    return Done{};
}

}  // namespace weft
