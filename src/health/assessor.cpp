#include "health/assessor.hpp"

#include <algorithm>

#include "health/memory/stored_findings.hpp"

namespace weft::health {

using store::Topic;

bool Assessor::is_news(Topic topic) {
    const std::uint64_t last = journal_.last(topic);
    const auto [entry, is_first] = read_up_to_.try_emplace(topic, last);
    return std::exchange(entry->second, last) != last || is_first;
}

bool Assessor::follow_fabric(const Snapshot& snapshot, bool leads) {
    const bool is_recalled = is_news(Topic::seen) || !seen_;
    if (is_recalled) seen_.emplace(journal_.read(Topic::seen));
    if (std::exchange(observed_, snapshot.topology) == snapshot.topology && !is_recalled) return false;
    std::vector<store::Edit> edits = seen_->observe(*observed_);
    if (is_recalled || !edits.empty()) known_ = std::make_shared<const KnownFabric>(seen_->whole());
    if (leads) {
        journal_.apply(Topic::seen, std::move(edits));
        own_writes(Topic::seen);
    }
    return true;
}

bool Assessor::update_survey(const ManagerStatus& status, const std::shared_ptr<const perf::Report>& counters,
                             bool leads, Instant now) {
    if (status.state != wire::SmState::master || !status.snapshot || status.snapshot->is_provisional) {
        // Another master may write the topics now, so they are read again when this one's turn comes.
        seen_.reset();
        verdicts_.reset();
        observed_ = nullptr;
        known_ = nullptr;
        surveyed_ = {};
        return std::exchange(survey_, nullptr) != nullptr;
    }
    bool is_due = follow_fabric(*status.snapshot, leads);
    if (is_news(Topic::cable_verdicts) || !verdicts_) {
        verdicts_.emplace(journal_.read(Topic::cable_verdicts), now);
        is_due = true;
    }
    if (verdicts_->follow(status, counters, now)) {
        if (leads) journal_.replace(Topic::cable_verdicts, verdicts_->records());
        own_writes(Topic::cable_verdicts);
        is_due = true;
    }
    if (is_news(Topic::accepted)) {
        acceptances_ = Acceptances(journal_.read(Topic::accepted));
        is_due = true;
    }
    // A survey in the middle of a pass has left out the cables that were not Active yet.
    const auto is_inactive = [](const auto& entry) { return entry.second.state == LinkState::inactive; };
    is_due = is_due || !survey_ || status.snapshot != surveyed_.snapshot || status.faulty != surveyed_.faulty ||
             !status.planned.shares_with(surveyed_.planned) ||
             (status.settled && !surveyed_.settled && std::ranges::any_of(survey_->exceptions, is_inactive));
    if (!is_due) return false;
    surveyed_ = status;
    survey_ = std::make_shared<const Survey>(survey(known_, status, *verdicts_, acceptances_));
    if (leads && status.subnet_is_up)
        outdated_ = acceptances_.outdated(known_->topology, *observed_, {&survey_->findings, &known_->odd});
    return true;
}

// Until a manager has looked for itself, what the last master found stands. A standby hears it only from a peer.
Findings Assessor::last_known(const ManagerStatus& status) const {
    const bool is_standby = status.state == wire::SmState::standby;
    Findings found;
    if (is_standby && status.master_url.empty()) return found;
    for (Finding finding : stored_) {
        if (finding.is_of_manager && !is_standby) continue;
        finding.is_from_master = is_standby;
        if (finding.is_of_manager) finding.id += ":master";
        found.push_back(std::move(finding));
    }
    return found;
}

void Assessor::date(Findings& findings) const {
    absl::flat_hash_map<std::string_view, WallTime> since;
    for (const Finding& finding : stored_)
        if (!finding.is_of_manager) since.emplace(finding.id, finding.since);
    for (const Finding& finding : list_->all) since.emplace(finding.id, finding.since);
    const WallTime now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    for (Finding& finding : findings) {
        const auto known = since.find(finding.id);
        finding.since = known == since.end() ? now : known->second;
    }
}

Report Assessor::assess(ManagerStatus status, std::shared_ptr<const perf::Report> counters, bool leads, Instant now) {
    leads = leads && status.state == wire::SmState::master;
    bool is_due = update_survey(status, counters, leads, now);
    if (is_news(Topic::findings)) {
        stored_ = findings_in(journal_.read(Topic::findings));
        is_due = true;
    }
    Findings findings = findings_of_manager(status);
    const std::tuple role(status.state, leads, !status.master_url.empty());
    if (is_due || findings != own_ || role != role_) {
        own_ = findings;
        role_ = role;
        if (survey_) findings.insert(findings.end(), survey_->findings.begin(), survey_->findings.end());
        date(findings);
        if (!survey_) std::ranges::move(last_known(status), std::back_inserter(findings));
        list_ = std::make_shared<const FindingList>(std::move(findings));
        if (leads) {
            std::vector<store::Record> records = records_of(list_->all);
            stored_ = findings_in(records);
            journal_.replace(Topic::findings, std::move(records));
            own_writes(Topic::findings);
        }
    }
    return {std::move(status), std::move(counters), survey_, list_};
}

}  // namespace weft::health
