// A simulated fabric whose counters a daemon reads.
#pragma once

#include "sm/steps/managed.hpp"
#include "support/fabrics.hpp"

namespace weft::test {

class Watched : public Managed {
public:
    using Managed::Managed;
    Watched() : Managed("fattree2 4 2 2") {}

    void configure(std::string_view options) { write(options_path, fmt::format("perfmgr TRUE\n{}", options)); }
    // Returns after the first sweep.
    void watch(std::string_view options = "") {
        configure(options);
        bring_up();
        ASSERT_GE(report().sweeps, 1U) << station().log.text();
    }

    perf::PerformanceManager& counters() { return station().daemon->counters(); }
    const perf::Report& report() { return *counters().report(); }

    const perf::SweepStatistics& sweep() {
        std::optional<bool> swept;
        counters().sweep([&](bool succeeded) { swept = succeeded; });
        loop.run_until([&] { return swept.has_value(); }, 60s);
        EXPECT_EQ(swept, true) << station().log.text();
        return report().last_sweep;
    }

    // Empty if the port has never been asked.
    perf::PortCounters seen(PortRef at) {
        const perf::PortCounters* found = report().find(topology()[at.node].guid, at.port);
        return found != nullptr ? *found : perf::PortCounters{};
    }

    std::uint64_t& count(PortRef at, wire::Counter counter) { return fabric.edit(at.node).ports[at.port][counter]; }
    sim::Pma& agent(PortRef at) { return fabric.edit(at.node).pma; }
    // The switch port that a host hangs on.
    PortRef edge(std::size_t index) { return fabric[host(index)].cable; }

    // Of that host's leaf.
    PortRef uplink(std::size_t index, std::size_t which = 0) {
        const NodeId leaf = edge(index).node;
        for (const PortNum port : topology()[leaf].external_ports())
            if (const PortRef far = fabric[{leaf, port}].cable; far && fabric[far.node].is_switch() && which-- == 0)
                return {leaf, port};
        throw std::invalid_argument("there are not so many uplinks");
    }

    bool is_held_out(PortRef at) {
        const Topology& known = *snapshot().topology;
        return known[PortRef{known.find_node(topology()[at.node].guid), at.port}].held_out;
    }
};

}  // namespace weft::test
