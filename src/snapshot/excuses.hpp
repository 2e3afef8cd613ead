// Tells planned work from faults: whether an order explains that a node or a cable is down.
#pragma once

#include <map>
#include <string_view>

#include "snapshot/snapshot.hpp"

namespace weft {

// It goes by GUIDs and names, so it also speaks of what the topology has never seen in this term.
class Excuses {
public:
    enum class Kind : std::uint8_t { drained, disabled, maintenance };
    struct Excuse {
        Kind kind;
        OrderNote note;
    };

    explicit Excuses(const PlannedWork& work);

    // Each is null if no order explains it.
    // A switch that is drained whole, or a switch or an adapter under maintenance.
    [[nodiscard]] const Excuse* of_node(Guid node) const { return find({node, management_port}); }
    // Either end of a cable that is drained or disabled, or that leads to such a node.
    [[nodiscard]] const Excuse* of_port(Guid node, PortNum port) const;
    // A host that is itself under maintenance. On a leaf that is, of_port() names just the rails concerned.
    [[nodiscard]] const Excuse* of_host(std::string_view name) const;

private:
    [[nodiscard]] const Excuse* find(GuidPort place) const;

    std::map<GuidPort, Excuse> places_;
    std::map<std::string, Excuse> hosts_;  // in lower case
};

// Whether the port last showed itself disabled, be that by an order or by another tool.
inline bool is_disabled(const Snapshot& snapshot, PortRef port) {
    return port.port != management_port && snapshot[port].info.physical_state == wire::PhysicalState::disabled;
}

}  // namespace weft
