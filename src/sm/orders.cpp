#include "sm/orders.hpp"

#include "base/text.hpp"
#include "intent/drains.hpp"
#include "sm/shortfall.hpp"

namespace weft {
namespace {

using wire::SmState;

constexpr Duration order_poll_interval = 2ms;
// Longer than the API lets anyone wait.
constexpr Duration longest_order = 11min;
// Two masters that meet, or a link that bounces, are over in less.
constexpr Duration longest_obstacle = 3s;
constexpr std::size_t most_warnings = 50;

void append(Diagnostics& list, const Diagnostics& more) { list.insert(list.end(), more.begin(), more.end()); }

Diagnostic refusal_of(const std::optional<Diagnostic>& cause) {
    return {"E8109",
            fmt::format("the fabric cannot be set up as asked, and keeps the routes that it has.{}",
                        cause ? " " + cause->cause : ""),
            cause ? cause->remedy : "`weft events` says why."};
}

}  // namespace

void Orders::open(std::function<Task<>(Order&)> work, OrderCompletion done) {
    open_.remove_if([](const Order& order) { return order.task.done(); });
    Order& order = open_.emplace_back();
    order.deadline = loop_.now() + longest_order;
    order.task = see_through(order, std::move(work), std::move(done));
}

Task<> Orders::see_through(Order& order, std::function<Task<>(Order&)> work, OrderCompletion done) {
    co_await work(order);
    if (!order.failure && !order.left.empty())
        order.failure = {
            "E8111",
            fmt::format("this is done only in part: {} left.", counted(order.left.size(), "thing is", "things are")),
            "The order stands, and the rest follows by itself once its cause is mended."};
    const Result<Done> result = order.failure ? Result<Done>(*order.failure) : Done{};
    done({result, std::move(order.left), std::move(order.warnings)});
}

void Orders::hear(const Diagnostic& warning) {
    for (Order& order : open_)
        if (!order.task.done() && order.warnings.size() < most_warnings &&
            std::ranges::count(order.warnings, warning.cause, &Diagnostic::cause) == 0)
            order.warnings.push_back(warning);
}

// ---- Waiting.

Task<> Orders::until(Order& order, std::function<bool()> condition) {
    Instant was_clear = loop_.now();
    while (!order.failure && !condition() && !order.failure) {
        const Term* term = office_.term();
        if (term == nullptr || !term->obstacle()) was_clear = loop_.now();
        if (term != nullptr && loop_.now() - was_clear > longest_obstacle)
            order.failure = {"E8116", "nothing can be written to the fabric for now. " + term->obstacle()->cause,
                             "A drain is withdrawn. Any other order stands, and follows when that is over."};
        else if (loop_.now() >= order.deadline)
            order.failure = {"E8101", "the change is still not on the fabric.",
                             "`weft events` says what holds it up. A drain is withdrawn; any other order stands."};
        else
            co_await sleep_for(loop_, order_poll_interval);
    }
}

Term* Orders::reign(Order& order) {
    if (!order.failure &&
        (office_.state() != SmState::master || office_.term() == nullptr || office_.term_number() != order.term))
        order.failure = {"E8110", "the manager changed its role before the change was on the fabric.",
                         "Look at `weft status`, and give the order to the master."};
    return order.failure ? nullptr : office_.term();
}

// A manager that was handed the fabric is master before it has discovered it.
Task<> Orders::await_reign(Order& order) {
    const std::function<bool()> governs = [&] {
        if (office_.state() != SmState::master)
            order.failure = {"E8106", fmt::format("this manager is {}, not the master.", to_string(office_.state())),
                             "Give the order to the master, which `weft status` names."};
        return office_.term() != nullptr && office_.term()->reconciler;
    };
    co_await until(order, governs);
    order.term = office_.term_number();
}

Task<> Orders::await_pass(Order& order, Review review) {
    Term* term = reign(order);
    if (term == nullptr) co_return;
    // The term keeps the callback, and may call it after this order has given up.
    const auto is_over = std::make_shared<bool>(false);
    term->after_next_pass([&order, &review, term, waiting = std::weak_ptr(is_over)](Reconciler::Outcome outcome) {
        const auto over = waiting.lock();
        if (!over) return;
        *over = true;
        if (outcome != Reconciler::Outcome::complete)
            order.failure = refusal_of(term->reconciler->refused_plan());
        else if (review)
            review(*term);
    });
    const std::function<bool()> has_concluded = [&] { return *is_over || reign(order) == nullptr; };
    co_await until(order, has_concluded);
}

// A faulty device may have recovered since it was last asked.
Task<> Orders::await_pings(Order& order) {
    if (Term* term = reign(order)) term->poller.ping_all();
    const std::function<bool()> are_over = [&] {
        return reign(order) == nullptr || !reign(order)->poller.is_pinging();
    };
    co_await until(order, are_over);
}

// Also for an order that has failed, whose rollback must be stored before it is answered.
Task<> Orders::await_disk(Order& order, StoredItem item) {
    while (storage_.durability(item) == Durability::pending && loop_.now() < order.deadline)
        co_await sleep_for(loop_, order_poll_interval);
    const auto trouble = storage_.durability(item) == Durability::safe ? std::nullopt : storage_.trouble();
    if (trouble && std::ranges::count(order.left, trouble->code, &Diagnostic::code) == 0)
        order.left.push_back(*trouble);
}

Task<Auditor::Report> Orders::await_audit(Order& order, std::vector<NodeId> nodes) {
    Term* term = reign(order);
    if (term == nullptr) co_return Auditor::Report{};
    const auto report = term->start_audit(std::move(nodes));
    const std::function<bool()> is_over = [&] { return report->has_value() || reign(order) == nullptr; };
    co_await until(order, is_over);
    co_return report->value_or(Auditor::Report{});
}

// ---- The orders.

void Orders::sweep(OrderCompletion done) {
    open([this](Order& order) { return run_sweep(order); }, std::move(done));
}

Task<> Orders::run_sweep(Order& order) {
    co_await await_reign(order);
    if (Term* term = reign(order)) term->context.agenda.look_at_everything();
    co_await await_pings(order);
    std::vector<NodeId> nodes;
    const Review list_nodes = [&](Term& term) {
        for (const NodeId node : term.context.fabric.topology.nodes()) nodes.push_back(node);
    };
    co_await await_pass(order, list_nodes);

    // What was mended is read once more, since a device may acknowledge a table and not keep it.
    Auditor::Report report = co_await await_audit(order, nodes);
    nodes = report.nodes;
    nodes.insert(nodes.end(), report.unread.begin(), report.unread.end());
    if (!nodes.empty()) {
        co_await await_pass(order);
        report = co_await await_audit(order, nodes);
    }
    const Review name_what_is_left = [&](Term& term) {
        const Context& context = term.context;
        order.left = faulty_devices(context);
        for (const NodeId node : report.nodes)
            order.left.push_back(
                {"E8117", fmt::format("{} does not keep what is written to it.", context.fabric.topology.name(node)),
                 "Look for a tool or a second manager that keeps writing to it. If there is none, restart it."});
        if (!order.left.empty()) return;
        for (const NodeId node : report.unread)
            order.left.push_back({"E8118",
                                  fmt::format("{} did not show all its tables.", context.fabric.topology.name(node)),
                                  "Sweep again. If this stays, check that node and the cables on the way to it."});
        append(order.left, ports_behind_policy(context));
        append(order.left, inactive_hosts(context));
    };
    co_await await_pass(order, name_what_is_left);
    co_await await_disk(order, StoredItem::lids);
}

void Orders::reroute(OrderCompletion done) {
    open([this](Order& order) { return run_reroute(order); }, std::move(done));
}

Task<> Orders::run_reroute(Order& order) {
    co_await await_reign(order);
    co_await await_pings(order);
    if (Term* term = reign(order)) {
        term->reconciler->reroute();
        term->context.note_change("a new routing was asked for");
    }
    const Review name_what_is_left = [&order](Term& term) {
        if (term.reconciler->refused_rerouting()) order.failure = refusal_of(term.reconciler->refused_rerouting());
        order.left = switches_behind_routing(term.context);
    };
    co_await await_pass(order, name_what_is_left);
}

void Orders::drain(Drain what, OrderCompletion done) {
    open([this, what](Order& order) { return run_drain(order, what); }, std::move(done));
}

Task<> Orders::run_drain(Order& order, Drain what) {
    co_await await_reign(order);
    const Term* term = reign(order);
    if (term == nullptr) co_return;
    if (const auto admitted = term->reconciler->hold_outs().admit(what); !admitted) {
        order.failure = admitted.error();
        co_return;
    }
    const bool is_new = std::ranges::count(intent_.current().drains.list, what) == 0;
    if (is_new) intent_.revise([what](Intent& intent) { intent.drains.list.push_back(what); });

    const Review name_what_is_left = [&order, what](Term& after) {
        if (const auto why = after.reconciler->hold_outs().why_in_use(what))
            order.failure = refusal_of(why);
        else
            order.left = switches_behind_drain(after.context, what);
    };
    co_await await_pings(order);
    co_await await_pass(order, name_what_is_left);
    if (order.failure && is_new) intent_.revise([what](Intent& intent) { remove_drain(intent.drains, what); });
    co_await await_disk(order, StoredItem::drains);
}

void Orders::undrain(Drain what, OrderCompletion done) {
    open([this, what](Order& order) { return run_undrain(order, what); }, std::move(done));
}

Task<> Orders::run_undrain(Order& order, Drain what) {
    co_await await_reign(order);
    if (order.failure) co_return;
    bool was_drained = false;
    intent_.revise([&](Intent& intent) { was_drained = remove_drain(intent.drains, what); });
    if (!was_drained) {
        order.failure = {"E8107", "no such drain is in force.",
                         "`weft status` lists the drains. A switch that was drained whole is undrained whole."};
        co_return;
    }
    const Review name_what_is_left = [&order](Term& term) { order.left = switches_behind_routing(term.context); };
    co_await await_pings(order);
    co_await await_pass(order, name_what_is_left);
    co_await await_disk(order, StoredItem::drains);
}

void Orders::catch_up(OrderCompletion done) {
    open([this](Order& order) { return run_catch_up(order); }, std::move(done));
}

Task<> Orders::run_catch_up(Order& order) {
    const std::function<bool()> has_a_role = [this] { return office_.state() != SmState::discovering; };
    const Review name_what_is_left = [&order](Term& term) {
        append(order.left, ports_behind_policy(term.context));
        if (term.reconciler->has_untried_options()) order.failure = refusal_of(term.reconciler->refused_rerouting());
        append(order.left, switches_behind_routing(term.context));
    };
    // The new settings may end the term, and make this manager a standby or leave it master.
    do {
        order.failure.reset();
        co_await until(order, has_a_role);
        if (order.failure || office_.state() != SmState::master) co_return;
        co_await await_reign(order);
        if (Term* term = reign(order); term != nullptr && term->reconciler->has_untried_options())
            term->reconciler->reroute();
        co_await await_pings(order);
        co_await await_pass(order);
        // New M_Keys go to the ports only once they are stored.
        co_await await_disk(order, StoredItem::keys);
        co_await await_pass(order, name_what_is_left);
    } while (order.failure &&
             (office_.state() != SmState::master || office_.term_number() != order.term || office_.term() == nullptr) &&
             loop_.now() < order.deadline);
    co_await await_disk(order, StoredItem::policy);
}

void Orders::set_sweeping(bool enabled, OrderCompletion done) {
    if (!enabled && needs_sweeps(*intent_.current().config))
        return done({Diagnostic{"E8108", "without sweeps the M_Key leases would run out, and ports lose their keys.",
                                "Leave sweeps on. To do without leases, set m_key_lease_period to 0 and reload."}});
    intent_.revise([enabled](Intent& intent) { intent.sweeping = enabled; });
    open([this](Order& order) { return run_sweeping(order); }, std::move(done));
}

Task<> Orders::run_sweeping(Order& order) {
    if (office_.state() != SmState::master) co_return;
    co_await await_reign(order);
    // Traps that came while sweeps were off were not followed up.
    if (Term* term = reign(order); term != nullptr && intent_.current().sweeping)
        term->context.agenda.look_at_everything();
    co_await await_pass(order);
}

void Orders::set_priority(std::uint8_t priority, OrderCompletion done) {
    intent_.revise([priority](Intent& intent) { intent.priority = std::min<std::uint8_t>(priority, 15); });
    open([this](Order& order) { return run_priority(order); }, std::move(done));
}

Task<> Orders::run_priority(Order& order) {
    const std::function<bool()> has_its_role = [this] {
        return office_.state() == SmState::inactive ||
               (office_.term() != nullptr && office_.term()->has_rightful_role());
    };
    co_await sleep_for(loop_, order_poll_interval);
    co_await until(order, has_its_role);
}

}  // namespace weft
