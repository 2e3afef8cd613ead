#pragma once

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

#include "routing/engines.hpp"
#include "routing/switch_graph.hpp"
#include "support/fabrics.hpp"
#include "verify/verifier.hpp"

namespace weft::test {

inline Routes routed(const Topology& topology, std::string_view engine = "auto", const RoutingOptions& options = {}) {
    auto routes = find_engine(engine)->route(topology, options);
    if (!routes) throw std::runtime_error(routes.error().reason);
    return *std::move(routes);
}

inline testing::AssertionResult is_sound(const Topology& topology, const Routes& routes) {
    const Verdict verdict = verify(topology, routes);
    if (verdict.passed()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << fmt::format("{}", fmt::join(verdict.faults, "\n"));
}

// The switches that a packet visits, the first included. It ends early where the route breaks.
inline std::vector<SwitchId> path_of(const Topology& topology, const Routes& routes, SwitchId from, Lid lid) {
    std::vector<SwitchId> path{from};
    while (path.size() < 100) {
        const SwitchPort out{path.back(), routes.tables.has(path.back()) ? routes.tables[path.back()][lid] : no_port};
        if (out.port == no_port || !topology.far_switch(out) || topology[out].held_out) break;
        path.push_back(topology.far_switch(out).id);
    }
    return path;
}

inline std::string warnings_of(const Routes& routes) { return fmt::format("{}", fmt::join(routes.warnings, "\n")); }

inline PortRef random_cable(const Topology& topology, std::mt19937& random) {
    const SwitchGraph graph(topology);
    if (graph.channel_count() == 0) return {};
    const Channel& channel = graph[ChannelId{random() % graph.channel_count()}];
    return topology.port_of({channel.from, channel.port});
}

// A small fabric of any shape, with damage that may split it.
inline Topology random_fabric(unsigned seed) {
    static constexpr std::array shapes{"fattree3 6",
                                       "fattree3 8 --io-hosts 3",
                                       "fattree3 4",
                                       "fattree2 6 4 3 2",
                                       "fattree2 8 3 4 --io-hosts 2",
                                       "dragonfly+ 4 3 2",
                                       "torus 4x4 1",
                                       "mesh 3x4 2",
                                       "random 14 4 2",
                                       "dragonfly 3 1 1"};
    std::mt19937 random(seed);
    const unsigned absent_hosts = random() % 3 * 30;
    Topology topology = generated(
        fmt::format("{} --shuffle-ports --fail-hosts {} --seed {}", shapes[seed % shapes.size()], absent_hosts, seed),
        random() % 4 == 0 ? 1 : 0);
    for (std::size_t cuts = SwitchGraph(topology).channel_count() * (random() % 6) / 20; cuts > 0; --cuts)
        if (const PortRef cable = random_cable(topology, random); random() % 4 == 0)
            topology.hold_out(cable, true);
        else
            topology.disconnect(cable);
    if (random() % 3 == 0) topology.set_present(SwitchId{random() % topology.switches().size()}, false);
    return topology;
}

}  // namespace weft::test
