// Looks for forwarding loops and credit loops in the simulated switches' live tables. It shares no code with the
// routing engines or their verifier, so that it can catch their mistakes.
#pragma once

#include <functional>
#include <string>

#include "fabric/topology.hpp"

namespace weft::sim {

class World;

class Watchdog {
public:
    using PathSls = std::function<Sl(PortRef from, Lid to)>;

    explicit Watchdog(World& world) : world_(world) {}

    void set_path_sls(PathSls sl_of) { sl_of_ = std::move(sl_of); }
    void table_written(NodeId node);
    void link_activated();

    // Follows the routes, over Active links, from every switch and host to every LID in its connected part of the
    // fabric. Returns a description of a loop, or an empty string.
    [[nodiscard]] std::string find_loop() const;

private:
    void check(std::string_view occasion);

    World& world_;
    PathSls sl_of_;
    bool looped_ = false;
    bool check_due_ = false;
};

}  // namespace weft::sim
