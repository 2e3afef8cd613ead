#pragma once

#include <cstddef>
#include <vector>

#include "base/result.hpp"
#include "routing/mender.hpp"
#include "routing/routes.hpp"

namespace weft {

struct Repair {
    // Shares every table that did not change, and has `turns` if it is on one lane.
    Routes routes;
    // Entries whose route no longer arrived, or crossed a held-out cable. Those that lead to a switch which found an
    // equally short way are not looked at, and not counted.
    std::size_t entries_broken = 0;
    // Capacity that had been lost is back, and so are the engine's routes over it.
    bool restored = false;
    // The routes are complete and safe, but the engine would now do much better: the fabric has cables or many hosts
    // that it never saw. Install these, then route in full.
    bool needs_rebalance = false;
    // Only what had changed was looked at. Otherwise the repair took a pass over every table.
    bool local = false;
};

// Keeps one engine's result in step with a changing fabric, by moving only the entries whose route broke. It remembers
// what it moved, and moves it back when the capacity returns.
class Repairer {
public:
    // The routes must be complete for the topology. This takes a pass over every table, which repairs then need not.
    Repairer(const Topology& topology, Routes routes);

    // For a later copy of the Topology; it starts from its own last result. A refusal changes nothing. SLs never
    // change. Routes with a credit loop, or with lanes that depend on ports, can follow only changes of LIDs.
    Result<Repair, Refusal> repair(const Topology& topology);

private:
    // What of a fabric the routes depend on.
    struct Layout {
        Layout() = default;
        Layout(const SwitchGraph& graph, const Layout& earlier);

        // The ports of a switch that led somewhere here, and lead elsewhere or nowhere in `later`.
        [[nodiscard]] std::vector<PortNum> lost_ports(SwitchId at, const Layout& later) const;
        // The indices of the backbones that use such a port.
        [[nodiscard]] std::vector<std::size_t> cut(std::span<const SpanningTree> backbones, const Layout& later) const;
        // Whether some switch or cable of this one is not in `other`.
        [[nodiscard]] bool exceeds(const Layout& other) const;

        [[nodiscard]] SwitchPort place(Lid lid) const { return places.has(lid) ? places[lid] : SwitchPort{}; }

        // By port; empty if the switch is absent.
        [[nodiscard]] std::span<const SwitchPort> far_ends(SwitchId at) const {
            return rows.has(at) ? std::span<const SwitchPort>(*rows[at]) : std::span<const SwitchPort>{};
        }

        Indexed<SwitchId, Shared<std::vector<SwitchPort>>> rows;  // those of far_ends(), shared while they are the same
        SwitchVersions versions;
        std::shared_ptr<const SwitchGraph::Naming> naming;
        Indexed<Lid, SwitchPort> places;
        Indexed<Lid, std::uint8_t> is_host;
    };
    struct Draft;

    Result<Repair, Refusal> restore(const SwitchGraph& graph, Layout& now);
    Repair mend(const SwitchGraph& graph, Layout& now, Draft draft);
    Repair repair_within_lanes(const SwitchGraph& graph, Layout& now, Draft draft);
    Result<Repair, Refusal> follow_lids(const SwitchGraph& graph, Layout& now);
    [[nodiscard]] Draft drop_what_is_gone(const SwitchGraph& graph, const Layout& now) const;
    void restore_originals(const Layout& now, Draft& draft) const;
    void take_as_original();
    // Takes `now` for its own.
    Repair conclude(const SwitchGraph& graph, Layout& now, Draft draft);

    Routes routes_;
    Layout layout_;
    PortLoads loads_;

    // The engine's own result, as a difference from the present one.
    Layout original_layout_;
    std::vector<SpanningTree> original_backbones_;
    std::shared_ptr<const FabricTurns> original_turns_;  // null if LIDs have come while something was down
    std::vector<TableEntry> replaced_;                   // oldest first
    std::size_t hosts_added_ = 0;
};

}  // namespace weft
