// Reads the SL2VL, VL arbitration and P_Key tables that a bring-up does not, when the SA is asked for them. It reads
// one node at a time, beside the passes and behind all their requests, so it never delays a repair.
#pragma once

#include <deque>

#include "sm/steps/step.hpp"

namespace weft::sm {

class PortTableReader final : public Step {
public:
    using Step::Step;

    void take_demand(const Demand& demand) override;

private:
    Task<> read_all();
    Task<> read_node(NodeId node);
    Task<> read_port(PortRef port, PortTables& found);

    std::deque<NodeId> waiting_;
    Task<> reading_;
};

}  // namespace weft::sm
