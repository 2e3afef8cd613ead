#include "health/wording.hpp"

#include <span>

#include "base/text.hpp"

namespace weft::health {

PortRef port_at(const Topology& topology, GuidPort place) {
    const NodeId node = topology.find_node(place.node);
    return node && topology[node].ports.has(place.port) ? PortRef{node, place.port} : PortRef{};
}

Affected affected(const Topology& topology, PortRef at) {
    return {printable(topology.name(at.node)), topology[at.node].guid, at.port};
}

std::string subject_of(const Topology& topology, const Host& host) {
    return host.is_named ? host.name : to_string(topology[host.adapters.front()].guid);
}

PortRef first_end(const Topology& topology, PortRef either_end) {
    const PortRef far = topology[either_end].peer;
    const auto rank = [&](PortRef end) { return std::pair(!topology[end.node].is_switch(), place_of(topology, end)); };
    return far && rank(far) < rank(either_end) ? far : either_end;
}

Finding cable_finding(const Kind& kind, const Topology& topology, const Hosts& hosts, PortRef either_end,
                      std::string_view clause) {
    const PortRef near = first_end(topology, either_end), far = topology[near].peer;
    Finding finding =
        make_finding(kind, key_of(place_of(topology, near)),
                     fmt::format("The cable from {} to {} {}.", topology.name(near), topology.name(far), clause));
    for (const PortRef end : {near, far}) {
        finding.nodes.push_back(affected(topology, end));
        if (const Host* host = hosts.of(end.node)) finding.hosts.push_back(printable(host->name));
    }
    return finding;
}

std::string some_of(const std::vector<std::string>& names) {
    constexpr std::size_t most = 4;
    if (names.size() <= most + 1) return fmt::to_string(fmt::join(names, ", "));
    return fmt::format("{} and {} more", fmt::join(std::span(names).first(most), ", "), names.size() - most);
}

}  // namespace weft::health
