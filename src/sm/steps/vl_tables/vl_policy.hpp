// Combines the operator's QoS settings with the VLs that a routing needs. The SLs that a routing on several VLs hands
// out are mapped exactly as the verifier saw them, whatever the settings say; all other SLs are the operator's.
#pragma once

#include <array>
#include <optional>

#include "config/config.hpp"
#include "routing/vl_assignment.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft::sm {

class VlPolicy {
public:
    // The VLs must outlive it.
    VlPolicy(const Config& config, const VlAssignment& vls);

    // For packets that leave by `output`, which has that many VLs. Only switches read the input.
    [[nodiscard]] wire::Sl2VlTable sl2vl(const Topology& topology, PortRef output, PortNum input,
                                         unsigned vl_count) const;

    // Blocks 1 to 4, as far as the port has them. Every VL of the routing has weight.
    using Arbitration = std::array<std::optional<wire::VlArbitrationBlock>, 4>;
    [[nodiscard]] Arbitration arbitration(const Node& node, PortNum port, const wire::PortInfo& info,
                                          unsigned vl_count) const;

    [[nodiscard]] const VlSettings& settings(const Node& node, PortNum port) const;

private:
    const VlAssignment* vls_;
    std::array<VlSettings, 4> settings_;  // by NodeType, with a switch's port 0 first
    unsigned routed_sls_ = 0;             // a bit for each
    unsigned routed_vls_ = 0;
};

}  // namespace weft::sm
