#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sm/context.hpp"
#include "sm/wanted_lanes.hpp"

namespace weft {

// With QoS on, writes the SL-to-VL and arbitration tables that differ from what ports are known to hold.
class LaneProgrammer {
public:
    explicit LaneProgrammer(Context& context) : context_(context), fabric_(context.fabric) {}

    // For the ports of the dirty nodes, or of all if the routing's lanes have changed.
    Task<> program();

private:
    friend FramePool& frames_of(LaneProgrammer& self) { return self.context_.frames; }

    using Maps = WantedLanes::Maps;

    Task<> program_node(NodeId node);
    Task<> write_all_maps(const std::vector<PortRef>& ports);
    Task<bool> write_wildcard(PortRef port, wire::SlToVl map, std::uint32_t modifier);
    Task<> write_maps(PortRef port);
    Task<> write_arbitration(PortRef port);
    bool accept(PortRef port, Failure failure, bool as_written);

    [[nodiscard]] bool takes_wildcards(NodeId node) const;
    [[nodiscard]] PortTables known(PortRef port) const;
    void remember(PortRef port, PortTables tables);

    Context& context_;
    FabricState& fabric_;
    std::optional<WantedLanes> wanted_;
    IdSet<NodeId> spurn_wildcards_;
    // Most ports hold the same tables, and share one copy.
    std::vector<std::shared_ptr<const PortTables>> common_;
};

}  // namespace weft
