// Lists what operators have taken out of service, so that it is not forgotten there. None of it is a fault.
#include "base/text.hpp"
#include "health/survey/surveyor.hpp"
#include "health/wording.hpp"

namespace weft::health {
namespace {

Affected place_named(const Topology& whole, GuidPort place) {
    const NodeId node = whole.find_node(place.node);
    return {node ? printable(whole.name(node)) : to_string(place.node), place.node,
            place.port == management_port ? no_port : place.port};
}

std::string with_port(const Affected& place) {
    return place.port == no_port ? place.name : fmt::format("{} port {}", place.name, place.port.value());
}

Finding work_finding(std::string_view subject, std::string_view what, const OrderNote& note, std::string_view ending) {
    Finding finding = make_finding(kinds::planned_work, subject,
                                   fmt::format("{}{}{}.", what, note.by.empty() ? "" : ", by " + note.by,
                                               note.reason.empty() ? "" : ": " + note.reason));
    finding.remedy = fmt::format("`weft {}` ends it.", ending);
    return finding;
}

}  // namespace

void survey_planned_work(Surveyor& surveyor) {
    const PlannedWork& work = *surveyor.status.planned;
    const auto add_place = [&](GuidPort place, std::string_view state, const OrderNote& note, std::string_view ending) {
        const Affected node = place_named(surveyor.whole, place);
        Finding finding = work_finding(fmt::format("{}:{}", state, key_of(place)),
                                       fmt::format("{} is {}", with_port(node), state), note, ending);
        finding.nodes = {node};
        surveyor.add(std::move(finding));
    };
    for (const Drain drain : work.drains.list) {
        const auto note = work.drains.notes.find(drain);
        add_place(drain, "drained", note == work.drains.notes.end() ? OrderNote{} : note->second, "undrain");
    }
    for (const auto& [port, disabled] : work.disabled_ports) add_place(port, "disabled", disabled.note, "port enable");
    for (const auto& [key, one] : work.maintenance) {
        Finding finding = work_finding("maintenance:" + printable(key.substr(key.find(' ') + 1)),
                                       one.name + " is under maintenance", one.note, "maintenance end");
        for (const Guid node : one.nodes) finding.nodes.push_back(place_named(surveyor.whole, {node, management_port}));
        for (const std::string& host : one.hosts) finding.hosts.push_back(printable(host));
        surveyor.add(std::move(finding));
    }
}

}  // namespace weft::health
