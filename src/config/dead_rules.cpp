#include "config/dead_rules.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/qos/policy.hpp"

namespace weft {
namespace {

constexpr std::size_t most_dead_rules = 100;

// The last entry for a port wins, so an exception that stands before a general entry has no effect.
void find_overruled_members(const Config& config, const Partition& partition, Diagnostics& found) {
    absl::flat_hash_map<std::pair<Member::Kind, Guid>, const Member*> later;
    for (auto member = partition.members.rbegin(); member != partition.members.rend(); ++member) {
        const Member* winner = later[{member->kind, member->guid}];
        // Assume that a GUID is an adapter's, as it nearly always is, so that a later ALL_CAS overrules it.
        if (winner == nullptr && member->guid) winner = later[{Member::Kind::adapters, Guid{}}];
        if (winner == nullptr) winner = later[{Member::Kind::all, Guid{}}];
        if (winner == nullptr) later[{member->kind, member->guid}] = &*member;
        const bool always_full = member->kind == Member::Kind::manager && partition.pkey.full() == default_pkey;
        if (winner == nullptr || member->line == 0 || always_full || winner->membership == member->membership) continue;
        found.push_back(
            {"W5143",
             fmt::format("the membership of {} in {} never applies: a later entry, on line {}, gives another.",
                         member->guid ? to_string(member->guid) : "a keyword's ports", partition.title(), winner->line),
             "The last entry for a port wins. Put exceptions after the general rule, or remove this entry.",
             {config.files.partitions, member->line}});
    }
}

void find_dead_partition_entries(const Config& config, Diagnostics& found) {
    for (const Partition& partition : partitions_of(config).partitions()) {
        find_overruled_members(config, partition, found);
        const auto has = [&](Membership kind) {
            return std::ranges::count(partition.members, kind, &Member::membership) > 0;
        };
        const Place place{config.files.partitions, partition.line};
        if (partition.pkey.full() != default_pkey && has(Membership::limited) && !has(Membership::full) &&
            !has(Membership::both))
            found.push_back(
                {"W5144", fmt::format("{} has no full member, so no two ports can talk in it.", partition.title()),
                 "Add =full to the ports that the others must reach. An entry without it is limited.", place});
        if (has(Membership::both) && !config.allow_both_pkeys)
            found.push_back({"W5145",
                             fmt::format("=both means =full in {}, since allow_both_pkeys is off.", partition.title()),
                             "Write =full, or start with -W.", place});
    }
}

// Whether `wider` matches everything that `narrower` does. An empty criterion matches anything.
bool covers(const Ranges& wider, const Ranges& narrower) {
    const auto is_inside = [&](const Ranges::Range& part) {
        return std::ranges::any_of(
            wider.ranges(), [&](auto whole) { return whole.first <= part.first && part.second <= whole.second; });
    };
    return wider.empty() || (!narrower.empty() && std::ranges::all_of(narrower.ranges(), is_inside));
}

bool covers(const QosPolicy& policy, const std::vector<std::size_t>& wider, const std::vector<std::size_t>& narrower) {
    const auto holds_all = [&](std::size_t group) {
        return (policy.groups[group].kinds >> static_cast<unsigned>(Member::Kind::all) & 1) != 0;
    };
    const auto is_inside = [&](std::size_t index) {
        const PortGroup& part = policy.groups[index];
        const bool only_guids = part.kinds == 0 && part.partitions.empty() && part.ports.empty();
        return std::ranges::any_of(wider, [&](std::size_t whole) {
            const Ranges& guids = policy.groups[whole].guids;
            return whole == index || (only_guids && !guids.empty() && covers(guids, part.guids));
        });
    };
    return wider.empty() || std::ranges::any_of(wider, holds_all) ||
           (!narrower.empty() && std::ranges::all_of(narrower, is_inside));
}

void find_dead_qos_rules(const Config& config, Diagnostics& found) {
    const QosPolicy& policy = *config.qos_policy;
    const auto partitions = partitions_of(config).partitions();
    for (const QosRule& rule : policy.rules) {
        const Place place{config.files.qos_policy, rule.line};
        const auto first = std::ranges::find_if(policy.rules, [&](const QosRule& other) {
            return &other == &rule ||
                   (covers(other.service_ids, rule.service_ids) && covers(other.classes, rule.classes) &&
                    covers(other.pkeys, rule.pkeys) && covers(policy, other.sources, rule.sources) &&
                    covers(policy, other.destinations, rule.destinations));
        });
        const auto is_matched = [&](const Partition& partition) { return rule.pkeys.contains(partition.pkey.value()); };
        const auto exists = [&](Pkey key) { return partitions_of(config).find(key) != nullptr; };
        const std::vector<Pkey>& allowed = policy.level_of(&rule).pkeys;
        if (&*first != &rule)
            found.push_back(
                {"W5240",
                 fmt::format(
                     "this rule never applies: the one on line {} is tried first, and matches all that it does.",
                     first->line),
                 "Put the narrower rule first, or remove it. Every qos-match-rule is tried before qos-ulps.", place});
        else if (!rule.pkeys.empty() && std::ranges::none_of(partitions, is_matched))
            found.push_back({"W5241", "this rule never applies: no partition has a P_Key that it names.",
                             "Check the keys against the partitions file.", place});
        else if (!allowed.empty() && std::ranges::none_of(allowed, exists))
            found.push_back(
                {"W5242",
                 "no path is given where this rule applies: its QoS level admits only P_Keys that no partition has.",
                 "Check the QoS level's keys against the partitions file.", place});
    }
}

void find_unused_levels(const Config& config, Diagnostics& found) {
    const QosPolicy& policy = *config.qos_policy;
    absl::flat_hash_set<std::size_t> used{policy.default_level};
    for (const QosRule& rule : policy.rules) used.insert(rule.level);
    for (std::size_t index = 0; const QosLevel& level : policy.levels)
        if (!used.contains(index++) && !equal_ignoring_case(level.name, "default"))
            found.push_back({"W5243",
                             fmt::format("no rule leads to the QoS level '{}'.", abridged(level.name)),
                             "Name it in a qos-match-rule, or remove it.",
                             {.file = config.files.qos_policy}});
}

Diagnostics bounded(Diagnostics found) {
    if (found.size() > most_dead_rules) found.erase(found.begin() + most_dead_rules, found.end());
    return found;
}

}  // namespace

Diagnostics find_dead_rules(const Config& config) {
    Diagnostics found;
    find_dead_partition_entries(config, found);
    if (config.qos_policy) {
        find_dead_qos_rules(config, found);
        find_unused_levels(config, found);
    }
    return bounded(std::move(found));
}

std::vector<RuleReach> reach_of_rules(const Config& config, const Topology& topology) {
    const QosPolicy& policy = *config.qos_policy;
    std::vector<RuleReach> reach(policy.rules.size());
    for (const EndPortId id : topology.end_ports()) {
        const auto identity = PortIdentity::of(topology, id, topology.find_end_port(config.port_guid));
        const Entitlement entitlement = partitions_of(config).entitlement(identity, config.allow_both_pkeys);
        const Node& node = topology.node_of(id);
        const auto renamed = config.node_names.find(node.guid);
        const PathEnd end{identity, renamed != config.node_names.end() ? renamed->second : node.description,
                          topology[id].at.port, entitlement.keys};
        for (std::size_t rule = 0; rule < reach.size(); ++rule) {
            reach[rule].sources += policy.any_holds(policy.rules[rule].sources, end) ? 1 : 0;
            reach[rule].destinations += policy.any_holds(policy.rules[rule].destinations, end) ? 1 : 0;
        }
    }
    return reach;
}

Diagnostics find_dead_rules(const Config& config, const Topology& topology) {
    Diagnostics found;
    // Any rule may be meant for virtual ports, which a topology does not hold.
    if (!config.qos_policy || config.virtual_ports.are_managed()) return found;
    const QosPolicy& policy = *config.qos_policy;
    // Without -g the manager's port is unknown, so a group with SELF never counts as empty.
    const auto is_empty = [&](const std::vector<std::size_t>& groups, std::size_t ports) {
        const PathEnd manager{.identity = {.type = {}, .is_manager = true}};
        return !groups.empty() && ports == 0 && !policy.any_holds(groups, manager);
    };
    for (std::size_t index = 0; const RuleReach& reach : reach_of_rules(config, topology)) {
        const QosRule& rule = policy.rules[index++];
        if (is_empty(rule.sources, reach.sources) || is_empty(rule.destinations, reach.destinations))
            found.push_back(
                {"W5244",
                 "this rule never applies: no port of the fabric is among its sources, or its destinations.",
                 "If those hosts are up, check the port GUIDs and names.",
                 {config.files.qos_policy, rule.line}});
    }
    return bounded(std::move(found));
}

}  // namespace weft
