// The list of findings, and the orders that accept one or take that back.
#include <set>

#include "api/endpoints/action.hpp"
#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "health/wording.hpp"

namespace weft::api {
namespace {

using health::Finding;

// The parameter has ids, codes or "all", with commas between. A code or "all" takes those that `fits`, and an id must.
health::Findings chosen_findings(const Call& call, std::string_view verb,
                                 const std::function<bool(const Finding&, bool)>& fits) {
    constexpr std::size_t most_words = 1000;
    const auto report = call.health();
    if (!report->survey) throw no_survey(report->status);
    const std::string text = call.text("finding");
    const std::vector<std::string_view> names = words(text, ", ");
    if (names.empty() || names.size() > most_words)
        throw Refused{400,
                      {"E7553", fmt::format("name from 1 to {} findings.", most_words), "A code, or all, names many."}};
    const health::Findings& all = report->findings->all;
    std::set<std::size_t> chosen;
    for (const std::string_view name : names) {
        bool is_known = false, has_fitted = false;
        for (std::size_t at = 0; at < all.size(); ++at) {
            const bool by_id = equal_ignoring_case(name, all[at].id);
            if (!by_id && !equal_ignoring_case(name, all[at].code) && !equal_ignoring_case(name, "all")) continue;
            is_known = true;
            if (!fits(all[at], by_id)) continue;
            has_fitted = true;
            chosen.insert(at);
        }
        if (!is_known) throw no_such("finding", std::string(name));
        if (!has_fitted)
            throw Refused{409,
                          {"E7552", fmt::format("\"{}\" names nothing to {}.", abridged(name), verb),
                           "Only what is gone, slow or odd can be accepted, and a retirement cannot be taken back. "
                           "`weft findings` gives the remedy for each."}};
    }
    health::Findings findings;
    for (const std::size_t at : chosen) findings.push_back(all[at]);
    return findings;
}

Response change_acceptance(const Call& call, std::string_view verb, const health::Findings& findings,
                           const std::vector<store::Edit>& edits, std::string_view outcome) {
    std::vector<std::string> ids;
    for (const Finding& finding : findings) ids.push_back(finding.id);
    Action action(call, fmt::format("{} {}", verb, health::some_of(ids)));
    action.order([&](ManagerControl& manager, const auto& done) { manager.order_acceptance(edits, done); });
    return action.done(
        fmt::format("{} {}. Health: {}.", outcome, counted(findings.size(), "finding"), call.health()->summary()));
}

}  // namespace

Response get_findings(const Call& call) {
    std::vector<std::string_view> choices(health::grade_names.begin(), health::grade_names.end());
    choices.emplace_back("fault");
    const auto severity = call.choice("severity", choices);
    const auto report = call.health();
    std::vector<const Finding*> findings;
    for (const Finding& each : report->findings->all)
        if (!severity || choices[*severity] == name_of(each.grade) ||
            (choices[*severity] == "fault" && each.is_fault()))
            findings.push_back(&each);
    return listing(call, "findings", std::move(findings), [report](const Finding* each) { return finding_json(*each); },
                   {{"verdict", name_of(report->verdict())}, {"summary", report->summary()}});
}

Response post_accept(const Call& call) {
    const auto findings = chosen_findings(call, "accept", [](const Finding& each, bool by_id) {
        return each.is_acceptable() && (by_id || each.is_fault());
    });
    return change_acceptance(call, "accept", findings, acceptance_of(findings), "Accepted");
}

Response post_unaccept(const Call& call) {
    const auto findings = chosen_findings(
        call, "take back", [](const Finding& each, bool) { return each.grade == health::Grade::accepted; });
    std::vector<store::Edit> edits;
    for (const Finding& finding : findings) edits.push_back(withdrawal_of(finding));
    return change_acceptance(call, "take back the acceptance of", findings, edits, "Took back");
}

}  // namespace weft::api
