// The SL2VL and VL arbitration tables that each port of the fabric should hold, under one configuration and one
// routing.
#pragma once

#include <vector>

#include "sm/state/subnet.hpp"
#include "sm/steps/vl_tables/vl_policy.hpp"

namespace weft::sm {

class WantedVlTables {
public:
    using Maps = std::vector<wire::Sl2VlTable>;  // by input port

    explicit WantedVlTables(const Subnet& subnet);

    // Whether its Config and routing are still the wanted ones.
    [[nodiscard]] bool is_current() const;
    [[nodiscard]] const Shared<VlAssignment>& routed() const { return routed_; }

    // Whether the port is given that kind of table at all.
    [[nodiscard]] bool has_maps(PortRef port) const;
    [[nodiscard]] bool has_arbitration(PortRef port) const;
    [[nodiscard]] Maps maps(PortRef port) const;
    [[nodiscard]] VlPolicy::Arbitration arbitration(PortRef port) const;

    // Whether this present port has acknowledged both. True for one that is given neither, as without QoS.
    [[nodiscard]] bool are_acknowledged(PortRef port) const;

private:
    [[nodiscard]] bool has_tables(PortRef port) const;
    [[nodiscard]] unsigned vl_count(PortRef port) const;

    const Subnet& subnet_;
    std::shared_ptr<const Config> config_;
    Shared<VlAssignment> routed_;
    VlPolicy tables_;
};

}  // namespace weft::sm
