#include "api/endpoints/member_names.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/message.hpp"
#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/host_list.hpp"
#include "fabric/hosts.hpp"
#include "fabric/lookup.hpp"

namespace weft::api {
namespace {

// More nodes than this that begin with one word are a rack or a model, and no host.
constexpr std::size_t most_adapters_of_a_host = 64;

bool has_whole_guid_form(std::string_view text) {
    if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
    const auto digits = std::ranges::count_if(text, [](char one) { return absl::ascii_isxdigit(one); });
    return digits == 16 && digits + std::ranges::count(text, ':') == std::ssize(text);
}

bool is_meant_as_guid(std::string_view text) {
    return text.starts_with("0x") || text.starts_with("0X") || has_whole_guid_form(text);
}

Guid checked_guid(std::string_view text, Guid guid) {
    if (guid && guid.value() != UINT64_MAX) return guid;
    throw Refused{400,
                  {"E8444", fmt::format("\"{}\" is not a port GUID.", abridged(text)),
                   "Give 16 hexadecimal digits, as in 0x0002c90300001234."}};
}

std::string first_word_of(std::string_view text) {
    text = trimmed(text);
    return lower_case(text.substr(0, text.find(' ')));
}

class MemberFinder {
public:
    MemberFinder(const Topology& topology, std::span<const std::string> names, Namesakes namesakes)
        : topology_(topology), namesakes_(namesakes) {
        absl::flat_hash_set<std::string> first_words;
        for (const std::string& name : names)
            if (!is_meant_as_guid(trimmed(name)))
                first_words.insert({first_word_of(name), first_word_of(split_off_port(trimmed(name)).name)});
        if (first_words.empty()) return;
        for (const NodeId id : topology.nodes()) {
            const std::string word = first_word_of(topology[id].description);
            if (!first_words.contains(word) || topology.find_node(topology[id].guid) != id) continue;
            const std::string description = folded(topology[id].description);
            nodes_[description].push_back(id);
            if (word != description && !host_name_of(topology[id]).empty()) nodes_[word].push_back(id);
        }
    }

    [[nodiscard]] std::vector<Guid> ports_of(std::string_view name) const {
        // With 0x, leading zeros may be left out, as in the partitions file.
        if (is_meant_as_guid(name))
            return {has_whole_guid_form(name) ? whole_guid(name)
                                              : checked_guid(name, Guid{parse_number(name).value_or(0)})};
        const NameAndPort meant = nodes_.contains(folded(name)) ? NameAndPort{name} : split_off_port(name);
        std::vector<Guid> ports;
        for (const NodeId node : nodes_of(meant.name))
            for (const PortNum number : topology_[node].ports.ids())
                if (const EndPortId id = topology_[node].ports[number].end_port;
                    id && topology_[id].guid && meant.port.value_or(number.value()) == number.value())
                    ports.push_back(topology_[id].guid);
        if (!ports.empty()) return ports;
        throw Refused{
            404,
            {"E8446", fmt::format("no host or port is named \"{}\".", abridged(name)),
             "Give a whole host name, as `weft nodes` shows it. A port that has not been seen needs its GUID."}};
    }

private:
    [[nodiscard]] bool is_cabled(NodeId id) const {
        return std::ranges::any_of(topology_[id].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
    }

    [[nodiscard]] std::vector<NodeId> nodes_of(std::string_view name) const {
        // "ConnectX-6 (0x0002c90300001234)", as Weft prints a node whose description is not enough.
        if (const NodeId node = topology_.find_node(parse_guid(split_off_remark(name).remark))) return {node};
        const auto found = nodes_.find(folded(name));
        if (found == nodes_.end()) return {};
        const std::vector<NodeId>& all = found->second;
        const auto is_nameless = [this](NodeId id) { return is_anonymous(topology_[id].description); };
        if (all.size() > most_adapters_of_a_host || std::ranges::any_of(all, is_nameless)) throw unclear(name, all);
        if (namesakes_ == Namesakes::count) return all;

        // An adapter that was replaced stays known, without a cable, under the description of its successor.
        std::vector<NodeId> nodes;
        absl::flat_hash_map<std::string, bool> is_cabled_by_description;
        for (const bool cabled : {true, false})
            for (const NodeId id : all) {
                if (is_cabled(id) != cabled) continue;
                const auto [first, is_new] =
                    is_cabled_by_description.emplace(folded(topology_[id].description), cabled);
                if (is_new) nodes.push_back(id);
                if (!is_new && first->second == cabled) throw unclear(name, all);
            }
        return nodes;
    }

    [[nodiscard]] Refused unclear(std::string_view name, const std::vector<NodeId>& nodes) const {
        return {404,
                {"E8447", fmt::format("this is no one host's name: {}.", list_choices(topology_, name, nodes)),
                 "Give the port GUIDs."}};
    }

    const Topology& topology_;
    Namesakes namesakes_;
    absl::flat_hash_map<std::string, std::vector<NodeId>> nodes_;  // by description, and by its first word
};

}  // namespace

Guid whole_guid(std::string_view text) {
    return checked_guid(text, has_whole_guid_form(text) ? parse_guid(text) : Guid{});
}

std::vector<std::vector<Guid>> ports_named(const Topology& topology, std::span<const std::string> names,
                                           Namesakes namesakes) {
    std::vector<std::string> singles;
    std::vector<std::size_t> origins;  // for each of those, the name that lists it
    for (std::size_t at = 0; at < names.size(); ++at) {
        const bool is_list = names[at].find_first_of("[,") != std::string::npos;
        const auto listed = is_list ? expand_host_list(names[at], ",") : std::vector{names[at]};
        if (!listed) throw Refused{400, listed.error()};
        // A list of nothing is a slip, and must not empty a tenant.
        if (listed->empty()) singles.push_back(names[at]);
        singles.insert(singles.end(), listed->begin(), listed->end());
        origins.resize(singles.size(), at);
        if (singles.size() > most_listed_hosts)
            throw Refused{400,
                          {"E8439", fmt::format("a request may name {}.", counted(most_listed_hosts, "member")),
                           "Send it in several."}};
    }
    const MemberFinder finder(topology, singles, namesakes);
    std::vector<std::vector<Guid>> ports(names.size());
    for (std::size_t at = 0; at < singles.size(); ++at)
        std::ranges::copy(finder.ports_of(trimmed(singles[at])), std::back_inserter(ports[origins[at]]));
    return ports;
}

}  // namespace weft::api
