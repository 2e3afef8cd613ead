// What a service may ask of the subnet manager. Services see this and snapshots, and nothing of sm/.
#pragma once

#include <functional>

#include "intent/tenant_request.hpp"
#include "snapshot/demands.hpp"
#include "snapshot/job_order.hpp"
#include "snapshot/order_outcome.hpp"
#include "snapshot/status.hpp"
#include "snapshot/work_orders.hpp"

namespace weft {

using TenantCompletion = std::function<void(OrderOutcome, TenantEffect)>;

// Each function is for any thread, and calls back on the manager's. An order's `done` is called once the fabric has
// acknowledged the change and it is safe on disk, or with the reason and what is left.
class ManagerControl {
public:
    virtual ~ManagerControl() = default;

    // Reads the cabling and every table back, and mends what differs.
    virtual void order_sweep(OrderCompletion done) = 0;
    virtual void order_reroute(OrderCompletion done) = 0;
    // Routes leave the cable or switch until that is undone. Refused where that would cut something off.
    virtual void order_drain(DrainOrder what, OrderCompletion done) = 0;
    // A cable may be named by either end.
    virtual void order_undrain(Drain what, OrderCompletion done) = 0;
    // Routes leave a trunk before it goes down. After an enable or a reset, it warns of a link that does not come back.
    virtual void order_ports(PortOrder what, OrderCompletion done) = 0;
    virtual void order_maintenance(MaintenanceOrder what, OrderCompletion done) = 0;
    // Hands the fabric to the standby with that port GUID, or without one to the best, whatever their ranks. It is done
    // when that manager is the master and its SA answers.
    virtual void order_handover(Guid successor, OrderCompletion done) = 0;
    // Makes, changes or deletes a tenant. Of its members, only those that are on the fabric must acknowledge it.
    virtual void order_tenant(TenantRequest request, TenantCompletion done) = 0;
    // Starts or ends a job. It warns of hosts that are unknown or absent, and of routes that cannot be refined.
    virtual void order_job(JobOrder what, OrderCompletion done) = 0;
    // Changes what is accepted as no fault (health/memory/acceptances.hpp). The fabric is left alone.
    virtual void order_acceptance(std::vector<store::Edit> edits, OrderCompletion done) = 0;
    // These two hold until a restart, or a reload that changes the same setting. A priority is done when the manager
    // has the role that follows from it.
    virtual void set_priority(std::uint8_t priority, OrderCompletion done) = 0;
    virtual void set_sweeping(bool enabled, OrderCompletion done) = 0;
    // Done when all that was asked for before, such as a new Config, is on the fabric. A standby has nothing to do.
    virtual void catch_up(OrderCompletion done) = 0;

    virtual void demand(Demand demand) = 0;
    virtual void read_status(std::function<void(ManagerStatus)> reader) = 0;
};

}  // namespace weft
