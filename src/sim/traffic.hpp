// Simulated load and cable errors, for the demo and for tests of the performance manager.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "sim/fabric.hpp"

namespace weft::sim {

struct Flow {
    PortRef from, to;  // hosts' ports
    double bytes_per_second = 0;
    Duration period{};  // if set, the rate swings between 20% and 100% with this period
};

// Advances port counters as jobs and bad cables would, without simulating packets. Flows follow the live LFTs. Flows
// that overload a link share it, and its port counts PortXmitWait. Make and use it on the fabric's thread.
class Traffic {
public:
    Traffic(EventLoop& loop, Fabric& fabric, Duration tick = 50ms);

    void set_flows(std::vector<Flow> flows) { flows_ = std::move(flows); }
    // Replaces the flows: divides the hosts into jobs of different sizes, rates and periods. The busiest job sends at
    // `load` times its links' rate.
    void shuffle(std::uint64_t seed, double load = 0.8);
    // Makes that counter rise at this rate while the link is up. A rate of 0 stops it.
    void set_error_rate(PortRef at, wire::Counter counter, double per_second);

private:
    struct Wear {
        double per_second = 0;
        double owed = 0;  // the fraction of an error that is carried to the next tick
    };

    void advance();
    void carry(double seconds);
    // The exit port at each hop. Empty if the flow does not arrive.
    [[nodiscard]] std::vector<PortRef> route_of(const Flow& flow) const;
    DevicePort& port(PortRef at) { return fabric_.edit(at.node).ports[at.port]; }

    EventLoop& loop_;
    Fabric& fabric_;
    Duration tick_;
    Instant advanced_;
    std::vector<Flow> flows_;
    std::map<std::pair<PortRef, wire::Counter>, Wear> wear_;
    Timer timer_;
};

}  // namespace weft::sim
