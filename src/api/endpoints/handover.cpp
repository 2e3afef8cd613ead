// Moves mastership to a standby on purpose.
#include <ranges>

#include "api/endpoints/action.hpp"
#include "api/endpoints/json.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

// The GUID of the port on which the named node runs its manager. None if no manager is named.
Guid named_manager(const Call& call) {
    if (!call.has("manager")) return {};
    const auto view = call.view();
    const Topology& topology = view->topology;
    const std::vector<PortRef> all = call.nodes_or_ports(*view, "manager");
    // Of a host with a manager on each port, that is another one if there is any.
    for (const KnownManager& manager : view->status.managers | std::views::reverse)
        for (const PortRef named : all)
            if (const EndPortId id = topology.find_end_port(manager.port);
                id && topology[id].at.node == named.node &&
                (named.port == no_port || named.port == topology[id].at.port))
                return manager.port;
    throw Refused{409,
                  {"E8132",
                   fmt::format("no manager answers on {}.",
                               all.size() == 1 ? topology.name(all[0].node) : abridged(call.text("manager"))),
                   "`weft status` lists the managers."}};
}

}  // namespace

Response post_handover(const Call& call) {
    const Guid successor = named_manager(call);
    Action action(call, successor ? fmt::format("hand over to the manager with GUID {}", successor) : "hand over");
    action.order([&](ManagerControl& manager, const auto& done) { manager.order_handover(successor, done); });
    const std::vector<KnownManager> managers = call.status().managers;
    const auto master = std::ranges::find(managers, wire::SmState::master, &KnownManager::state);
    return action.done(fmt::format("{} is the master now, and serves the fabric. This one stands by.",
                                   master != managers.end() ? "The manager on " + master->node : "The standby"));
}

}  // namespace weft::api
