#include "jobs/time_limits.hpp"

#include <absl/time/time.h>

#include <algorithm>

namespace weft::jobs {
namespace {

// A look takes as long as there are jobs, and a busy scheduler changes them many times a second.
constexpr Duration rest_between_looks = 1s;
constexpr std::size_t most_ends_at_once = 256;

// A start is stored in whole seconds, so the job may be up to a second younger than it seems.
std::chrono::seconds least_age(std::chrono::sys_seconds started, std::chrono::sys_seconds now) {
    if (started <= std::chrono::sys_seconds{} || started >= now) return 0s;
    return std::min<std::chrono::seconds>(now - started - 1s, std::chrono::years(100));
}

}  // namespace

std::chrono::seconds time_limit_of(const Job& job, const Config& config) {
    return job.time_limit > 0s ? job.time_limit : config.job_time_limit;
}

TimeLimits::TimeLimits(const ServiceSetup& setup, store::Journal& journal, WallClock clock)
    : loop_(setup.loop),
      manager_(setup.manager),
      log_(setup.log),
      clock_(std::move(clock)),
      watch_(journal, [this](store::Topic topic) {
          if (topic == store::Topic::jobs) news_.signal();
      }) {
    news_.signal();
}

void TimeLimits::ask_for_status() {
    rested_at_ = loop_.now() + rest_between_looks;
    manager_.read_status([this](ManagerStatus status) { statuses_.post(std::move(status)); });
}

void TimeLimits::look(const ManagerStatus& status) {
    keep_counts(*status.jobs);
    // Its first snapshot as master brings the next look.
    if (status.state != wire::SmState::master) return;
    const bool may_end = unanswered_ends_ == 0;
    for (const auto& [id, job] : *status.jobs) {
        const std::chrono::seconds limit = time_limit_of(*job, *status.config);
        if (limit == 0s) continue;
        Count& count = counts_.at(id);
        const Instant due = count.from + limit;
        if (due <= loop_.now() && may_end && unanswered_ends_ < most_ends_at_once) end(id, count, limit);
        next_look_.start_no_later_than(std::max(due, rested_at_));
    }
}

void TimeLimits::keep_counts(const Jobs& running) {
    std::erase_if(counts_, [&](const auto& entry) {
        const auto job = running.find(entry.first);
        return job == running.end() || job->second->note.time != entry.second.started;
    });
    for (const auto& [id, job] : running) {
        const std::chrono::seconds age = has_looked_ ? 0s : least_age(job->note.time, clock_());
        counts_.try_emplace(id, Count{job->note.time, loop_.now() - age});
    }
    has_looked_ = true;
}

void TimeLimits::end(const std::string& id, Count& count, std::chrono::seconds limit) {
    if (!std::exchange(count.was_reported, true))
        log_.report({"W8501",
                     fmt::format("Job {} is past its time limit of {}, so its routes are no longer kept.", id,
                                 absl::FormatDuration(absl::FromChrono(limit))),
                     "Check that the scheduler's epilog tells Weft. If the job still runs, start it again with a "
                     "longer --time-limit, or raise job_time_limit_hours."});
    ++unanswered_ends_;
    manager_.order_job({.id = id, .only_if_started_at = count.started},
                       [this](const OrderOutcome&) { answers_.post({}); });
}

}  // namespace weft::jobs
