#include "routing/engines/stored_tables.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "routing/completion.hpp"
#include "routing/engines/option_checks.hpp"
#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

// Maps each LID of a dump to the LID that the same port has now, or to none if that port is gone. A LID for which the
// dump names no port maps to itself.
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

// Gives each LID that has no entry the least used of the ports that are nearest to its switch.
void fill_from_hops(const SwitchGraph& graph, const StoredHops& stored, Routes& routes) {
    const Topology& topology = graph.topology();
    const Indexed<Lid, Lid> present = present_lids(topology, stored.holders);
    for_each_placed(topology, stored, routes.warnings, [&](SwitchId at, const NearestPorts& nearest) {
        Lft& table = routes.tables[at];
        std::array<unsigned, 256> loads{};
        for (const PortNum port : table.edit_entries()) ++loads[port.value()];
        for (const NearestPorts::Row& row : nearest.rows) {
            const SwitchId target =
                present[row.lid] == Lid{} ? at : topology[topology.owner_of(present[row.lid])].attachment.id;
            std::vector<PortNum> choices;
            for (const PortNum port : std::span(nearest.ports).subspan(row.first, row.count))
                if (graph.channel_at(at, port)) choices.push_back(port);
            if (target == at || choices.empty()) continue;
            for (const Destination& destination : graph.destinations(target))
                for (const Lid lid : destination.lids()) {
                    if (table[lid] != no_port) continue;
                    const PortNum best =
                        std::ranges::min(choices, {}, [&](PortNum port) { return loads[port.value()]; });
                    table.set(lid, best);
                    loads[best.value()] += destination.is_host ? 1 : 0;
                }
        }
    });
}

}  // namespace

Lfts place_tables(const Topology& topology, const StoredTables& stored, Diagnostics& warnings) {
    const Indexed<Lid, Lid> present = present_lids(topology, stored.holders);
    Lfts tables(topology.switches().size());
    Indexed<Lid, bool> skipped(present.size());
    for_each_placed(topology, stored, warnings, [&](SwitchId at, const Lft& table) {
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

Result<Routes, Refusal> route_from_file(const Topology& topology, const RoutingOptions& options) {
    if (!options.stored_tables && !options.stored_hops)
        return Refusal{"it has neither an lfts_file nor a lid_matrix_dump_file"};
    const SwitchGraph graph(topology);
    Routes routes{.tables = Lfts(graph.switch_slots())};
    if (options.stored_tables) routes.tables = place_tables(topology, *options.stored_tables, routes.warnings);
    if (options.stored_hops) fill_from_hops(graph, *options.stored_hops, routes);
    if (std::ranges::none_of(routes.tables, &Lft::block_count))
        return Refusal{"its files name no switch of this fabric"};
    routes.method = "from " + (options.stored_tables ? options.stored_tables->file : options.stored_hops->file);

    const Lfts given = routes.tables;
    // If the routes hold a credit loop they are returned all the same, so that the verifier can show it.
    if (!complete_routes(graph, routes, {}, options.stop)) routes.backbones = {central_tree(graph)};

    std::size_t overruled = 0;
    for (const SwitchId at : graph.switches())
        for (const Lid lid : NumberRange<Lid>(0, given[at].block_count() * Lft::block_size))
            overruled += given[at][lid] != no_port && given[at][lid] != routes.tables[at][lid] ? 1 : 0;
    if (overruled > 0)
        routes.warnings.push_back({"W4312",
                                   fmt::format("The engine file changed {} whose routes did not arrive on this fabric.",
                                               counted(overruled, "entry", "entries")),
                                   "`weft verify` shows what is wrong with the file's routes."});
    return routes;
}

}  // namespace weft
