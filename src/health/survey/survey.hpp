// Holds one snapshot against all that has been seen, and gives the state of each cable and the fabric's findings.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "fabric/hosts.hpp"
#include "health/finding.hpp"
#include "health/memory/acceptances.hpp"
#include "health/memory/cable_verdicts.hpp"

namespace weft::health {

// A cable has the first of these states that applies. `unused` is for a port without a cable.
enum class LinkState : std::uint8_t {
    unused,
    disabled,
    maintenance,
    drained,
    down,
    quarantined,
    inactive,
    flapping,
    failing,
    degraded,
    up
};
inline constexpr std::array<std::string_view, 11> link_state_names{"unused",  "disabled",    "maintenance", "drained",
                                                                   "down",    "quarantined", "inactive",    "flapping",
                                                                   "failing", "degraded",    "up"};
constexpr std::string_view name_of(LinkState state) { return link_state_names.at(static_cast<std::size_t>(state)); }

// What follows from SeenFabric alone. It is made anew only when that learns something, and not when a link goes down.
struct KnownFabric {
    explicit KnownFabric(Topology whole);

    Topology topology;  // see SeenFabric::whole()
    Hosts hosts;
    Findings odd;
};

struct CableState {
    LinkState state = LinkState::up;
    bool has_link = true;
};

struct Survey {
    // Of a port in known->topology. A retired cable is `unused`.
    [[nodiscard]] CableState cable_at(PortRef end) const;
    // The same port in the snapshot's topology, or none if that lacks it.
    [[nodiscard]] PortRef live(PortRef end) const;

    std::shared_ptr<const KnownFabric> known;
    std::shared_ptr<const Snapshot> snapshot;
    Indexed<NodeId, NodeId> live_nodes;
    absl::flat_hash_map<PortRef, CableState> exceptions;  // the cables that are not simply up, by both ends
    Findings findings;                                    // with no times yet
};

// The status must have a snapshot, which `known` has taken in.
Survey survey(std::shared_ptr<const KnownFabric> known, const ManagerStatus& status, const CableVerdicts& verdicts,
              const Acceptances& acceptances);

}  // namespace weft::health
