// What each order changes, and what must be acknowledged before it is done. ManagerControl describes them for callers.
#pragma once

#include "sm/orders/order.hpp"
#include "snapshot/job_order.hpp"
#include "snapshot/work_orders.hpp"

namespace weft::sm {

Task<> run_sweep(Order& order);
Task<> run_reroute(Order& order);
Task<> run_drain(Order& order, DrainOrder what);
Task<> run_undrain(Order& order, Drain what);
Task<> run_port_order(Order& order, PortOrder what);
Task<> run_maintenance(Order& order, MaintenanceOrder what);
Task<> run_job_order(Order& order, JobOrder what);
Task<> run_handover(Order& order, Guid asked);
Task<> run_set_priority(Order& order, std::uint8_t priority);
Task<> run_set_sweeping(Order& order, bool enabled);
Task<> run_acceptance(Order& order, std::vector<store::Edit> edits);
Task<> run_catch_up(Order& order);

}  // namespace weft::sm
