#include "routing/stored_tables.hpp"

#include <absl/container/flat_hash_map.h>

#include "base/text.hpp"
#include "routing/option_checks.hpp"

namespace weft {
namespace {

// For each LID of a dump, what it is now; none if its port is no destination any more. A LID whose holder the dump does
// not name stays itself.
Indexed<Lid, Lid> present_lids(const Topology& topology, const Indexed<Lid, Guid>& holders) {
    Indexed<Lid, Lid> present(holders.size());
    absl::flat_hash_map<EndPortId, unsigned> named;
    for (const Lid lid : holders.ids()) {
        const EndPortId port = holders[lid] ? topology.find_end_port(holders[lid]) : EndPortId{};
        if (port && topology.is_destination(port) && named[port] < topology[port].lids().size())
            present[lid] = topology[port].lid + named[port]++;
    }
    for (const Lid lid : holders.ids())
        if (const EndPortId port = topology.owner_of(lid); !holders[lid] && port && topology.is_destination(port))
            if (const auto found = named.find(port); found == named.end() || lid >= topology[port].lid + found->second)
                present[lid] = lid;
    return present;
}

// Calls `place(switch, contents)` for each section whose switch is present.
template <class Contents>
void for_each_placed(const Topology& topology, const Stored<Contents>& stored, Diagnostics& warnings, auto place) {
    std::vector<const typename Stored<Contents>::Section*> unknown;
    for (const auto& section : stored.switches) {
        const NodeId node = find_listed_node(topology, section.guid);
        const SwitchId at = node ? topology[node].switch_id : SwitchId{};
        if (at && topology[at].present)
            place(at, section.contents);
        else
            unknown.push_back(&section);
    }
    if (!unknown.empty())
        warnings.push_back({"W4310",
                            fmt::format("the fabric has no switch {}; {} skipped.", unknown[0]->guid,
                                        counted(unknown.size(), "such table is", "such tables are")),
                            "Check that the dump is of this fabric.",
                            {stored.file, unknown[0]->line}});
}

}  // namespace

ForwardingTables place_tables(const Topology& topology, const StoredTables& stored, Diagnostics& warnings) {
    const Indexed<Lid, Lid> present = present_lids(topology, stored.holders);
    ForwardingTables tables(topology.switches().size());
    Indexed<Lid, bool> skipped(present.size());
    for_each_placed(topology, stored, warnings, [&](SwitchId at, const ForwardingTable& table) {
        tables[at].reserve(topology.highest_lid());
        const std::span<PortNum> entries = tables[at].edit_entries();
        for (const Lid lid : present.ids()) {
            if (table[lid] == no_port) continue;
            if (present[lid] == Lid{})
                skipped[lid] = true;
            else
                entries[present[lid].value()] = table[lid];
        }
    });
    if (const auto count = std::count(skipped.begin(), skipped.end(), true); count > 0)
        warnings.push_back(
            {"W4311",
             fmt::format("routes to {} that the fabric lacks are skipped; the first is LID {}.", counted(count, "port"),
                         std::find(skipped.begin(), skipped.end(), true) - skipped.begin()),
             "That is harmless if those hosts are switched off.",
             {stored.file}});
    return tables;
}

}  // namespace weft
