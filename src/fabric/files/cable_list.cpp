// Turns a list of cables into a list of nodes, supplying what the tool that printed it leaves out.
#include "fabric/files/cable_list.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "fabric/descriptions.hpp"

namespace weft {
namespace {

// No adapter has more ports.
constexpr std::uint64_t most_adapter_ports = 4;

// A key made of all that plain iblinkinfo prints about a far end: LID and port, and the description if there is no LID.
std::string address_of(const CableEnd& end) {
    return fmt::format("{} {} {}", end.lid, end.port, end.lid.is_unicast() ? "" : folded(end.description));
}

// Plain iblinkinfo prints no GUID for a far end, so find the line that lists the same cable from the other side.
void find_far_guids(std::vector<CableLine>& lines, FileErrors& errors) {
    const auto lacks_guid = [](const CableLine& each) { return each.far && !each.far->node_guid; };
    if (std::ranges::none_of(lines, lacks_guid)) return;
    absl::flat_hash_map<std::string, Guid> by_end;
    absl::flat_hash_map<std::pair<std::string, std::string>, std::vector<Guid>> by_both_ends;
    for (const CableLine& each : lines) {
        by_end.try_emplace(address_of(each.near), each.near.node_guid);
        if (!each.far) continue;
        std::vector<Guid>& nodes = by_both_ends[{address_of(each.near), address_of(*each.far)}];
        if (nodes.empty() || nodes.back() != each.near.node_guid) nodes.push_back(each.near.node_guid);
    }
    for (CableLine& each : lines) {
        if (!lacks_guid(each)) continue;
        const auto back = by_both_ends.find(std::pair{address_of(*each.far), address_of(each.near)});
        if (back == by_both_ends.end()) {
            // No line leads back. Keep what is known, so that a later check can report the cable as one-sided or its
            // far end as missing.
            if (const auto far = by_end.find(address_of(*each.far)); far != by_end.end())
                each.far->node_guid = far->second;
        } else if (back->second.size() == 1) {
            each.far->node_guid = back->second.front();
        } else {
            errors.add("E4015", each.line,
                       fmt::format("this cable may lead to any of {}: they share a description, and have no LIDs of "
                                   "their own.",
                                   counted(back->second.size(), "node")),
                       "Capture the fabric with `iblinkinfo -l` or `ibnetdiscover`, which print GUIDs.");
        }
    }
}

struct NodeFacts {
    std::size_t lines = 0;
    std::uint64_t highest_port = 0;
};
using FactsByNode = absl::flat_hash_map<Guid, NodeFacts>;

FactsByNode facts_of(const std::vector<CableLine>& lines) {
    FactsByNode facts;
    for (const CableLine& each : lines) {
        NodeFacts& known = facts[each.near.node_guid];
        // Do not count a repeated line: an adapter with two lines would be taken for a switch.
        known.lines += each.near.port != known.highest_port;
        known.highest_port = std::max(known.highest_port, each.near.port);
    }
    return facts;
}

// `iblinkinfo -l` gives no types, but only a switch has one GUID for several ports.
void settle_types(std::vector<CableLine>& lines, const FactsByNode& facts) {
    for (CableLine& each : lines)
        if (const NodeFacts& known = facts.at(each.near.node_guid); !each.near.type)
            each.near.type =
                known.lines > 1 || known.highest_port > most_adapter_ports ? NodeType::switch_node : NodeType::adapter;
}

// OpenSM's .lst file lists each cable from both ends, and ibdiagnet's from one. Only .lst files give port counts, which
// is how they are recognised here.
bool lists_each_cable_once(const std::vector<CableLine>& lines) {
    absl::flat_hash_set<std::pair<Guid, std::uint64_t>> near_ends;
    for (const CableLine& each : lines) near_ends.emplace(each.near.node_guid, each.near.port);
    return std::ranges::all_of(lines, [&](const CableLine& each) {
        return each.near.port_count > 0 && !near_ends.contains({each.far->node_guid, each.far->port});
    });
}

void add_reverse(std::vector<CableLine>& lines, std::size_t at) {
    lines.push_back({lines[at].line, *lines[at].far, lines[at].near, lines[at].rate});
}

// With --switches-only, and in old versions of iblinkinfo, adapters appear only as far ends, so add lines for them. A
// far end that several cables lead to must be a switch that the file lacks, and is left to be reported.
void add_unlisted_adapters(std::vector<CableLine>& lines, const FactsByNode& facts) {
    if (std::ranges::any_of(lines, [](const CableLine& each) { return each.near.type != NodeType::switch_node; }))
        return;
    const auto identity = [](const CableEnd& end) { return end.port_guid ? end.port_guid.value() : end.lid.value(); };
    absl::flat_hash_map<std::uint64_t, std::size_t> cables_to;
    for (const CableLine& each : lines)
        if (each.far) ++cables_to[identity(*each.far)];

    std::uint64_t made_up = first_made_up_guid;
    for (std::size_t at = 0, listed = lines.size(); at < listed; ++at) {
        const CableEnd& near = lines[at].near;
        std::optional<CableEnd>& far = lines[at].far;
        if (!far || facts.contains(far->node_guid) || far->type == NodeType::switch_node ||
            far->port > most_adapter_ports || (identity(*far) != 0 && cables_to[identity(*far)] > 1))
            continue;
        if (!far->type) far->type = NodeType::adapter;
        if (!far->node_guid)
            far->node_guid = far->port_guid =
                Guid{may_be_internal_port(near.port, facts.at(near.node_guid).highest_port)
                         ? near.node_guid.value() + internal_guid_reach
                         : made_up++};
        add_reverse(lines, at);
    }
}

ListedNode node_at(const CableLine& cable) {
    const CableEnd& end = cable.near;
    return {.line = cable.line,
            .key = to_string(end.node_guid),
            .node = {.type = *end.type,
                     .guid = end.node_guid,
                     .system_guid = end.system_guid ? end.system_guid : end.node_guid,
                     .description = std::string(end.description),
                     .vendor_id = end.vendor_id,
                     .device_id = end.device_id},
            .port_count = end.port_count,
            .management_guid = end.port_guid,
            .management_lid = {end.lid}};
}

}  // namespace

std::vector<ListedNode> nodes_of_cables(std::vector<CableLine> lines, FileErrors& errors) {
    find_far_guids(lines, errors);
    const FactsByNode facts = facts_of(lines);
    settle_types(lines, facts);
    if (lists_each_cable_once(lines))
        for (std::size_t at = 0, listed = lines.size(); at < listed; ++at) add_reverse(lines, at);
    else
        add_unlisted_adapters(lines, facts);

    std::vector<ListedNode> nodes;
    absl::flat_hash_map<Guid, std::size_t> places;
    for (const CableLine& each : lines) {
        const auto [place, is_new] = places.try_emplace(each.near.node_guid, nodes.size());
        if (is_new) nodes.push_back(node_at(each));
        ListedNode& listed = nodes[place->second];
        if (each.near.port_count == 0) listed.port_count = std::max(listed.port_count, each.near.port);
        if (!each.far) continue;
        const CableEnd& far = *each.far;
        listed.add({each.line,
                    each.near.port,
                    each.near.port_guid,
                    {each.near.lid},
                    far.node_guid ? to_string(far.node_guid) : fmt::format("{}, LID {}", far.description, far.lid),
                    far.port,
                    each.rate});
    }
    return nodes;
}

}  // namespace weft
