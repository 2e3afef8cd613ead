#pragma once

#include <stdexcept>
#include <string_view>

#include "fabric/fabric_file.hpp"
#include "fabric/generate.hpp"
#include "fabric/missing_lids.hpp"

namespace weft::test {

template <class T>
T value_of(Result<T> result) {
    if (!result) throw std::runtime_error(to_string(result.error()));
    return *std::move(result);
}

// With LIDs: generated("fattree3 8 --fail-links 5").
inline Topology generated(std::string_view recipe, std::uint8_t lmc = 0) {
    Topology topology = value_of(generate_fabric(recipe));
    value_of(assign_missing_lids(topology, lmc));
    return topology;
}

// With LIDs, from the text of a fabric file.
inline Topology parsed(std::string_view text) {
    auto file = read_fabric(text, "test.net");
    if (!file) throw std::runtime_error(to_string(file.error().front()));
    value_of(assign_missing_lids(file->topology));
    return file->topology;
}

inline NodeId node_named(const Topology& topology, std::string_view name) {
    for (const NodeId id : topology.nodes())
        if (topology[id].description == name) return id;
    throw std::runtime_error(fmt::format("no node is named {}", name));
}

inline SwitchId switch_named(const Topology& topology, std::string_view name) {
    return topology[node_named(topology, name)].switch_id;
}

inline PortRef port_named(const Topology& topology, std::string_view name, unsigned port) {
    return {node_named(topology, name), PortNum{port}};
}

// Of a switch, or of a host's port 1.
inline Lid lid_named(const Topology& topology, std::string_view name) {
    const Node& node = topology[node_named(topology, name)];
    return topology[node.ports[PortNum{node.is_switch() ? 0 : 1}].end_port].lid;
}

}  // namespace weft::test
