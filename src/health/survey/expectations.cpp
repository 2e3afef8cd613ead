// How the fabric differs from what is expected of it: by the cabling plan, or without one by the likeness of its parts.
#include <algorithm>

#include "base/text.hpp"
#include "health/survey/surveyor.hpp"
#include "health/wording.hpp"
#include "snapshot/cabling.hpp"

namespace weft::health {
namespace {

LinkState state_at(const Surveyor& surveyor, GuidPort place) {
    const PortRef end = port_at(surveyor.whole, place);
    return end ? surveyor.result.cable_at(end).state : LinkState::unused;
}

void add_oddity(Surveyor& surveyor, const Finding& odd) {
    const auto is_here = [&](const Affected& each) { return surveyor.is_here(surveyor.whole.find_node(each.node)); };
    const Affected& first = odd.nodes.front();
    const bool is_slow = odd.code == kinds::slower_than_like.code.text();
    const LinkState state = state_at(surveyor, {first.node, first.port});
    if (is_slow ? state != LinkState::up : std::ranges::none_of(odd.nodes, is_here)) return;
    const bool is_planned = std::ranges::any_of(
        odd.hosts, [&](const std::string& host) { return surveyor.excuses.of_host(host) != nullptr; });
    if (surveyor.add(odd, is_planned) != Grade::accepted && is_slow)
        surveyor.set_state(port_at(surveyor.whole, {first.node, first.port}), LinkState::degraded);
}

// Whether each of its cables already has a finding that says the same.
bool is_explained(const Surveyor& surveyor, const CablingDifference& difference) {
    const auto says_so = [&](const NamedPort& end) {
        const PortRef port = port_at(surveyor.whole, {end.guid, end.port});
        if (!port) return false;
        const CableState cable = surveyor.result.cable_at(port);
        if (difference.kind == CablingDifference::Kind::slow) return cable.state == LinkState::degraded;
        return difference.kind == CablingDifference::Kind::missing && !cable.has_link &&
               cable.state != LinkState::unused;
    };
    return !difference.planned.empty() && std::ranges::all_of(difference.planned, [&](const NamedCable& cable) {
        return says_so(cable.from) || says_so(cable.to);
    });
}

void add_difference(Surveyor& surveyor, const CablingDifference& difference) {
    Finding finding = make_finding(kinds::off_plan, name_of(difference.kind), difference.text);
    finding.remedy = bounded(difference.remedy);
    bool is_planned = true;
    for (const auto* cables : {&difference.planned, &difference.found})
        for (const NamedCable& cable : *cables) {
            bool is_excused = false;
            for (const NamedPort& end : {cable.from, cable.to}) {
                const Affected node{end.name, end.guid, end.port};
                if (std::ranges::count(finding.nodes, node) == 0) finding.nodes.push_back(node);
                is_excused |= surveyor.excuses.of_port(end.guid, end.port) != nullptr;
                const Host* host = surveyor.hosts.of(surveyor.whole.find_node(end.guid));
                if (host == nullptr) host = surveyor.hosts.named(host_name_in(end.name));
                if (host != nullptr && std::ranges::count(finding.hosts, printable(host->name)) == 0)
                    finding.hosts.push_back(printable(host->name));
            }
            is_planned = is_planned && is_excused;
        }
    if (finding.nodes.empty()) {
        is_planned = false;
    } else {
        const Affected& first = finding.nodes.front();
        finding.id += ':' + (first.node ? key_of({first.node, first.port}) : fmt::format("line{}", difference.line));
    }
    surveyor.add(std::move(finding), is_planned);
}

}  // namespace

void survey_plan_or_oddities(Surveyor& surveyor) {
    const std::optional<CablingReport> report = check_cabling(surveyor.snapshot);
    if (report && !report->errors.empty()) {
        const Diagnostic& error = report->errors.front();
        Finding finding = make_finding(
            kinds::plan_unusable, "",
            fmt::format("The cabling plan {} cannot be used: {} {}", report->plan, error.code.text(), error.cause));
        finding.remedy = bounded(error.remedy);
        surveyor.add(std::move(finding));
    }
    if (!report || !report->errors.empty()) {
        for (const Finding& odd : surveyor.result.known->odd) add_oddity(surveyor, odd);
        return;
    }
    for (const CablingDifference& difference : report->differences)
        if (!is_explained(surveyor, difference)) add_difference(surveyor, difference);
}

}  // namespace weft::health
