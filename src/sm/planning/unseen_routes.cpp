#include "sm/planning/unseen_routes.hpp"

#include <algorithm>
#include <set>

#include "sm/state/loose_ends.hpp"

namespace weft::sm {
namespace {

constexpr unsigned longest_route = 64;

// Each switch's port for one LID.
using Entries = Indexed<SwitchId, PortNum>;

SwitchPort next_hop(const Topology& topology, SwitchPort out) {
    const bool is_usable = topology.node_of(out.id).ports.has(out.port) && !topology[out].held_out;
    return is_usable ? topology.far_switch(out) : SwitchPort{};
}

bool reaches(const Topology& topology, const Entries& entries, SwitchId from, std::span<const SwitchPort> exits,
             unsigned most_hops) {
    for (unsigned hops = 0; from && hops <= most_hops; ++hops) {
        const SwitchPort out{from, entries[from]};
        if (std::ranges::binary_search(exits, out)) return true;
        from = next_hop(topology, out).id;
    }
    return false;
}

// The exit whose switch has the most cables in use, and so is not drained. LIDs take turns among equals.
SwitchId best_exit(const Topology& topology, std::span<const SwitchPort> exits, Lid lid) {
    std::vector<SwitchPort> rotated(exits.begin(), exits.end());
    std::ranges::rotate(rotated, rotated.begin() + (lid.value() % rotated.size()));
    return std::ranges::max(rotated, {}, [&](SwitchPort at) { return cables_in_use(topology, at.id); }).id;
}

unsigned hops_kept(UnseenRoutes::Keep keep) {
    return keep == UnseenRoutes::Keep::working ? longest_route : keep == UnseenRoutes::Keep::last_hops ? 1 : 0;
}

}  // namespace

std::size_t cables_in_use(const Topology& topology, SwitchId id) {
    return std::ranges::count_if(topology.node_of(id).ports, [&](const Port& port) {
        return port.peer && !port.held_out && !topology[port.peer.node].is_aggregation_node();
    });
}

UnseenRoutes::UnseenRoutes(const FabricState& fabric) {
    for (const LooseEnd& end : silent_ends(fabric)) {
        if (!fabric.topology[end.at].delivers_to) borders_.insert(end.at.id);
        for (const Lid lid : end.unowned)
            if (!fabric.topology.owner_of(lid)) exits_[lid].push_back(end.at);
    }
}

Lfts UnseenRoutes::removed_from(Lfts tables) const {
    for (Lft& table : tables)
        for (const auto& [lid, exits] : exits_) table.amend(lid, no_port);
    return tables;
}

Routes UnseenRoutes::laid_over(const Topology& topology, const Routes& planned, const Lfts& installed,
                               std::span<const SwitchId> frozen, Keep keep) const {
    Routes routes = planned;
    routes.turns = nullptr;
    for (const auto& [lid, exits] : exits_) {
        Entries found(topology.switches().size());
        for (const SwitchId at : found.ids()) found[at] = installed[at][lid];

        const Lid model = topology[topology[best_exit(topology, exits, lid)].management].lid;
        Entries wanted = found;
        for (const SwitchId at : found.ids()) {
            if (std::ranges::count(frozen, at) > 0 || reaches(topology, found, at, exits, hops_kept(keep))) continue;
            const bool may_follow = lid.value() < topology[at].lft_capacity && !borders_.contains(at);
            wanted[at] = may_follow && keep != Keep::last_hops ? planned.tables[at][model] : no_port;
        }
        // A frozen switch may send it back, or nowhere.
        for (const SwitchId at : found.ids())
            if (reaches(topology, wanted, at, exits, longest_route)) routes.tables[at].amend(lid, wanted[at]);
    }
    // An LFT counts as written only while it shares its memory with the wanted one, so keep that sharing.
    for (const SwitchId at : routes.tables.ids())
        if (routes.tables[at] == installed[at] && !routes.tables[at].shares_with(planned.tables[at]))
            routes.tables[at] = installed[at];
    return routes;
}

std::vector<Turn> UnseenRoutes::turns_in(const Topology& topology, const Routes& routes) const {
    std::set<std::pair<SwitchPort, PortNum>> taken;
    for (const auto& [lid, exits] : exits_)
        for (const SwitchId from : topology.switches()) {
            const SwitchPort in = next_hop(topology, {from, routes.tables[from][lid]});
            if (const PortNum out = in ? routes.tables[in.id][lid] : no_port; in && next_hop(topology, {in.id, out}))
                taken.emplace(in, out);
        }

    std::set<Sl> sls{Sl{routes.vls->first}};
    for (const auto& row : routes.vls->sls) sls.insert(row.begin(), row.end());
    std::vector<Turn> turns;
    for (const auto& [in, out] : taken)
        for (const Sl sl : sls) turns.push_back({in.id, in.port, out, sl});
    return turns;
}

}  // namespace weft::sm
