#pragma once

#include "fabric/topology.hpp"

namespace weft {

// Tells which switches of a later copy of a Topology still have the same ports, without a look at those.
class SwitchVersions {
public:
    SwitchVersions() = default;
    explicit SwitchVersions(const Topology& topology) {
        nodes_.reserve(topology.switches().size());
        for (const SwitchId id : topology.switches()) nodes_.add(topology.nodes_[topology[id].node]);
    }

    // False may also mean that the switch was edited, but to no effect.
    [[nodiscard]] bool same(SwitchId id, const SwitchVersions& other) const {
        return nodes_.has(id) && other.nodes_.has(id) && nodes_[id].shares_with(other.nodes_[id]);
    }

private:
    // While a node is held here, whoever edits it gets a copy.
    Indexed<SwitchId, Shared<Node>> nodes_;
};

}  // namespace weft
