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
    // Entries whose route no longer arrived, or crossed a held-out cable.
    std::size_t entries_broken = 0;
    // Capacity that had been lost is back, and so are the engine's routes over it.
    bool restored = false;
    // The routes are complete and safe, but the engine would now do much better: the fabric has cables or many hosts
    // that it never saw. Install these, then route in full.
    bool needs_rebalance = false;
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
        explicit Layout(const SwitchGraph& graph);

        // The ports of a switch that led somewhere here, and lead elsewhere or nowhere in `later`.
        [[nodiscard]] std::vector<PortNum> lost_ports(SwitchId at, const Layout& later) const;
        // Whether some switch or cable of this one is not in `other`.
        [[nodiscard]] bool exceeds(const Layout& other) const;

        [[nodiscard]] SwitchPort place(Lid lid) const { return places.has(lid) ? places[lid] : SwitchPort{}; }

        Indexed<SwitchId, std::vector<SwitchPort>> far_ends;  // by port; empty if the switch is absent
        Indexed<Lid, SwitchPort> places;
    };
    struct Draft;

    Result<Repair, Refusal> repair(const SwitchGraph& graph, const Layout& now, bool restore);
    Repair repair_within_lanes(const SwitchGraph& graph, const Layout& now, Draft draft);
    Result<Repair, Refusal> follow_lids(const SwitchGraph& graph, const Layout& now);
    [[nodiscard]] bool cuts_a_backbone(const Layout& now) const;
    bool drop_what_is_gone(const SwitchGraph& graph, const Layout& now, Draft& draft) const;
    void restore_originals(const Layout& now, Draft& draft) const;
    Repair conclude(const SwitchGraph& graph, const Layout& now, Draft draft);

    Routes routes_;
    Layout layout_;
    PortLoads loads_;

    // The engine's own result, as a difference from the present one.
    Layout original_layout_;
    std::vector<SpanningTree> original_backbones_;
    std::vector<TableEntry> replaced_;  // oldest first
    std::size_t hosts_added_ = 0;
};

}  // namespace weft
