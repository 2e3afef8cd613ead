// A step owns one SMP attribute. It knows what each port or switch should hold, keeps what was acknowledged apart from
// what is in doubt, writes the difference, and reads it back for the audit. A pass calls each stage below on all steps,
// in the order of the list in steps.cpp. A step overrides the stages that it needs.
//
// A step sends its SMPs only to usable devices. If one fails, it calls Devices::failed() and does no more.
#pragma once

#include <string_view>

#include "base/task.hpp"
#include "intent/change.hpp"
#include "planner/planner.hpp"
#include "sm/steps/dirty_ports.hpp"
#include "sm/steps/node_audit.hpp"
#include "snapshot/demands.hpp"

namespace weft::sm {

class Step : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;
    virtual ~Step() = default;

    // ---- Between two passes.

    // The settings are new. Nodes for which lacked_by() finds something are marked dirty without this.
    virtual void take_change(const IntentChange& /*change*/) {}
    virtual void take_demand(const Demand& /*demand*/) {}

    // ---- The stages of a pass, which works on the dirty nodes.

    virtual void begin_pass() {}
    // The LFTs have been read, and the planner is idle.
    virtual Task<> before_plan(Planner& /*planner*/) { co_return; }
    // Runs while the routes are being planned, so it must not depend on them.
    virtual Task<> prepare_ports(const DirtyPorts& /*ports*/) { co_return; }
    // Wanted::routes are new, and no live LFT has changed yet. With `opens_cables`, some ports go Active next.
    virtual Task<> before_routes(bool /*opens_cables*/) { co_return; }
    // Only if the LFTs will take seconds to change, and every pair of hosts stays connected meanwhile.
    virtual Task<> before_slow_transition() { co_return; }
    // The LFTs are written. The remaining ports go Active next.
    virtual Task<> after_routes() { co_return; }
    virtual void end_pass() {}
    // For what the step keeps outside FabricState.
    virtual void add_to(Snapshot& /*snapshot*/) {}

    // ---- Whether the fabric is as it should be.

    // What this present port has yet to acknowledge, as in "has not acknowledged its P_Keys". Empty if nothing.
    [[nodiscard]] virtual std::string_view lacked_by(PortRef /*port*/) { return {}; }
    // These read back what was acknowledged, and mark it as in doubt where it differs.
    virtual Task<> audit_switch(NodeAudit& /*audit*/, SwitchId /*id*/) { co_return; }
    virtual Task<> audit_port(NodeAudit& /*audit*/, PortRef /*port*/) { co_return; }

protected:
    void dirty_all_nodes() {
        for (const NodeId node : fabric_.topology.nodes()) fabric_.dirty.insert(node);
    }
};

}  // namespace weft::sm
