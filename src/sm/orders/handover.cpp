// `weft handover`. It is the one order that outlasts this manager's time as master.
#include "sm/orders/orders.hpp"

namespace weft::sm {
namespace {

// Fails the order once it is clear that this will not come true.
bool is_served_by(Order& order, Guid successor) {
    if (!order.has_lost_its_term()) {
        if (const auto fit = order.master()->succession().fit_successor(successor); !fit) order.failure = fit.error();
        return false;
    }
    const MarkedSmInfo master = order.term() != nullptr ? order.term()->standby().master() : MarkedSmInfo{};
    // Another program does not say when it serves.
    if (master.info.guid == successor && master.info.state == wire::SmState::master)
        return master.is_serving || master.candidacy == 0;
    const wire::SmState own = order.around.role.state();
    if (own == wire::SmState::master || own == wire::SmState::inactive ||
        (master.info.guid && master.info.guid != successor))
        order.failure = {
            "E8131",
            fmt::format("the standby refused the fabric, or did not keep it. This manager is {}.", to_string(own)),
            "That manager's log says why. `weft status` names the master."};
    return false;
}

}  // namespace

Task<> run_handover(Order& order, Guid asked) {
    co_await order.await_master();
    if (Master* master = order.master()) master->succession().start_roll_call();
    const std::function<bool()> all_were_asked = [&order] {
        return order.master() == nullptr || !order.master()->succession().is_calling_roll();
    };
    co_await order.until(all_were_asked);
    if (order.master() == nullptr) co_return;
    const Result<ManagerRecord> successor = order.master()->succession().fit_successor(asked);
    if (!successor) {
        order.failure = successor.error();
        co_return;
    }

    order.master()->succession().choose(successor->info.guid);
    const std::function<bool()> is_done = [&] { return is_served_by(order, successor->info.guid); };
    co_await order.until(is_done);
    if (!order.has_lost_its_term()) order.term()->master()->succession().choose({});
}

}  // namespace weft::sm
