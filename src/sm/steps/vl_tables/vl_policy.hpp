// Combines the operator's QoS settings with the VLs that a routing needs. The SLs that a routing on several VLs hands
// out are mapped exactly as the verifier saw them, whatever the settings say; all other SLs are the operator's.
#pragma once

#include <array>
#include <optional>

#include "config/config.hpp"
#include "routing/lanes.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft::sm {

class VlPolicy {
public:
    // The lanes must outlive it.
    VlPolicy(const Config& config, const Lanes& lanes);

    // For packets that leave by `output`, which has that many lanes. Only switches read the input.
    [[nodiscard]] wire::SlToVl lane_map(const Topology& topology, PortRef output, PortNum input,
                                        unsigned lane_count) const;

    // Blocks 1 to 4, as far as the port has them. Every lane of the routing has weight.
    using Arbitration = std::array<std::optional<wire::ArbitrationBlock>, 4>;
    [[nodiscard]] Arbitration arbitration(const Node& node, PortNum port, const wire::PortInfo& info,
                                          unsigned lane_count) const;

    [[nodiscard]] const LaneSettings& settings(const Node& node, PortNum port) const;

private:
    const Lanes* lanes_;
    std::array<LaneSettings, 4> settings_;  // by NodeType, with a switch's port 0 first
    unsigned routed_levels_ = 0;            // a bit for each
    unsigned routed_lanes_ = 0;
};

}  // namespace weft::sm
