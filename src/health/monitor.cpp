#include "health/monitor.hpp"

namespace weft::health {
namespace {

// Between two looks that nobody has asked for.
constexpr Duration least_rest = 100ms;
// A repair has the processor to itself for so long.
constexpr Duration longest_yield = 1s;
// Troubles of the disk or of a peer come with no snapshot, and verdicts end by the clock.
constexpr Duration look_interval = 5s;
constexpr Duration look_interval_in_trouble = 1s;
constexpr Duration report_lifetime = 30s;

}  // namespace

Monitor::Monitor(const ServiceSetup& setup, store::Journal& journal, ReadCounters counters)
    : loop_(setup.loop),
      manager_(setup.manager),
      counters_(std::move(counters)),
      assessor_(journal),
      looks_(loop_,
             [this](Look& look) {
                 status_ = std::move(look.status);
                 if (look.reader) readers_.push_back(std::move(look.reader));
                 assessment_.start_no_later_than(loop_.now());
             }),
      watch_(journal, [this](store::Topic topic) {
          if (topic == store::Topic::accepted) look_soon();
      }) {
    look_soon();
}

void Monitor::publish(std::shared_ptr<const Snapshot> snapshot) {
    leads_ = snapshot != nullptr;
    look_soon();
}

void Monitor::yield(bool manager_is_busy) {
    manager_is_busy_ = manager_is_busy;
    if (!manager_is_busy) look_soon();
}

std::shared_ptr<const Report> Monitor::latest() const {
    const std::scoped_lock lock(mutex_);
    return latest_;
}

void Monitor::refresh(Reader reader) {
    manager_.read_status(
        [this, then = std::move(reader)](ManagerStatus status) { looks_.post({std::move(status), then}); });
}

void Monitor::schedule() {
    next_look_.start_no_later_than(manager_is_busy_ ? loop_.now() + longest_yield : std::max(loop_.now(), rested_at_));
}

std::shared_ptr<const Report> Monitor::hold_ready(std::shared_ptr<const Report> report) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(latest_, std::move(report));
}

void Monitor::assess() {
    if (!status_) return;
    const auto report = std::make_shared<const Report>(
        assessor_.assess(*std::exchange(status_, std::nullopt), counters_(), leads_, loop_.now()));
    const auto previous = hold_ready(report);
    expiry_.start_after(report_lifetime);
    for (const Reader& reader : std::exchange(readers_, {})) reader(report);
    if (auto outdated = assessor_.take_outdated(); !outdated.empty())
        manager_.order_acceptance(std::move(outdated), [](const OrderOutcome&) {});

    if (!previous || previous->survey != report->survey) rested_at_ = loop_.now() + least_rest;
    const bool is_at_rest = report->status.troubles.empty() && report->status.settled;
    next_look_.start_no_later_than(loop_.now() + (is_at_rest ? look_interval : look_interval_in_trouble));
}

}  // namespace weft::health
