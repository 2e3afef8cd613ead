#pragma once

#include <functional>
#include <string>

#include "fabric/topology.hpp"

namespace weft::sim {

class World;

// Looks for forwarding loops and credit loops in the live tables. It shares no code with routing or its verifier.
class Watchdog {
public:
    using ServiceLevels = std::function<Sl(PortRef from, Lid to)>;

    explicit Watchdog(World& world) : world_(world) {}

    void set_service_levels(ServiceLevels levels) { levels_ = std::move(levels); }
    void table_written(NodeId node);
    void link_activated();

    // Over Active links, from every switch and host to every LID that is held in its part of the fabric.
    [[nodiscard]] std::string find_loop() const;

private:
    void check(std::string_view occasion);

    World& world_;
    ServiceLevels levels_;
    bool looped_ = false;
    bool check_due_ = false;
};

}  // namespace weft::sim
