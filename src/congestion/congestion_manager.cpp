#include "congestion/congestion_manager.hpp"

#include "perf/sweep/agent.hpp"

namespace weft::congestion {
namespace {

// A visit has one request in flight. Retries and audits get few places, so that silent devices hold up no new one.
constexpr std::size_t most_visits = 64, most_later_visits = 8;
constexpr Duration first_retry = 1s, slowest_retry = 1min;
constexpr Duration audit_interval = 10min;
constexpr std::size_t most_waiting_cc_replies = 1024;

// Annex A10 has no settings for a router, and an aggregation node sends no traffic of its own.
bool takes_settings(const Snapshot& snapshot, EndPortId port) {
    const Node& node = snapshot.topology->node_of(port);
    return perf::takes_queries(snapshot, port) && node.type != NodeType::router && !node.is_aggregation_node();
}

Diagnostic bad_congestion_value() {
    return {"W1507", "Congestion control is left alone, since one of its settings has a bad value.",
            "`weft check` names it, here or on the peer whose policy is in force. Mend it, and reload."};
}

}  // namespace

CongestionManager::CongestionManager(const ServiceSetup& setup, const WriteAccess& access, store::Journal& journal)
    : loop_(setup.loop),
      // The pass that is under way may be the first of a new term, or may find another master.
      pacing_([this, is_clear = access.is_clear] { return !manager_is_busy_ && is_clear(); }),
      engine_(loop_, access.port, pacing_, {}),
      tally_(setup.log, journal),
      replies_(
          loop_, [this](const ReceivedMad& reply) { engine_.receive(reply.received(), reply.timed_out); },
          most_waiting_cc_replies) {}

void CongestionManager::publish(std::shared_ptr<const Snapshot> snapshot) {
    has_bad_value_ = snapshot && snapshot->config->congestion.has_bad_value;
    // The routes of a provisional snapshot have not been read back.
    if (!snapshot || snapshot->is_provisional || !snapshot->config->congestion.enabled) return forget_all();
    const Config& config = *snapshot->config;
    if (!snapshot_ || snapshot->term != snapshot_->term || config.congestion != snapshot_->config->congestion) {
        forget_all();
        wanted_.emplace(config.congestion);
        is_first_round_ = true;
    }
    engine_.adjust({.window = config.congestion.window, .timeout = config.timeout, .retries = config.retries});
    snapshot_ = std::move(snapshot);
    agents_.resize(snapshot_->topology->end_ports().size());
    for (const EndPortId port : snapshot_->topology->end_ports()) follow_port(port);
}

// A snapshot comes in the middle of a pass, when the way to a new port may not be open yet. So visits wait for its end.
void CongestionManager::yield(bool manager_is_busy) {
    manager_is_busy_ = manager_is_busy;
    engine_.send_what_fits();
    start_visits();
}

void CongestionManager::forget_all() {
    visits_.clear();
    due_.clear();
    later_.clear();
    agents_.clear();
    tally_.clear();
    starter_.cancel();
    snapshot_ = nullptr;
}

void CongestionManager::follow_port(EndPortId port) {
    const Lid lid = takes_settings(*snapshot_, port) ? (*snapshot_->topology)[port].lid : Lid{};
    const std::uint8_t resets = lid != Lid{} ? (*snapshot_)[port].resets : 0;
    Agent& agent = agents_[port];
    if (agent.lid == lid && agent.resets == resets) return;
    cancel(port);
    tally_.forget(port);
    agent = {.lid = lid, .resets = resets};
    if (lid != Lid{}) due_.insert(port);
}

void CongestionManager::cancel(EndPortId port) {
    visits_.erase(port);
    due_.erase(port);
    later_.erase({agents_[port].next_visit, port});
}

void CongestionManager::make_due(EndPortId port) {
    if (agents_[port].lid == Lid{} || due_.contains(port)) return;
    cancel(port);
    due_.insert(port);
}

void CongestionManager::check_again(Scope scope) {
    if (scope == Scope::all_devices)
        for (const EndPortId port : agents_.ids()) make_due(port);
    else
        for (const auto& [port, result] : tally_.failures()) make_due(port);
    start_visits();
}

void CongestionManager::start_visits() {
    if (!snapshot_) return;
    std::erase_if(visits_, [](const auto& entry) { return entry.second.done(); });
    if (manager_is_busy_) return;
    if (due_.empty()) tally_.name_ports_without_class(*snapshot_->topology);
    if (due_.empty() && std::exchange(is_first_round_, false)) tally_.log_summary();
    if (!pacing_.may_write()) return starter_.start_after(first_retry);

    for (const EndPortId port : due_) {
        if (visits_.size() >= most_visits) break;
        if (!visits_.contains(port)) visits_[port] = visit(port);
    }
    while (!later_.empty() && visits_.size() < most_later_visits) {
        const auto [when, port] = *later_.begin();
        if (when > loop_.now()) return starter_.start_no_later_than(when);
        later_.erase(later_.begin());
        visits_[port] = visit(port);
    }
}

Task<> CongestionManager::visit(EndPortId port) {
    // Once a device has been silent, one try is enough to see whether that has ended.
    const auto failure = tally_.failures().find(port);
    const bool is_ping =
        !due_.contains(port) && failure != tally_.failures().end() && failure->second.kind == VisitResult::Kind::silent;
    const Destination to{*perf::address_of(*snapshot_, port, {}), snapshot_->config->congestion.key,
                         is_ping ? Effort::hasty : Effort::full};
    const Node& node = snapshot_->topology->node_of(port);
    const Task<VisitResult> exchange = node.is_switch() ? visit_switch(engine_, to, *wanted_, node.ports.size())
                                                        : visit_adapter(engine_, to, *wanted_);
    VisitResult result = co_await exchange;

    plan_next_visit(port, result);
    tally_.note(*snapshot_->topology, port, std::move(result), std::exchange(agents_[port].is_visited, true),
                loop_.now());
    due_.erase(port);
    starter_.start_after({});
}

void CongestionManager::plan_next_visit(EndPortId port, const VisitResult& result) {
    if (result.kind == VisitResult::Kind::without_class) return;
    Agent& agent = agents_[port];
    agent.retry_delay =
        result.is_in_force() ? Duration{} : std::clamp(2 * agent.retry_delay, first_retry, slowest_retry);
    agent.next_visit = loop_.now() + (result.is_in_force() ? audit_interval : agent.retry_delay);
    later_.emplace(agent.next_visit, port);
}

Diagnostics CongestionManager::left_undone() const {
    if (has_bad_value_) return {bad_congestion_value()};
    return snapshot_ ? tally_.left_undone(*snapshot_->topology) : Diagnostics{};
}

// The moment for which a host that has just come lacks its settings is no trouble, or each reboot would raise an alarm.
std::optional<Diagnostic> CongestionManager::trouble() const {
    if (has_bad_value_) return bad_congestion_value();
    if (!snapshot_) return std::nullopt;
    if (!is_first_round_ || due_.empty() || !tally_.failures().empty()) return tally_.trouble(*snapshot_->topology);
    return Diagnostic{"W1500", "The congestion control settings have not yet been checked on every device.",
                      "Wait. The log says when they are in force."};
}

}  // namespace weft::congestion
