// Drains, and maintenance, which drains a spine and otherwise changes nothing on the fabric.
#include "intent/drains.hpp"

#include "intent/maintenance.hpp"
#include "sm/master/unacknowledged.hpp"
#include "sm/orders/confirmation.hpp"
#include "sm/orders/orders.hpp"

namespace weft::sm {
namespace {

bool is_drained(const Order& order, Drain what) {
    return std::ranges::count(order.around.intent.current().planned->drains.list, what) > 0;
}

void review_drains(Order& order, Master& master, const std::vector<Drain>& drains) {
    for (const Drain drain : drains) {
        if (const auto why = master.planning().hold_outs.why_in_use(drain)) return order.refuse(why);
        order.leave_undone(switches_behind_drain(master.subnet(), drain));
    }
}

std::optional<Diagnostic> objection_to_drains(const Order& order, Master& master, const std::vector<Drain>& drains) {
    const PlannedWork before = work_under_way(order, master);
    PlannedWork after = before;
    for (const Drain drain : drains) {
        if (const auto admitted = master.planning().hold_outs.admit(drain); !admitted) return admitted.error();
        // A manager that runs on a drained switch keeps that switch's last cable.
        if (drain != Drain{master.subnet().fabric.topology[master.subnet().fabric.own.node].guid})
            add_drain(after.drains, drain, {});
    }
    const auto harm = harm_of(master, before, after);
    if (!harm) return std::nullopt;
    return Diagnostic{"E8141", fmt::format("unplugging what this drains would cut off {}.", harm->text),
                      "Drain less at a time, or first end some of the work in `weft maintenance list`."};
}

}  // namespace

Task<> run_drain(Order& order, DrainOrder what) {
    co_await order.await_master();
    if (Master* master = order.master()) order.failure = objection_to_drains(order, *master, what.places);
    if (order.failure) co_return;
    std::vector<Drain> added = what.places;
    std::erase_if(added, [&](Drain drain) { return is_drained(order, drain); });
    std::vector<std::string> keys;
    for (const Drain drain : what.places)
        if (is_drained(order, drain)) keys.push_back(store::key_of(drain));
    order.around.intent.affirm(store::Topic::drains, keys);
    Order::Revision revision{.stored_as = StoredItem::orders};
    revision.edit = [&what](Intent& intent) {
        for (const Drain drain : what.places) add_drain(intent.planned.edit().drains, drain, what.note);
    };
    revision.undo = [&added](Intent& intent) {
        for (const Drain drain : added) remove_drain(intent.planned.edit().drains, drain);
    };
    revision.review = [&](Master& master) { review_drains(order, master, what.places); };
    co_await order.carry_out(revision);
}

Task<> run_undrain(Order& order, Drain what) {
    co_await order.await_master();
    Drains rest = order.around.intent.current().planned->drains;
    if (!order.failure && !remove_drain(rest, what))
        order.failure = {"E8107", "no such drain is in force.",
                         "`weft status` lists the drains. A switch that was drained whole is undrained whole."};
    if (order.failure) co_return;
    Order::Revision revision{.stored_as = StoredItem::orders};
    revision.edit = [what](Intent& intent) { remove_drain(intent.planned.edit().drains, what); };
    revision.review = [&order](Master& master) { order.left = switches_behind_routing(master.subnet()); };
    co_await order.carry_out(revision);
}

Task<> run_maintenance(Order& order, MaintenanceOrder what) {
    co_await order.await_master();
    Master* master = order.master();
    if (master == nullptr) co_return;
    const PlannedWork before = work_under_way(order, *master);
    PlannedWork after = before;
    for (const Maintenance& work : what.starts) start_maintenance(after, work);
    const auto harm = harm_of(*master, before, after);
    if (harm && !what.is_confirmed) {
        order.failure = ask_to_confirm("switching that off", harm->text);
        co_return;
    }

    std::vector<Drain> drains, added;
    for (Maintenance& work : what.starts) {
        if (work.kind != Maintenance::Kind::spine) continue;
        // If it is confirmed that hosts will be cut off, their routes may have nowhere to go.
        if (const auto admitted = master->planning().hold_outs.admit({work.nodes.front()}); harm && !admitted) {
            order.hear(admitted.error());
            continue;
        }
        drains.push_back({work.nodes.front()});
        work.has_own_drain = !is_drained(order, drains.back());
        if (work.has_own_drain) added.push_back(drains.back());
    }
    std::vector<std::string> keys;
    for (const Maintenance& work : what.starts)
        if (before.maintenance.contains(maintenance_key(work))) keys.push_back(maintenance_key(work));
    order.around.intent.affirm(store::Topic::maintenance, keys);
    Order::Revision revision{.stored_as = StoredItem::orders};
    revision.edit = [&what](Intent& intent) {
        PlannedWork& planned = intent.planned.edit();
        for (const std::string& key : what.ends) end_maintenance(planned, key);
        for (const Maintenance& work : what.starts) {
            start_maintenance(planned, work);
            if (work.has_own_drain) add_drain(planned.drains, {work.nodes.front()}, work.note);
        }
    };
    revision.undo = [&](Intent& intent) {
        for (const Drain drain : added) remove_drain(intent.planned.edit().drains, drain);
        for (const Maintenance& work : what.starts)
            if (!before.maintenance.contains(maintenance_key(work)))
                end_maintenance(intent.planned.edit(), maintenance_key(work));
    };
    revision.review = [&](Master& leader) { review_drains(order, leader, drains); };
    co_await order.carry_out(revision);
}

}  // namespace weft::sm
