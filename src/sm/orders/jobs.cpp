#include "sm/orders/orders.hpp"

namespace weft::sm {

Task<> run_job_order(Order& order, JobOrder what) {
    co_await order.await_master();
    if (order.master() == nullptr) co_return;
    order.around.intent.revise([&what](Intent& intent) {
        if (what.start)
            intent.jobs.edit()[what.id] = std::make_shared<const Job>(*what.start);
        else
            intent.jobs.edit().erase(what.id);
    });
    co_await order.await_disk(StoredItem::orders);
}

}  // namespace weft::sm
