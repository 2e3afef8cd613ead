#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "sim/fabric.hpp"

namespace weft::sim {

struct Flow {
    PortRef from, to;  // hosts' ports
    double bytes_per_second = 0;
    Duration period{};  // if set, it swells from a fifth of that to all of it, and ebbs, once in each
};

// Moves the counters as jobs and worn cables would, without a packet. Flows follow the live tables; those that
// overfill a link share it, and its port counts the wait. Make and use it on the fabric's thread.
class Traffic {
public:
    Traffic(EventLoop& loop, Fabric& fabric, Duration tick = 50ms);

    void set_flows(std::vector<Flow> flows) { flows_ = std::move(flows); }
    // Deals the hosts into jobs of uneven size, pace and rhythm. The busiest sends `load` of its links' rate.
    void shuffle(std::uint64_t seed, double load = 0.8);
    // The port counts these while its link is up. 0 ends that.
    void set_error_rate(PortRef at, Counter counter, double per_second);

private:
    struct Wear {
        double per_second = 0;
        double owed = 0;
    };

    void advance();
    void carry(double seconds);
    // The ports that it leaves by, or none if it does not arrive.
    [[nodiscard]] std::vector<PortRef> route_of(const Flow& flow) const;
    DevicePort& port(PortRef at) { return fabric_.edit(at.node).ports[at.port]; }

    EventLoop& loop_;
    Fabric& fabric_;
    Duration tick_;
    Instant advanced_;
    std::vector<Flow> flows_;
    std::map<std::pair<PortRef, Counter>, Wear> wear_;
    Timer timer_;
};

}  // namespace weft::sim
