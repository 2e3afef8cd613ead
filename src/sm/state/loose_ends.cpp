#include "sm/state/loose_ends.hpp"

#include <algorithm>
#include <map>

namespace weft::sm {
namespace {

// The LIDs that the switch has an entry for, and does not drop as above its LinearFDBTop.
NumberRange<Lid> forwarded_lids(const FabricState& fabric, SwitchId id) {
    const std::size_t entries = fabric.lfts[id].block_count() * Lft::block_size;
    return {1, std::clamp<std::size_t>(entries, 1, fabric.switch_info(id).lft_top.value() + 1)};
}

// Adds the switch's ports that have no known peer, and for which `wanted` holds.
void add_loose_ends(const FabricState& fabric, SwitchId id, const auto& wanted, std::vector<LooseEnd>& ends) {
    const Topology& topology = fabric.topology;
    if (!topology[id].present) return;
    std::map<PortNum, LooseEnd> found;
    for (const PortNum port : topology.node_of(id).external_ports())
        if (const SwitchPort at{id, port}; !topology[at].peer && wanted(at))
            found[port] = {at, is_silent_end(fabric, at)};
    if (found.empty()) return;
    for (const Lid lid : forwarded_lids(fabric, id)) {
        const auto entry = found.find(fabric.lfts[id][lid]);
        if (entry == found.end()) continue;
        LooseEnd& end = entry->second;
        const EndPortId owner = topology.owner_of(lid);
        if (!owner || owner == topology[end.at].delivers_to) {
            if (!owner || is_stand_in(topology, owner)) end.unowned.push_back(lid);
            continue;
        }
        end.foreign.push_back(lid);
        end.passes_on |= topology.is_host(owner);
    }
    for (auto& [port, end] : found) ends.push_back(std::move(end));
}

// The loose ends to which some LID is routed that no known port has.
std::vector<LooseEnd> ends_of_unowned_lids(const FabricState& fabric) {
    const Topology& topology = fabric.topology;
    Lid top;
    for (const SwitchId id : topology.switches()) top = std::max(top, Lid{forwarded_lids(fabric, id).size()});
    std::vector<Lid> unowned;
    for (const Lid lid : NumberRange<Lid>(1, top.value() + 1))
        if (!topology.owner_of(lid)) unowned.push_back(lid);

    std::vector<LooseEnd> ends;
    for (const SwitchId id : topology.switches()) {
        IdSet<PortNum> used;
        for (const Lid lid : unowned) used.insert(fabric.lfts[id][lid]);
        add_loose_ends(fabric, id, [&](SwitchPort at) { return used.contains(at.port); }, ends);
    }
    return ends;
}

// The unknown LIDs that the same switches send into silent ends.
struct SenderGroup {
    std::vector<Lid> lids;
    bool passes_on = false;  // one of those ends leads to a switch that forwards for known hosts
};
using Senders = std::vector<SwitchId>;

std::map<Senders, SenderGroup> group_by_senders(const FabricState& fabric, const std::vector<LooseEnd>& ends) {
    std::map<Lid, std::vector<const LooseEnd*>> exits;
    for (const LooseEnd& end : ends)
        for (const Lid lid : end.unowned)
            if (!fabric.topology.owner_of(lid)) exits[lid].push_back(&end);
    std::map<Senders, SenderGroup> groups;
    for (const auto& [lid, its_ends] : exits) {
        Senders senders;
        for (const LooseEnd* end : its_ends) senders.push_back(end->at.id);
        SenderGroup& group = groups[senders];
        group.lids.push_back(lid);
        group.passes_on |= std::ranges::any_of(its_ends, &LooseEnd::passes_on);
    }
    return groups;
}

// Two silent switches that are cabled to each other can pass traffic through, on a path that we cannot see. So a group
// of LIDs is kept only if it looks like one switch's: every neighbour of a silent switch sends it in, and it has no
// more LIDs than some known switch has. The leaves of a tree are exempt, since they are never cabled to each other;
// they show by having only neighbours without hosts.
std::set<Lid> lids_behind_a_row(const Topology& topology, const std::vector<LooseEnd>& ends,
                                const std::map<Senders, SenderGroup>& groups) {
    if (groups.empty()) return {};
    std::set<SwitchId> neighbours;
    for (const LooseEnd& end : ends)
        if (!topology[end.at].delivers_to) neighbours.insert(end.at.id);
    bool are_leaves = std::ranges::none_of(ends, &LooseEnd::passes_on);
    Indexed<SwitchId, std::size_t> lids_at(topology.switches().size());
    for (const EndPortId id : topology.end_ports()) {
        if (!topology.is_destination(id)) continue;
        lids_at[topology[id].attachment.id] += topology[id].lids().size();
        are_leaves &= !topology.is_host(id) || !neighbours.contains(topology[id].attachment.id);
    }
    if (are_leaves) return {};

    std::set<Lid> lids;
    for (const auto& [senders, group] : groups)
        if (!std::ranges::includes(senders, neighbours) || group.lids.size() > std::ranges::max(lids_at))
            lids.insert(group.lids.begin(), group.lids.end());
    return lids;
}

}  // namespace

bool LooseEnd::leads_to_one_port(std::uint8_t lmc) const {
    const unsigned count = 1U << lmc;
    return foreign.empty() && unowned.size() == count && unowned.front().value() % count == 0 &&
           unowned.back() == unowned.front() + (count - 1);
}

bool is_silent_end(const FabricState& fabric, SwitchPort at) {
    return at && fabric.topology[at.id].present && !fabric.topology[at].peer &&
           fabric[fabric.topology.port_of(at)].info.state == wire::PortState::active;
}

std::vector<LooseEnd> silent_ends(const FabricState& fabric) {
    std::vector<LooseEnd> ends;
    for (const SwitchId id : fabric.topology.switches())
        add_loose_ends(fabric, id, [&](SwitchPort at) { return is_silent_end(fabric, at); }, ends);
    return ends;
}

// All the neighbours of a silent switch send its own LIDs straight into it. So if two groups of LIDs have some senders
// in common, the LIDs of one may pass through the switch of the other. Where that switch forwards for no known host,
// only the group with fewer senders can be the one that passes through.
std::set<Lid> lids_that_may_pass_through(const FabricState& fabric, const std::vector<LooseEnd>& ends) {
    const std::map<Senders, SenderGroup> groups = group_by_senders(fabric, ends);
    std::set<Lid> lids = lids_behind_a_row(fabric.topology, ends, groups);
    for (const auto& [senders, group] : groups)
        for (const auto& [others, unused] : groups) {
            if (others == senders || std::ranges::find_first_of(senders, others) == senders.end()) continue;
            if (!group.passes_on && std::ranges::includes(senders, others)) continue;
            lids.insert(group.lids.begin(), group.lids.end());
            break;
        }
    return lids;
}

std::vector<LooseEnd> ends_of_absent_hosts(const FabricState& fabric, std::uint8_t lmc, bool also_away) {
    std::vector<LooseEnd> ends = ends_of_unowned_lids(fabric);
    // A LID that may end at several places is behind a switch.
    std::map<Lid, unsigned> places;
    for (const LooseEnd& end : ends)
        if (end.leads_to_one_port(lmc) || (end.is_silent && !end.passes_on))
            for (const Lid lid : end.unowned) ++places[lid];

    std::erase_if(ends, [&](const LooseEnd& end) {
        return !end.leads_to_one_port(lmc) || fabric.topology[end.at].delivers_to || !(end.is_silent || also_away) ||
               places[end.unowned.front()] != 1;
    });
    return ends;
}

}  // namespace weft::sm
