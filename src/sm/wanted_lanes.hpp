#pragma once

#include <vector>

#include "sm/context.hpp"
#include "sm/lane_tables.hpp"

namespace weft {

// The SL2VL and VLArb tables that each port should hold, under the configuration and the routing that were in force
// when this was made.
class WantedLanes {
public:
    using Maps = std::vector<wire::SlToVl>;  // by input port

    explicit WantedLanes(const Context& context);

    [[nodiscard]] const Shared<Lanes>& routed() const { return routed_; }

    // Whether the port is given that kind of table at all.
    [[nodiscard]] bool has_maps(PortRef port) const;
    [[nodiscard]] bool has_arbitration(PortRef port) const;
    [[nodiscard]] Maps maps(PortRef port) const;
    [[nodiscard]] LaneTables::Arbitration arbitration(PortRef port) const;

    // Whether this present port has acknowledged both. True for one that is given neither, as without QoS.
    [[nodiscard]] bool are_acknowledged(PortRef port) const;

private:
    [[nodiscard]] bool has_tables(PortRef port) const;
    [[nodiscard]] unsigned lane_count(PortRef port) const;

    const Context& context_;
    Shared<Lanes> routed_;
    LaneTables tables_;
};

}  // namespace weft
