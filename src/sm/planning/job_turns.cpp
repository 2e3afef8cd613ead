#include "sm/planning/job_turns.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

// After so many passes, the next places the jobs if its plan changes nothing else.
constexpr unsigned most_times_put_off = 3;
// Plans that keep changing on a fabric that does not must not keep the passes going.
constexpr unsigned most_turns_lost = 3;
// A disk that is slow or full must not keep the routes from the jobs. Their orders do wait for it.
constexpr Duration longest_wait_for_record = 100ms;

}  // namespace

std::optional<JobTurn> JobTurns::take_turn(bool follows_the_fabric) {
    if (wanted_.jobs->empty() && placed_jobs_->empty()) placed_jobs_ = wanted_.jobs;
    if (follows_the_fabric) turns_lost_ = 0;
    if (journal_.last(store::Topic::job_routes) != known_record_) {
        read_records();
        has_work_left_ = true;
    }
    if (!std::exchange(is_installed_, false) || !is_due()) return std::nullopt;
    if (follows_the_fabric && times_put_off_++ < most_times_put_off) return std::nullopt;

    if (!follows_the_fabric && ++turns_lost_ > most_turns_lost) {
        give_up("the routes that stand keep changing");
        return std::nullopt;
    }

    if (has_old_records()) read_records();
    follow_intent();
    std::multimap<std::chrono::sys_seconds, std::shared_ptr<const JobRequest>> by_age;
    for (const auto& [id, known] : requests_) by_age.emplace(known.first->note.time, known.second);
    JobTurn turn{.moves = moves_};
    for (const auto& [time, request] : by_age) turn.requests.push_back(request);
    return turn;
}

void JobTurns::read_records() {
    moves_ = std::make_shared<const MovedEntries>(store::read_moved_entries(journal_));
    known_record_ = journal_.last(store::Topic::job_routes);
    edits_after_install_.clear();
}

void JobTurns::write_records(std::vector<store::Edit> edits) {
    const bool knows_all = journal_.last(store::Topic::job_routes) == known_record_;
    journal_.apply(store::Topic::job_routes, std::move(edits));
    if (knows_all) known_record_ = journal_.last(store::Topic::job_routes);
}

void JobTurns::give_up(std::string why) {
    reporter_.log.report(refusal_of_moves(why));
    placed_ = std::make_shared<const JobRouting>(JobRouting{.refusal = std::move(why)});
    placed_jobs_ = wanted_.jobs;
    has_work_left_ = is_overtaken_ = false;
    turns_lost_ = 0;
}

void JobTurns::follow_intent() {
    std::erase_if(requests_, [this](const auto& entry) { return !wanted_.jobs->contains(entry.first); });
    for (const auto& [id, job] : *wanted_.jobs) {
        auto& [known, request] = requests_[id];
        if (known != job && (!request || request->hosts != job->hosts))
            request = std::make_shared<const JobRequest>(JobRequest{id, job->hosts});
        known = job;
    }
}

void JobTurns::take_plan(const JobPlanner& planner, const Plan& plan, JobTurn* turn) {
    if (turn == nullptr) {
        // A job's host may have come or gone, even if no route has changed.
        has_work_left_ = is_overtaken_ = !wanted_.jobs->empty() || !moves_->empty();
        return;
    }
    const std::string& refusal = plan.jobs ? plan.jobs->refusal : std::string();
    if (!refusal.empty() && (!placed_ || placed_->refusal != refusal)) reporter_.log.report(refusal_of_moves(refusal));
    has_work_left_ = planner.has_work_left();
    is_overtaken_ = false;
    placed_jobs_ = wanted_.jobs;
    placed_ = plan.jobs;
    times_put_off_ = turns_lost_ = 0;

    moves_ = std::move(turn->moves);
    edits_after_install_ = std::move(turn->edits.after);
    if (turn->edits.before.empty()) return;
    write_records(std::move(turn->edits.before));
    last_record_ = journal_.last(store::Topic::job_routes);
}

Task<> JobTurns::await_record() {
    const std::uint64_t number = std::exchange(last_record_, 0);
    const Instant limit = loop_.now() + longest_wait_for_record;
    while (subnet_.storage.safe_number() < number && loop_.now() < limit) co_await sleep_for(loop_, 1ms);
}

void JobTurns::end_pass() {
    is_installed_ = true;
    if (is_due()) agenda_.alarm.ring();
}

void JobTurns::drop_old_records() { write_records(std::exchange(edits_after_install_, {})); }

bool JobTurns::has_settled(const std::string& id) const {
    return !is_overtaken_ && wanted_.jobs.shares_with(placed_jobs_) &&
           (!placed_ || std::ranges::find(placed_->unspread, id, &JobRequest::id) == placed_->unspread.end());
}

Diagnostic refusal_of_moves(std::string_view why) {
    return {"W8550", fmt::format("No route is moved for jobs: {}.", why),
            "The jobs run on the routes that stand, which are safe."};
}

}  // namespace weft::sm
