// Finds the switches that changed between two copies of a Topology without comparing their ports, so that the work
// after a fault can follow the change.
#pragma once

#include "fabric/topology.hpp"

namespace weft {

class SwitchVersions {
public:
    SwitchVersions() = default;
    explicit SwitchVersions(const Topology& topology) {
        nodes_.reserve(topology.switches().size());
        for (const SwitchId id : topology.switches()) nodes_.add(topology.nodes_[topology[id].node]);
    }

    // True if the switch is unchanged. False if it was edited, even if to no effect.
    [[nodiscard]] bool same(SwitchId id, const SwitchVersions& other) const {
        return nodes_.has(id) && other.nodes_.has(id) && nodes_[id].shares_with(other.nodes_[id]);
    }

private:
    // Nodes are copied on write. Holding one here forces any later edit onto a new object, which same() then detects.
    Indexed<SwitchId, Shared<Node>> nodes_;
};

}  // namespace weft
