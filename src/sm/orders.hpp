// An operator's orders, from a new version of the Intent to their answer. Each waits for the fabric and for the disk,
// and then looks at what both have acknowledged. They wait by polling, so that no pass spends anything on them.
#pragma once

#include <list>

#include "sm/term.hpp"
#include "snapshot/order_outcome.hpp"

namespace weft {

class Orders {
public:
    // What the orders need of their manager.
    class Office {
    public:
        virtual ~Office() = default;
        [[nodiscard]] virtual wire::SmState state() const = 0;
        // Null between two terms. The number tells one from the next.
        virtual Term* term() = 0;
        [[nodiscard]] virtual std::uint64_t term_number() const = 0;
    };

    Orders(EventLoop& loop, Storage& storage, IntentKeeper& intent, Office& office)
        : loop_(loop), storage_(storage), intent_(intent), office_(office) {}

    // Manager says what each does.
    void sweep(OrderCompletion done);
    void reroute(OrderCompletion done);
    void drain(Drain what, OrderCompletion done);
    void undrain(Drain what, OrderCompletion done);
    void set_priority(std::uint8_t priority, OrderCompletion done);
    void set_sweeping(bool enabled, OrderCompletion done);
    void catch_up(OrderCompletion done);

    // Each open order passes this on to whoever gave it.
    void hear(const Diagnostic& warning);

private:
    struct Order {
        std::uint64_t term = 0;
        Instant deadline;
        std::optional<Diagnostic> failure;  // once set, every wait ends at once
        Diagnostics left, warnings;
        Task<> task;
    };
    // Adds to Order::left, or sets Order::failure.
    using Review = std::function<void(Term&)>;

    void open(std::function<Task<>(Order&)> work, OrderCompletion done);
    Task<> see_through(Order& order, std::function<Task<>(Order&)> work, OrderCompletion done);

    Task<> run_sweep(Order& order);
    Task<> run_reroute(Order& order);
    Task<> run_drain(Order& order, Drain what);
    Task<> run_undrain(Order& order, Drain what);
    Task<> run_catch_up(Order& order);
    Task<> run_sweeping(Order& order);
    Task<> run_priority(Order& order);

    Task<> until(Order& order, std::function<bool()> condition);
    // Null, with the order failed, if the term that took the order has ended. Good until the next co_await.
    Term* reign(Order& order);
    Task<> await_reign(Order& order);
    Task<> await_pass(Order& order, Review review = {});
    Task<> await_pings(Order& order);
    Task<> await_disk(Order& order, StoredItem item);
    Task<Auditor::Report> await_audit(Order& order, std::vector<NodeId> nodes);

    EventLoop& loop_;
    Storage& storage_;
    IntentKeeper& intent_;
    Office& office_;
    std::list<Order> open_;
};

}  // namespace weft
