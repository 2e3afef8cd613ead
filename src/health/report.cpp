#include "health/report.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace weft::health {

FindingList::FindingList(Findings findings) : all(std::move(findings)) {
    std::ranges::sort(all, [](const Finding& one, const Finding& other) {
        const auto rank = [](const Finding& each) { return std::tie(each.grade, each.code); };
        if (rank(one) != rank(other)) return rank(one) < rank(other);
        return one.text == other.text ? one.id < other.id : natural_less(one.text, other.text);
    });
    for (std::size_t at = 0; at < all.size(); ++at) {
        ++counts.at(static_cast<std::size_t>(all[at].grade));
        for (const std::string& host : all[at].hosts) by_host[host].push_back(at);
    }
    summary = summary_of(all);
}

Verdict Report::verdict() const {
    const auto is_known_fault = [](const Finding& each) {
        return each.is_fault() && each.code != kinds::unchecked.code.text();
    };
    if (std::ranges::any_of(findings->all, is_known_fault)) return Verdict::faults;
    if (!findings->summary.empty()) return Verdict::unchecked;
    return status.state == wire::SmState::standby ? Verdict::standing_by : Verdict::well;
}

std::string Report::summary() const {
    const bool is_standby = status.state == wire::SmState::standby;
    if (findings->summary.empty()) return is_standby ? "standing by" : "subnet up, all well";
    return is_standby ? "standing by; " + findings->summary : findings->summary;
}

bool sweeps(const Config& config) { return config.sweep_interval > 0s || config.sweep_on_trap; }

Findings findings_of_manager(const ManagerStatus& status) {
    Findings found;
    const bool is_checked = status.subnet_is_up && status.snapshot && !status.snapshot->is_provisional;
    if (status.state != wire::SmState::standby && !is_checked)
        found.push_back(
            make_finding(kinds::unchecked, "",
                         fmt::format("This manager is {}, and has not brought the subnet up. What it says of "
                                     "the fabric may be out of date.",
                                     to_string(status.state))));
    if (!sweeps(*status.config))
        found.push_back(
            make_finding(kinds::sweeps_off, "", "Sweeps are off, so faults are neither seen nor repaired."));
    if (status.state == wire::SmState::master && status.plan && !status.plan->verdict.passed())
        found.push_back(make_finding(kinds::can_deadlock, "", "The routes have a credit loop, and can deadlock."));

    std::map<std::string_view, unsigned> repeats;
    for (const Diagnostic& trouble : status.troubles) {
        const unsigned number = ++repeats[trouble.code.text()];
        const Place& place = trouble.place;
        const std::string file = place.line > 0 ? fmt::format("{}:{}", place.file, place.line) : place.file;
        found.push_back(make_finding({trouble.code, Grade::critical}, number > 1 ? fmt::to_string(number) : "",
                                     file.empty() ? trouble.cause : fmt::format("{}: {}", file, trouble.cause)));
        found.back().remedy = bounded(trouble.remedy);
    }
    for (Finding& finding : found) finding.is_of_manager = true;
    return found;
}

}  // namespace weft::health
