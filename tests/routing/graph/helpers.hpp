#pragma once

#include <gtest/gtest.h>

#include <random>

#include "routing/engines.hpp"
#include "routing/switch_graph.hpp"
#include "support/fabrics.hpp"
#include "verify/verifier.hpp"

namespace weft::test {

inline void expect_sound(const Topology& topology, const Routes& routes) {
    const Verdict verdict = verify(topology, routes);
    EXPECT_TRUE(verdict.passed()) << fmt::format("{}: {}", routes.engine, fmt::join(verdict.faults, "\n"));
    for (const SwitchId a : routes.vls->sls.ids())
        for (const SwitchId b : routes.vls->sls.ids())
            ASSERT_EQ(routes.vls->sl_between(a, b), routes.vls->sl_between(b, a));
}

inline Routes sound_routes(std::string_view engine, const Topology& topology, const RoutingOptions& options = {}) {
    Result<Routes, Refusal> routes = find_engine(engine)->route(topology, options);
    if (!routes) throw std::runtime_error(routes.error().reason);
    expect_sound(topology, *routes);
    return *std::move(routes);
}

inline std::string refusal(std::string_view engine, const Topology& topology, const RoutingOptions& options = {}) {
    const Result<Routes, Refusal> routes = find_engine(engine)->route(topology, options);
    return routes ? "none" : routes.error().reason;
}

inline PortRef cable_between(const Topology& topology, std::string_view from, std::string_view to) {
    const NodeId node = node_named(topology, from);
    for (const PortNum port : topology[node].external_ports())
        if (topology[node].ports[port].peer.node == node_named(topology, to)) return {node, port};
    throw std::runtime_error("no such cable");
}

inline PortRef random_cable(const Topology& topology, std::mt19937& random) {
    const SwitchGraph graph(topology);
    if (graph.channel_count() == 0) return {};
    const Channel& channel = graph[ChannelId{random() % graph.channel_count()}];
    return topology.port_of({channel.from, channel.port});
}

// Small, of any shape, and often damaged.
inline std::string random_recipe(std::mt19937& random) {
    constexpr std::array shapes{
        "torus 5x3 1",      "torus 3x3x3 1",          "mesh 4x3 2", "ring 7 1",    "random 14 4 2",    "random 20 3 1",
        "hypercube 4 1",    "dragonfly 3 1 1",        "fattree3 4", "torus 6x5 1", "fattree2 4 2 2 2", "ring 2 1",
        "dragonfly+ 3 2 2", "fattree3 4 --io-hosts 2"};
    const auto shape = shapes[random() % shapes.size()];
    const auto failed = random() % 3 * 8;
    const auto shuffle = random() % 2 == 0 ? "--shuffle-ports" : "";
    return fmt::format("{} --fail-links {} --seed {} {}", shape, failed, random() % 1000, shuffle);
}

}  // namespace weft::test
