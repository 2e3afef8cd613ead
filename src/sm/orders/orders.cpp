#include "sm/orders/orders.hpp"

#include "sm/master/unacknowledged.hpp"

namespace weft::sm {
namespace {

void name_what_a_sweep_left(Order& order, Master& master, const Auditor::Report& report) {
    const Subnet& subnet = master.subnet();
    const Topology& topology = subnet.fabric.topology;
    order.left = faulty_devices(subnet);
    for (const NodeId node : report.differing)
        order.left.push_back(
            {"E8117", fmt::format("{} does not keep what is written to it.", topology.name(node)),
             "Look for a tool or a second manager that keeps writing to it. If there is none, restart it."});
    if (!order.left.empty()) return;
    for (const NodeId node : report.unread)
        order.left.push_back({"E8118", fmt::format("{} did not show all its tables.", topology.name(node)),
                              "Sweep again. If this stays, check that node and the cables on the way to it."});
    order.leave_undone(ports_behind_policy(subnet, master.steps()));
    order.leave_undone(inactive_hosts(subnet));
}

Task<> await_writers(Order& order, DeviceWriter::Scope scope) {
    for (DeviceWriter* writer : order.around.writers) {
        if (order.failure) break;
        writer->check_again(scope);
        // A writer also rests once the term has ended, which must fail the order.
        const std::function<bool()> rests = [&] { return order.master() == nullptr || !writer->is_busy(); };
        if (writer->is_busy()) co_await order.until(rests);
        if (!order.failure) order.leave_undone(writer->left_undone());
    }
}

}  // namespace

Task<> run_sweep(Order& order) {
    co_await order.await_master();
    if (Master* master = order.master()) master->subnet().agenda.look_at_everything();
    co_await order.await_pings();
    std::vector<NodeId> nodes;
    const Order::Review list_nodes = [&nodes](Master& master) {
        for (const NodeId node : master.subnet().fabric.topology.nodes()) nodes.push_back(node);
    };
    co_await order.await_pass(list_nodes);

    // What was mended is read once more, since a device may acknowledge a table and not keep it.
    Auditor::Report report = co_await order.await_audit(nodes);
    nodes = report.differing;
    nodes.insert(nodes.end(), report.unread.begin(), report.unread.end());
    if (!nodes.empty()) {
        co_await order.await_pass();
        report = co_await order.await_audit(nodes);
    }
    const Order::Review review = [&](Master& master) { name_what_a_sweep_left(order, master, report); };
    co_await order.await_pass(review);
    co_await await_writers(order, DeviceWriter::Scope::all_devices);
    co_await order.await_disk(StoredItem::lids);
}

Task<> run_reroute(Order& order) {
    co_await order.await_master();
    co_await order.await_pings();
    if (Master* master = order.master()) {
        master->planning().reroute();
        master->subnet().reporter.note_change("a new routing was asked for");
    }
    const Order::Review review = [&order](Master& master) {
        if (const auto& refusal = master.planning().refused_rerouting()) order.refuse(refusal);
        order.left = switches_behind_routing(master.subnet());
    };
    co_await order.await_pass(review);
}

Task<> run_set_sweeping(Order& order, bool enabled) {
    if (!enabled && needs_sweeps(*order.around.intent.current().config)) {
        order.failure = {"E8108", "without sweeps the M_Key leases would run out, and ports lose their keys.",
                         "Leave sweeps on. To do without leases, set m_key_lease_period to 0 and reload."};
        co_return;
    }
    Order::Revision revision;
    revision.edit = [enabled](Intent& intent) { intent.sweeping = enabled; };
    co_await order.carry_out(revision);
}

Task<> run_acceptance(Order& order, std::vector<store::Edit> edits) {
    co_await order.await_master();
    if (order.master() == nullptr) co_return;
    order.around.storage.journal().apply(store::Topic::accepted, std::move(edits));
    co_await order.await_disk(StoredItem::orders);
}

// A priority is not written to any device. It is done when the election has drawn the consequence.
Task<> run_set_priority(Order& order, std::uint8_t priority) {
    order.around.intent.revise([priority](Intent& intent) { intent.priority = std::min<std::uint8_t>(priority, 15); });
    // Even the same priority ends a handover on purpose.
    order.around.role.renew_candidacy();
    if (Term* term = order.term()) term->notice_intent();
    const std::function<bool()> has_its_role = [&order] {
        return order.around.role.state() == wire::SmState::inactive ||
               (order.term() != nullptr && order.term()->has_rightful_role());
    };
    co_await sleep_for(order.around.loop, 2ms);
    co_await order.until(has_its_role);
}

// The files have been read, and are the newest version of the intent already.
Task<> run_catch_up(Order& order) {
    const Role& role = order.around.role;
    const std::function<bool()> has_a_role = [&role] { return role.state() != wire::SmState::discovering; };
    const Order::Review review = [&order](Master& master) {
        order.leave_undone(ports_behind_policy(master.subnet(), master.steps()));
        if (const auto& doubt = master.subnet().reporter.doubted_policy) order.left.push_back(*doubt);
        if (master.planning().has_untried_options()) order.refuse(master.planning().refused_rerouting());
        order.leave_undone(switches_behind_routing(master.subnet()));
    };
    // The new settings may end the term. The next then makes this manager a standby, or has to catch up in its turn.
    do {
        order.failure.reset();
        co_await order.until(has_a_role);
        if (order.failure || !role.is_master()) break;
        co_await order.await_master();
        if (Master* master = order.master(); master != nullptr && master->planning().has_untried_options())
            master->planning().reroute();
        co_await order.await_pings();
        co_await order.await_pass();
        // New M_Keys go to the ports only once they are stored.
        co_await order.await_disk(StoredItem::keys);
        co_await order.await_pass(review);
        co_await await_writers(order, DeviceWriter::Scope::failed_devices);
    } while (order.failure && order.has_lost_its_term() && !order.is_overdue());
    co_await order.await_disk(StoredItem::keys);
    co_await order.await_disk(StoredItem::policy);
    if (!role.is_master()) co_return;
    co_await order.await_disk(StoredItem::orders);
    if (!order.failure && !order.around.intent.current().inherited.differences.empty())
        order.failure = {"E2516",
                         "these files are not in force: this manager was not yet the master when it read them.",
                         "It has its peer's policy. If you mean these files, reload again."};
}

}  // namespace weft::sm
