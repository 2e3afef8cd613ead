#include "health/survey/survey.hpp"

#include "health/memory/seen_fabric.hpp"
#include "health/odd/odd_ones.hpp"
#include "health/survey/surveyor.hpp"
#include "health/wording.hpp"

namespace weft::health {

KnownFabric::KnownFabric(Topology whole)
    : topology(std::move(whole)), hosts(topology), odd(odd_ones(topology, hosts)) {}

CableState Survey::cable_at(PortRef end) const {
    if (const auto found = exceptions.find(end); found != exceptions.end()) return found->second;
    return known->topology[end].peer ? CableState{} : CableState{LinkState::unused, false};
}

PortRef Survey::live(PortRef end) const {
    const NodeId node = end ? live_nodes[end.node] : NodeId{};
    return node && (*snapshot->topology)[node].ports.has(end.port) ? PortRef{node, end.port} : PortRef{};
}

LinkState state_for(const Excuses::Excuse& excuse) {
    switch (excuse.kind) {
        case Excuses::Kind::drained: return LinkState::drained;
        case Excuses::Kind::disabled: return LinkState::disabled;
        case Excuses::Kind::maintenance: break;
    }
    return LinkState::maintenance;
}

Surveyor::Surveyor(Survey& made, const ManagerStatus& manager_status, const Acceptances& accepted)
    : result(made), status(manager_status), acceptances(accepted) {
    for (const NodeId node : whole.nodes()) result.live_nodes.add(live.find_node(whole[node].guid));
    for (const FaultyDevice& device : status.faulty)
        if (device.node)
            faulty_nodes.insert(device.node);
        else
            silent_ports.insert(device.behind);
}

bool Surveyor::is_here(NodeId node) const { return is_on_fabric(live, result.live_nodes[node]); }

const Excuses::Excuse* Surveyor::excuse_for(PortRef either_end) const {
    for (const PortRef end : {either_end, whole[either_end].peer}) {
        if (!end) continue;
        const GuidPort place = place_of(whole, end);
        const auto* own = excuses.of_port(place.node, place.port);
        // The far end of a disabled port may have another cable by now.
        if (own != nullptr && own->kind == Excuses::Kind::disabled && !status.planned->disabled_ports.contains(place))
            own = excuses.of_node(place.node);
        if (own != nullptr) return own;
        if (const Host* host = hosts.of(end.node))
            if (const auto* excuse = excuses.of_host(host->name)) return excuse;
    }
    return nullptr;
}

bool Surveyor::leads_to_silence(PortRef end) const { return end && silent_ports.contains(place_of(whole, end)); }

void Surveyor::set_state(PortRef either_end, LinkState state, bool has_link) {
    for (const PortRef end : {either_end, whole[either_end].peer})
        if (end) result.exceptions.try_emplace(end, CableState{state, has_link});
}

Grade Surveyor::add(Finding finding, bool is_planned) {
    if (is_planned) {
        finding.grade = Grade::planned;
        finding.remedy = "It becomes a fault if it outlasts the planned work.";
    }
    if (acceptances.covers(finding)) {
        finding.grade = Grade::accepted;
        finding.remedy = "`weft unaccept` makes it a fault again.";
    }
    return result.findings.emplace_back(std::move(finding)).grade;
}

Survey survey(std::shared_ptr<const KnownFabric> known, const ManagerStatus& status, const CableVerdicts& verdicts,
              const Acceptances& acceptances) {
    Survey result{.known = std::move(known), .snapshot = status.snapshot};
    Surveyor surveyor(result, status, acceptances);
    survey_losses(surveyor);
    survey_devices(surveyor);
    survey_cables(surveyor, verdicts);
    survey_plan_or_oddities(surveyor);
    survey_planned_work(surveyor);
    return result;
}

}  // namespace weft::health
