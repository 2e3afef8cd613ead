// One operator's order while it is open: the one place where a new version of the intent is stored, installed, rolled
// back if the fabric refuses it, and answered. An order waits by polling, so that no pass spends any time on it.
#pragma once

#include <functional>

#include "sm/term.hpp"
#include "snapshot/order_outcome.hpp"

namespace weft::sm {

class Order {
public:
    // Looks at the fabric after a pass, with nothing else going on. It adds to `left`, or sets `failure`.
    using Review = std::function<void(Master&)>;
    struct Revision {
        std::function<void(Intent&)> edit;
        std::function<void(Intent&)> undo;  // if set, it is applied when the order fails
        Review review;
        std::optional<StoredItem> stored_as;
    };

    // `term` gives the present term, or null between two.
    Order(Surroundings& surroundings, std::function<Term*()> term, std::function<Task<>(Order&)> work,
          OrderCompletion done);

    [[nodiscard]] bool is_answered() const { return task_.done(); }
    // The warning is passed on to whoever gave the order.
    void hear(const Diagnostic& warning);

    // Stores the new version, and waits for the pass that installs it. On failure it stores the undoing, but does not
    // wait for the fabric to follow.
    Task<> carry_out(Revision revision);

    // Each of these waits ends at once when the order has failed.
    Task<> until(std::function<bool()> condition);
    // A manager that was handed the fabric is master before it has discovered it. This ties the order to that term.
    Task<> await_master();
    Task<> await_pass(Review review = {});
    // A faulty device may have recovered since it was last asked.
    Task<> await_pings();
    Task<Auditor::Report> await_audit(std::vector<NodeId> nodes);
    // Waits even if the order has failed, since a rollback must be stored before the answer. For orders, it also
    // waits for the disk of each standby that is in reach.
    Task<> await_disk(StoredItem item);

    [[nodiscard]] Term* term() const { return term_(); }
    [[nodiscard]] bool has_lost_its_term() const;
    [[nodiscard]] bool is_overdue() const { return around.loop.now() >= deadline_; }
    // Null, with the order failed, if the term that took the order has ended. Good until the next co_await.
    Master* master();
    void refuse(const std::optional<Diagnostic>& cause);
    void leave_undone(const Diagnostics& more) { left.insert(left.end(), more.begin(), more.end()); }

    Surroundings& around;
    std::optional<Diagnostic> failure;
    Diagnostics left;  // each thing that the fabric or the disk has not acknowledged

private:
    Task<> see_through(std::function<Task<>(Order&)> work, OrderCompletion done);

    std::function<Term*()> term_;
    std::uint64_t term_number_ = 0;
    Instant deadline_;
    Diagnostics warnings_;
    Task<> task_;
};

}  // namespace weft::sm
