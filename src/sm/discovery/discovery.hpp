// The parts that keep the topology true for the length of a term.
#pragma once

#include "sm/discovery/observer.hpp"
#include "sm/discovery/trap_handler.hpp"

namespace weft::sm {

struct Discovery {
    Discovery(Subnet& subnet, Topology& topology)
        : editor(subnet, topology), observer(subnet, editor), poller(subnet), traps(subnet, poller) {}

    TopologyEditor editor;
    Observer observer;
    Poller poller;
    TrapHandler traps;
};

}  // namespace weft::sm
