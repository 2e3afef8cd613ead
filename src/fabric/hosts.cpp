#include "fabric/hosts.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/host_list.hpp"

namespace weft {
namespace {

bool has_digit(std::string_view word) { return std::ranges::any_of(word, absl::ascii_isdigit); }

// "gpu01" of "gpu01.example.org". An IP address stays whole.
std::string_view without_domain(std::string_view name) {
    const std::string_view label = name.substr(0, name.find('.'));
    return std::ranges::all_of(label, absl::ascii_isdigit) ? name : label;
}

bool is_rail(const Topology& topology, EndPortId id) { return id && (topology[id].present || topology[id].attachment); }

// An adapter stays in the topology when another has taken its cable and its description.
void drop_replaced_adapters(const Topology& topology, std::vector<NodeId>& adapters) {
    const auto has_rail = [&](NodeId id) {
        return std::ranges::any_of(topology[id].ports,
                                   [&](const Port& port) { return is_rail(topology, port.end_port); });
    };
    if (std::ranges::all_of(adapters, has_rail)) return;
    absl::flat_hash_set<std::string> in_use;
    for (const NodeId id : adapters)
        if (has_rail(id)) in_use.insert(folded(topology[id].description));
    std::erase_if(adapters,
                  [&](NodeId id) { return !has_rail(id) && in_use.contains(folded(topology[id].description)); });
}

struct NamedAdapter {
    NodeId node;
    std::string_view host;
};

// The host names that stand in several domains, and so need theirs. In lower case.
absl::flat_hash_set<std::string> names_in_several_domains(const std::vector<NamedAdapter>& adapters) {
    absl::flat_hash_map<std::string, std::string_view> first_seen;
    absl::flat_hash_set<std::string> several;
    for (const NamedAdapter& adapter : adapters) {
        if (without_domain(adapter.host) == adapter.host) continue;
        const auto first = first_seen.try_emplace(lower_case(without_domain(adapter.host)), adapter.host).first;
        if (!equal_ignoring_case(first->second, adapter.host)) several.insert(first->first);
    }
    return several;
}

// Gives each adapter without a host name that of the others on its card, which share its SystemImageGUID.
void name_by_system_guid(const Topology& topology, std::vector<NamedAdapter>& adapters) {
    absl::flat_hash_map<Guid, std::string_view> hosts;  // empty where they disagree
    for (const auto& [node, host] : adapters)
        if (const Guid system = topology[node].system_guid; system && !host.empty())
            if (const auto known = hosts.try_emplace(system, host).first; known->second != host) known->second = {};
    for (auto& [node, host] : adapters)
        if (const auto known = hosts.find(topology[node].system_guid); host.empty() && known != hosts.end())
            host = known->second;
}

}  // namespace

std::string_view host_name_in(std::string_view description) {
    const std::vector<std::string_view> parts = words(description);
    if (parts.empty() || !suits_slurm(parts[0]) || is_anonymous(description)) return {};
    // "Storage array left" and "Storage array right" are not two rails of a host "Storage".
    const bool is_prose =
        parts.size() > 2 && !has_digit(parts[0]) && !has_digit(parts[1]) && !equal_ignoring_case(parts[1], "hca");
    return is_prose ? std::string_view{} : parts[0];
}

std::string_view host_name_of(const Node& node) {
    return node.type == NodeType::adapter && !node.is_aggregation_node() ? host_name_in(node.description) : "";
}

Hosts::Hosts(const Topology& topology) {
    std::vector<NamedAdapter> adapters;
    for (const NodeId id : topology.nodes())
        if (const Node& node = topology[id];
            !node.is_switch() && !node.is_aggregation_node() && topology.find_node(node.guid) == id)
            adapters.push_back({id, host_name_of(node)});
    name_by_system_guid(topology, adapters);

    const auto need_domain = names_in_several_domains(adapters);
    const auto key_of = [&](std::string_view name) {
        std::string key = lower_case(without_domain(name));
        return need_domain.contains(key) ? lower_case(name) : key;
    };
    for (const auto& [node, name] : adapters) {
        if (name.empty()) {
            hosts_.push_back({topology.name(node), false, {node}});
            continue;
        }
        const auto [known, is_new] = by_name_.try_emplace(key_of(name), hosts_.size());
        if (is_new) hosts_.push_back({std::string(name), true});
        Host& host = hosts_[known->second];
        // Whichever rail was discovered first, the host has the same name.
        if (name < host.name) host.name = name;
        host.adapters.push_back(node);
    }

    std::ranges::sort(hosts_, natural_less, &Host::name);
    for (std::size_t at = 0; at < hosts_.size(); ++at) {
        Host& host = hosts_[at];
        if (host.is_named) by_name_[key_of(host.name)] = at;
        drop_replaced_adapters(topology, host.adapters);
        std::ranges::sort(host.adapters, [&](NodeId a, NodeId b) {
            const Node &one = topology[a], &other = topology[b];
            return one.description == other.description ? one.guid < other.guid
                                                        : natural_less(one.description, other.description);
        });
        for (const NodeId node : host.adapters) {
            by_node_[node] = at;
            for (const Port& port : topology[node].ports)
                if (is_rail(topology, port.end_port)) host.rails.push_back(port.end_port);
        }
    }
}

const Host* Hosts::of(NodeId node) const {
    const auto found = by_node_.find(node);
    return found == by_node_.end() ? nullptr : &hosts_[found->second];
}

const Host* Hosts::named(std::string_view name) const {
    name = trimmed(name);
    if (!suits_slurm(name)) return nullptr;
    if (const auto found = by_name_.find(lower_case(name)); found != by_name_.end()) return &hosts_[found->second];
    const auto found = by_name_.find(lower_case(without_domain(name)));
    if (found == by_name_.end()) return nullptr;
    const Host& host = hosts_[found->second];
    return without_domain(host.name) == host.name || equal_ignoring_case(host.name, name) ? &host : nullptr;
}

}  // namespace weft
