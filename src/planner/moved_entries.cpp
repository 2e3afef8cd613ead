#include "planner/moved_entries.hpp"

#include <algorithm>

#include "routing/jobs/route_editor.hpp"

namespace weft {

MovedEntries find_moved_entries(const Topology& topology, const Lfts& base, const Lfts& refined) {
    // The switches' indices differ from one manager to the next, and the result should not.
    std::map<Lid, SwitchId> switches;
    for (const SwitchId at : base.ids()) switches.emplace(topology[topology[at].management].lid, at);

    Indexed<Lid, std::vector<MovedEntry>> by_lid;
    for (const auto& named : switches) {
        const Lft &before = base[named.second], &after = refined[named.second];
        for_each_difference(before, after, [&](Lid lid) {
            if (!by_lid.has(lid)) by_lid.resize(lid.value() + 1);
            by_lid[lid].push_back({named.first, before[lid], after[lid]});
        });
    }
    MovedEntries entries;
    for (const Lid lid : by_lid.ids())
        if (!by_lid[lid].empty()) entries.emplace_hint(entries.end(), lid, std::move(by_lid[lid]));
    return entries;
}

Lfts with_moves_undone(const Topology& topology, Lfts tables, const MovedEntries& entries) {
    const Lfts found = tables;
    for (const auto& [lid, moves] : entries)
        for (const MovedEntry& entry : moves) {
            const EndPortId owner = topology.owner_of(entry.at);
            const SwitchId at = owner ? topology.node_of(owner).switch_id : SwitchId{};
            if (at && found.has(at) && entry.moved != no_port && found[at][lid] == entry.moved &&
                (entry.base == no_port || topology.node_of(at).ports.has(entry.base)))
                tables[at].amend(lid, entry.base);
        }
    return tables;
}

}  // namespace weft
