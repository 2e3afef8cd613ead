// The hosts that have fewer rails, or a slower one, than the others of their name.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "health/odd/odd_ones.hpp"
#include "health/wording.hpp"

namespace weft::health {
namespace {

// So many in a row with the same measure may be hardware of another kind.
constexpr std::size_t shortest_row = 3;

// "a#-gpu#" of "a07-gpu12".
std::string pattern_of(std::string_view name) {
    std::string pattern;
    for (const char letter : name)
        if (!absl::ascii_isdigit(letter))
            pattern += absl::ascii_tolower(letter);
        else if (!pattern.ends_with('#'))
            pattern += '#';
    return pattern;
}

struct Measured {
    const Host* host;
    PortRef rail;
    std::uint32_t measure;
};

struct Shortfall {
    Measured odd, usual;
    bool is_in_a_row;
};

// Those that are below a measure which at least three, and two thirds of all, have.
std::vector<Shortfall> shortfalls_in(const std::vector<Measured>& like) {
    std::map<std::uint32_t, std::size_t> counts;
    for (const Measured& each : like) ++counts[each.measure];
    const auto [measure, count] = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    std::vector<Shortfall> found;
    if (count < 3 || 3 * count < 2 * like.size()) return found;
    const Measured usual = *std::ranges::find(like, measure, &Measured::measure);
    for (std::size_t first = 0, end = 0; first < like.size(); first = end) {
        while (end < like.size() && like[end].measure == like[first].measure) ++end;
        for (std::size_t at = first; at < end && like[at].measure < measure; ++at)
            found.push_back({like[at], usual, end - first >= shortest_row});
    }
    return found;
}

// What tells a rail from the others of its host: "mlx5_2" of "gpu01 mlx5_2", and the port.
std::string rail_name(const Topology& topology, PortRef rail) {
    const std::string_view description = trimmed(topology[rail.node].description);
    const std::string_view device = trimmed(description.substr(host_name_in(description).size()));
    return fmt::format("{}{}port {}", device, device.empty() ? "" : " ", rail.port.value());
}

std::vector<std::string> rails_lacked(const Topology& topology, const Host& host, const Host& usual) {
    std::vector<std::string> names;
    names.reserve(usual.rails.size());
    for (const EndPortId rail : usual.rails) names.push_back(rail_name(topology, topology[rail].at));
    for (const EndPortId rail : host.rails) std::erase(names, rail_name(topology, topology[rail].at));
    // Otherwise the two name their adapters differently.
    if (names.size() != usual.rails.size() - host.rails.size()) names.clear();
    return names;
}

}  // namespace

Findings hosts_that_lack_rails(const Topology& topology, const Hosts& hosts, bool is_switch_missing) {
    std::map<std::pair<std::string, std::uint16_t>, std::vector<Measured>> groups;
    for (const Host& host : hosts.all())
        if (host.is_named && !host.rails.empty())
            groups[{pattern_of(host.name), topology[host.adapters.front()].device_id}].push_back(
                {&host, {}, static_cast<std::uint32_t>(host.rails.size())});

    Findings found;
    for (const auto& group : groups)
        for (const auto& [odd, usual, is_in_a_row] : shortfalls_in(group.second)) {
            if (is_in_a_row && 2 * odd.measure <= usual.measure && !is_switch_missing) continue;
            const std::vector<std::string> lacked = rails_lacked(topology, *odd.host, *usual.host);
            Finding& finding = found.emplace_back(make_finding(
                kinds::rails_missing, odd.host->name,
                fmt::format("{} has {}, and hosts like it have {}{}.", odd.host->name, counted(odd.measure, "rail"),
                            usual.measure, lacked.empty() ? "" : ": it lacks " + some_of(lacked))));
            finding.hosts = {odd.host->name};
            finding.extent = counted(odd.measure, "rail");
            finding.usual_rails = usual.measure;
            for (const NodeId adapter : odd.host->adapters)
                finding.nodes.push_back(affected(topology, {adapter, no_port}));
        }
    return found;
}

Findings slow_rails(const Topology& topology, const Hosts& hosts) {
    std::map<std::tuple<std::string, std::string, std::uint16_t>, std::vector<Measured>> groups;
    for (const Host& host : hosts.all())
        for (const EndPortId id : host.rails)
            if (const PortRef rail = topology[id].at; host.is_named && topology[rail].peer)
                groups[{pattern_of(host.name), rail_name(topology, rail), topology[rail.node].device_id}].push_back(
                    {&host, rail, topology[rail].link.rate.megabits()});

    Findings found;
    for (const auto& group : groups)
        for (const auto& [odd, usual, is_in_a_row] : shortfalls_in(group.second)) {
            if (is_in_a_row) continue;
            const LinkRate rate = topology[odd.rail].link.rate;
            found.push_back(cable_finding(
                kinds::slower_than_like, topology, hosts, odd.rail,
                fmt::format("runs at {}, and others like it at {}", rate, topology[usual.rail].link.rate)));
            found.back().extent = to_string(rate);
        }
    return found;
}

}  // namespace weft::health
