// Passes trust what devices have acknowledged, so a stray Set or a device that forgets would never be noticed. The
// audit reads every table back, and has the next pass mend what differs. It runs beside the passes and behind all their
// requests, so it delays no repair.
#pragma once

#include "sm/steps/steps.hpp"

namespace weft::sm {

class Auditor : public SubnetAccess {
public:
    struct Report {
        std::vector<NodeId> differing, unread;
    };

    Auditor(Subnet& subnet, Steps& steps) : SubnetAccess(subnet), steps_(steps) {}

    // Goes round the fabric for ever, a few nodes with each sweep.
    Task<> patrol();
    Task<Report> audit(std::vector<NodeId> nodes);

private:
    Task<std::size_t> audit_node(NodeId node, Report& report);

    Steps& steps_;
};

}  // namespace weft::sm
