#include "config/partitions/review.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace weft {
namespace {

// A port's membership of one partition: 1 if it has the limited key, plus 2 if it has the full key.
using MembershipBits = unsigned;

std::string change_of(MembershipBits before, MembershipBits after, std::size_t ports) {
    constexpr std::array<std::string_view, 4> names{"", "limited", "full", "full and limited"};
    const std::string_view ending = ports == 1 ? "s" : "";
    if (before == 0) return fmt::format("gain{} {} membership", ending, names[after]);
    if (after == 0) return fmt::format("lose{} {} membership", ending, names[before]);
    return fmt::format("change{} from {} to {}", ending, names[before], names[after]);
}

}  // namespace

Diagnostics review_policy(const Config& config, const Topology& topology,
                          const std::function<bool(Guid)>& is_virtual_port) {
    constexpr std::size_t most_named = 10;
    Diagnostics found;
    absl::flat_hash_set<Guid> unknown;
    std::vector<std::string> examples;
    for (const Partition& partition : partitions_of(config).partitions()) {
        for (const Member& member : partition.members) {
            if (member.kind != Member::Kind::one_port || topology.find_end_port(member.guid) ||
                (is_virtual_port && is_virtual_port(member.guid)) || !unknown.insert(member.guid).second)
                continue;
            const NodeId node = topology.find_node(member.guid);
            if (node && found.size() < most_named)
                found.push_back({"W5120",
                                 fmt::format("{} is the node GUID of {}, so no port joins {}.", member.guid,
                                             topology.name(node), partition.title()),
                                 "Write the port's GUID, which ibstat shows.",
                                 {config.files.partitions, member.line}});
            else if (examples.size() < most_named)
                examples.push_back(fmt::format("{} (line {})", member.guid, member.line));
        }
    }
    if (const std::size_t others = unknown.size() - found.size(); others > 0)
        found.push_back({"W5121",
                         fmt::format("{} not in the fabric: {}{}.", counted(others, "port is", "ports are"),
                                     fmt::join(examples, ", "), others > examples.size() ? ", ..." : ""),
                         config.virtual_ports.are_managed()
                             ? "A virtual port joins when it appears. If those ports are up, check the GUIDs."
                             : "If those hosts are up, check the GUIDs.",
                         {.file = config.files.partitions}});
    return found;
}

std::vector<MembershipShift> compare_memberships(const Config& before, const Config& after, const Topology& topology,
                                                 EndPortId manager) {
    std::map<std::tuple<Pkey, MembershipBits, MembershipBits>, std::vector<EndPortId>> changed;
    for (const EndPortId id : topology.end_ports()) {
        if (!topology[id].present) continue;
        const PortIdentity port = PortIdentity::of(topology, id, manager);
        const std::array keys{partitions_of(before).entitlement(port, before.allow_both_pkeys).keys,
                              partitions_of(after).entitlement(port, after.allow_both_pkeys).keys};
        if (keys[0] == keys[1]) continue;
        absl::flat_hash_map<Pkey, std::array<MembershipBits, 2>> memberships;
        for (const std::size_t side : {0, 1})
            for (const Pkey key : keys[side]) memberships[key.limited()][side] |= key.is_full() ? 2 : 1;
        for (const auto& [key, bits] : memberships)
            if (bits[0] != bits[1]) changed[{key, bits[0], bits[1]}].push_back(id);
    }
    std::vector<MembershipShift> shifts;
    for (auto& [kind, ports] : changed) {
        const auto [key, old_bits, new_bits] = kind;
        const Partition* partition = partitions_of(new_bits == 0 ? before : after).find(key);
        std::string change = change_of(old_bits, new_bits, ports.size());
        shifts.push_back({partition->title(), std::move(change), std::move(ports)});
    }
    return shifts;
}

std::string describe(const MembershipShift& shift, const Topology& topology, std::size_t most_names) {
    const std::size_t named = std::min(most_names, shift.ports.size());
    std::vector<std::string> names;
    for (const EndPortId port : std::span(shift.ports).first(named)) names.push_back(topology.name(port));
    std::ranges::sort(names, natural_less);
    return fmt::format("{}: {} {}: {}{}", shift.partition, counted(shift.ports.size(), "port"), shift.change,
                       fmt::join(names, ", "),
                       named < shift.ports.size() ? fmt::format(" and {} more", shift.ports.size() - named) : "");
}

}  // namespace weft
