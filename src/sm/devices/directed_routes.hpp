// Directed routes from the manager to each switch. Only distances are kept, and a route is found by walking down them.
// So a lost cable usually costs no search, and a device that does not answer can be tried by another route as short.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sm/devices/quarantine.hpp"
#include "sm/state/fabric_state.hpp"

namespace weft::sm {

class DirectedRoutes {
public:
    DirectedRoutes(const FabricState& fabric, const Quarantine& quarantine)
        : fabric_(fabric), quarantine_(quarantine) {}

    // The ports to leave by, from the manager's own node on.
    std::optional<std::vector<PortRef>> exits_to(Target target);
    std::optional<wire::DirectedRoute> route_to(Target target);
    void try_another_way(Target target);

    // A switch has been found behind this port.
    void extend(PortRef from, NodeId found);
    // After the cable between these nodes has gone. Returns the switches that can no longer be reached.
    std::vector<SwitchId> cut(NodeId one, NodeId other);
    // Takes in new cables, and avoids held-out cables and faulty switches where it can. Returns the switches that are
    // out of reach.
    std::vector<SwitchId> recompute();

private:
    static constexpr std::uint32_t unreachable = UINT32_MAX;

    struct Way {
        std::uint32_t cost = unreachable;
        bool avoided = false;
        std::uint8_t variant = 0;     // chooses among routes of the same cost
        std::uint64_t cached_in = 0;  // the generation in which `route` was right
        wire::DirectedRoute route;
    };

    Way& way(SwitchId id);
    [[nodiscard]] SwitchId first_switch() const;
    std::uint32_t step_cost(SwitchPort from);
    // The neighbour's port that leads here from nearer the manager.
    SwitchPort parent(SwitchId id, unsigned variant);

    const FabricState& fabric_;
    const Quarantine& quarantine_;
    Indexed<SwitchId, Way> ways_;
    std::uint64_t generation_ = 1;
};

}  // namespace weft::sm
