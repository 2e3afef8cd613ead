#include "sm/orders/order.hpp"

#include "base/text.hpp"

namespace weft::sm {
namespace {

constexpr Duration order_poll_interval = 2ms;
// Longer than the API lets anyone wait.
constexpr Duration longest_order = 11min;
// Two masters that meet, or a link that bounces, are over in less.
constexpr Duration longest_obstacle = 3s;
constexpr std::size_t most_warnings = 50;

}  // namespace

Order::Order(Surroundings& surroundings, std::function<Term*()> term, std::function<Task<>(Order&)> work,
             OrderCompletion done)
    : around(surroundings), term_(std::move(term)), deadline_(around.loop.now() + longest_order) {
    task_ = see_through(std::move(work), std::move(done));
}

Task<> Order::see_through(std::function<Task<>(Order&)> work, OrderCompletion done) {
    co_await work(*this);
    if (!failure && !left.empty())
        failure = {"E8111",
                   fmt::format("this is done only in part: {} left.", counted(left.size(), "thing is", "things are")),
                   "The order stands, and the rest follows by itself once its cause is mended."};
    const Result<Done> result = failure ? Result<Done>(*failure) : Done{};
    done({result, std::move(left), std::move(warnings_)});
}

Task<> Order::carry_out(Revision revision) {
    around.intent.revise(revision.edit);
    if (term_number_ == 0) {
        // A standby has nothing to install.
        if (!around.role.is_master()) co_return;
        co_await await_master();
    }
    co_await await_pings();
    co_await await_pass(revision.review);
    if (failure && revision.undo) around.intent.revise(revision.undo);
    if (revision.stored_as) co_await await_disk(*revision.stored_as);
}

void Order::hear(const Diagnostic& warning) {
    if (warnings_.size() < most_warnings && std::ranges::count(warnings_, warning.cause, &Diagnostic::cause) == 0)
        warnings_.push_back(warning);
}

void Order::refuse(const std::optional<Diagnostic>& cause) {
    failure = {"E8109",
               fmt::format("the fabric cannot be set up as asked, and keeps the routes that it has.{}",
                           cause ? " " + cause->cause : ""),
               cause ? cause->remedy : "`weft events` says why."};
}

bool Order::has_lost_its_term() const {
    return !around.role.is_master() || term() == nullptr || term()->number() != term_number_;
}

Master* Order::master() {
    if (!failure && has_lost_its_term())
        failure = {"E8110", "the manager changed its role before the change was on the fabric.",
                   "Look at `weft status`, and give the order to the master."};
    return failure ? nullptr : term()->master();
}

Task<> Order::until(std::function<bool()> condition) {
    Instant was_clear = around.loop.now();
    // The condition itself may fail the order.
    while (!failure && !condition() && !failure) {
        const Term* present = term();
        if (present == nullptr || !present->obstacle()) was_clear = around.loop.now();
        if (present != nullptr && around.loop.now() - was_clear > longest_obstacle)
            failure = {"E8116", "nothing can be written to the fabric for now. " + present->obstacle()->cause,
                       "A drain or a disable is withdrawn. Any other order stands, and follows when that is over."};
        else if (is_overdue())
            failure = {
                "E8101", "the change is still not on the fabric.",
                "`weft events` says what holds it up. A drain or a disable is withdrawn; any other order stands."};
        else
            co_await sleep_for(around.loop, order_poll_interval);
    }
}

Task<> Order::await_master() {
    const std::function<bool()> leads = [this] {
        if (!around.role.is_master())
            failure = {"E8106", fmt::format("this manager is {}, not the master.", to_string(around.role.state())),
                       "Give the order to the master, which `weft status` names."};
        return term() != nullptr && term()->master() != nullptr && term()->master()->knows_the_cabling();
    };
    co_await until(leads);
    term_number_ = term() != nullptr ? term()->number() : 0;
}

Task<> Order::await_pass(Review review) {
    Master* leader = master();
    if (leader == nullptr) co_return;
    // The master keeps the callback, and may call it after this order has given up.
    const auto is_over = std::make_shared<bool>(false);
    leader->after_next_pass([this, &review, leader, waiting = std::weak_ptr(is_over)](Pass::Outcome outcome) {
        const auto over = waiting.lock();
        if (!over) return;
        *over = true;
        if (outcome != Pass::Outcome::complete)
            refuse(leader->planning().refused_plan());
        else if (review)
            review(*leader);
    });
    const std::function<bool()> has_concluded = [&] { return *is_over || master() == nullptr; };
    co_await until(has_concluded);
}

Task<> Order::await_pings() {
    if (Master* leader = master()) leader->poller().ping_all();
    const std::function<bool()> are_over = [this] { return master() == nullptr || !master()->poller().is_pinging(); };
    co_await until(are_over);
}

Task<Auditor::Report> Order::await_audit(std::vector<NodeId> nodes) {
    if (master() == nullptr) co_return Auditor::Report{};
    const auto report = master()->start_audit(std::move(nodes));
    const std::function<bool()> is_over = [&] { return report->has_value() || master() == nullptr; };
    co_await until(is_over);
    co_return report->value_or(Auditor::Report{});
}

Task<> Order::await_disk(StoredItem item) {
    const Storage& storage = around.storage;
    // Later orders may keep the disk busy for ever, and this one need not wait for those.
    const std::uint64_t own_last = storage.journal().last_order();
    const auto durability = [&] {
        return item == StoredItem::orders && storage.safe_number() >= own_last ? Durability::safe
                                                                               : storage.durability(item);
    };
    while (durability() == Durability::pending && !is_overdue()) co_await sleep_for(around.loop, order_poll_interval);
    const auto trouble = durability() == Durability::safe ? std::nullopt : storage.trouble();
    if (trouble && std::ranges::count(left, trouble->code, &Diagnostic::code) == 0) left.push_back(*trouble);
    if (item != StoredItem::orders) co_return;
    const Diagnostics missing = co_await around.peers.await_standbys(Peers::Scope::orders);
    std::erase_if(warnings_, [&](const Diagnostic& said) {
        return std::ranges::count(missing, said.code, &Diagnostic::code) > 0;
    });
    warnings_.insert(warnings_.end(), missing.begin(), missing.end());
}

}  // namespace weft::sm
