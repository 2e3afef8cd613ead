// Repair: following a change of the fabric by moving only the routes that it broke.
//
// To run an engine again would move most routes, disturb every job and rewrite every LFT. A repair keeps each entry
// whose route still arrives. It also remembers what it replaced, so that the engine's balanced routes come back with
// the cable.
#pragma once

#include <cstddef>
#include <vector>

#include "base/result.hpp"
#include "routing/repair/mender.hpp"
#include "routing/routes.hpp"

namespace weft {

struct Repair {
    // Shares every LFT that did not change with the routes before. On one VL, `turns` is set.
    Routes routes;
    // How many entries had a route that no longer arrived, or that crossed a cable held out of routing. Entries that
    // lead to a switch which found an equally short route are not looked at, and not counted.
    std::size_t entries_broken = 0;
    // A cable or switch that had been lost is back, and so are the engine's routes over it.
    bool restored = false;
    // The routes are complete and safe, but the engine would now do much better: the fabric has cables or many hosts
    // that it never saw. Install these routes, then run the engine again.
    bool needs_rebalance = false;
    // Only what had changed was looked at. Otherwise the repair had to read every LFT.
    bool local = false;
};

// Keeps one engine's result in step with a changing fabric.
class Repairer {
public:
    // The routes must be complete for the topology. This reads every LFT once, so that repairs need not.
    Repairer(const Topology& topology, Routes routes);

    // Repairs its own last result for a later copy of the Topology. A refusal changes nothing, and SLs never change.
    // Routes with a credit loop, or with SL2VL tables that differ between ports, can follow only changes of LIDs.
    Result<Repair, Refusal> repair(const Topology& topology);

private:
    // All that routes depend on in a fabric: the cables between switches, and the switch port of each LID.
    struct Layout {
        Layout() = default;
        Layout(const SwitchGraph& graph, const Layout& earlier);

        // The ports of a switch that led somewhere here, and lead elsewhere or nowhere in `later`.
        [[nodiscard]] std::vector<PortNum> lost_ports(SwitchId at, const Layout& later) const;
        // The indices of the backbones that use a port which is lost in `later`.
        [[nodiscard]] std::vector<std::size_t> cut(std::span<const SpanningTree> backbones, const Layout& later) const;
        // Whether some switch or cable of this one is not in `other`.
        [[nodiscard]] bool exceeds(const Layout& other) const;

        [[nodiscard]] SwitchPort place(Lid lid) const { return places.has(lid) ? places[lid] : SwitchPort{}; }

        // Where each port's cable leads; empty if the switch is absent.
        [[nodiscard]] std::span<const SwitchPort> far_ends(SwitchId at) const {
            return rows.has(at) ? std::span<const SwitchPort>(*rows[at]) : std::span<const SwitchPort>{};
        }

        Indexed<SwitchId, Shared<std::vector<SwitchPort>>> rows;  // for far_ends(); shared with the earlier Layout
        SwitchVersions versions;
        std::shared_ptr<const SwitchGraph::Naming> naming;
        Indexed<Lid, SwitchPort> places;
        Indexed<Lid, std::uint8_t> is_host;
    };
    struct Draft;

    Result<Repair, Refusal> restore(const SwitchGraph& graph, Layout& now);
    Repair mend(const SwitchGraph& graph, Layout& now, Draft draft);
    Repair repair_within_vls(const SwitchGraph& graph, Layout& now, Draft draft);
    Result<Repair, Refusal> follow_lids(const SwitchGraph& graph, Layout& now);
    [[nodiscard]] Draft drop_what_is_gone(const SwitchGraph& graph, const Layout& now) const;
    void restore_originals(const Layout& now, Draft& draft) const;
    void take_as_original();
    // Makes the draft the present result. It moves from `now`.
    Repair conclude(const SwitchGraph& graph, Layout& now, Draft draft);

    Routes routes_;
    Layout layout_;
    PortLoads loads_;

    // The engine's own result, kept as its difference from the present one, so that it can be restored.
    Layout original_layout_;
    std::vector<SpanningTree> original_backbones_;
    std::shared_ptr<const FabricTurns> original_turns_;  // null if LIDs came while something was down
    std::vector<TableEntry> replaced_;                   // oldest first
    std::size_t hosts_added_ = 0;
};

}  // namespace weft
