#include "daemon/dry_run/dry_run.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr Duration check_interval = 10ms;
// Longer than the SA's demands take to start a pass.
constexpr Duration calm_period = 50ms;
constexpr Duration wait_for_managers = 1s;
constexpr Duration wait_for_own_link = 5s;

std::shared_ptr<const Config> as_sole_master(Config config) {
    config.ignore_other_managers = true;
    config.start_inactive = false;
    config.once = false;
    config.sweep_interval = 0s;
    return std::make_shared<const Config>(std::move(config));
}

}  // namespace

DryRun::DryRun(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage, const Config& config,
               const Log& log, std::function<void()> finished)
    : loop_(loop),
      config_(as_sole_master(config)),
      finished_(std::move(finished)),
      overlay_(loop, transport),
      administrator_(
          loop, overlay_, log, [this](Demand demand) { manager_.demand(demand); }, storage.registrations()),
      manager_(loop, planning, overlay_, storage, config_, log,
               {.publish =
                    [this](std::shared_ptr<const Snapshot> snapshot) {
                        note_first_plan();
                        administrator_.publish(std::move(snapshot));
                    },
                .forward = [](const wire::Notice&) {},
                .finished = [](bool) {}}),
      began_(loop.now()),
      busy_(began_),
      checker_(loop, [this] { check(); }) {
    overlay_.start([this](const Incoming& incoming) {
        if (overlay_.has_written_a_table()) note_first_plan();
        manager_.receive(incoming);
    });
    manager_.start();
    checker_.start_after(check_interval);
}

void DryRun::note_first_plan() {
    if (!first_plan_) first_plan_ = manager_.status().plan;
}

// A real manager would wait for its link for ever.
bool DryRun::is_at_rest() const {
    const ManagerStatus status = manager_.status();
    if (status.state == wire::SmState::master) return status.settled;
    return !overlay_.has_left_home() && loop_.now() - began_ > wait_for_own_link;
}

void DryRun::check() {
    if (!is_at_rest()) busy_ = loop_.now();
    const bool all_answered =
        std::ranges::all_of(overlay_.managers(), [](const auto& entry) { return entry.second.has_value(); });
    if (loop_.now() - busy_ >= (all_answered ? calm_period : wait_for_managers))
        finished_();
    else
        checker_.start_after(check_interval);
}

Forecast DryRun::forecast() const { return make_forecast(overlay_, *config_, manager_.status(), first_plan_); }

}  // namespace weft
