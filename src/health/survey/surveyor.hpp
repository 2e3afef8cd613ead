// One survey while it is made. Its steps run in the order below, and each leaves out what an earlier one has explained,
// so that a cause is named once. Ports and nodes are those of the whole topology unless they are called live.
#pragma once

#include <set>

#include "health/survey/survey.hpp"
#include "snapshot/excuses.hpp"

namespace weft::health {

struct Surveyor {
    Surveyor(Survey& made, const ManagerStatus& manager_status, const Acceptances& accepted);

    [[nodiscard]] bool is_here(NodeId node) const;
    // The order that explains it, or null.
    [[nodiscard]] const Excuses::Excuse* excuse_for(PortRef either_end) const;
    // Whether the port has a link, but the manager cannot use what is behind it.
    [[nodiscard]] bool leads_to_silence(PortRef end) const;
    void set_state(PortRef either_end, LinkState state, bool has_link = true);
    // Returns its grade, which an acceptance may have changed.
    Grade add(Finding finding, bool is_planned = false);

    Survey& result;
    const ManagerStatus& status;
    const Acceptances& acceptances;
    const Snapshot& snapshot = *status.snapshot;
    const Topology& live = *snapshot.topology;
    const Topology& whole = result.known->topology;
    const Hosts& hosts = result.known->hosts;
    const Excuses excuses{*status.planned};
    std::set<Guid> faulty_nodes;
    std::set<GuidPort> silent_ports;
};

LinkState state_for(const Excuses::Excuse& excuse);

void survey_losses(Surveyor& surveyor);
void survey_devices(Surveyor& surveyor);
void survey_cables(Surveyor& surveyor, const CableVerdicts& verdicts);
// With a plan, the plan says what is odd.
void survey_plan_or_oddities(Surveyor& surveyor);
void survey_planned_work(Surveyor& surveyor);

}  // namespace weft::health
