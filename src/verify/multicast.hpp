// Checks one group's entries in the MFTs, by following its packets from every member. It shares no code with what
// builds the trees.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>

#include "routing/multicast/mft.hpp"
#include "routing/routes.hpp"

namespace weft {

struct MulticastVerdict {
    // Unsafe: packets would circle or arrive twice, or take cables that the routing has not set aside for multicast.
    bool loops = false;
    bool leaves_backbones = false;

    std::size_t missed_pairs = 0;  // of a member and a receiver that its packets do not reach
    std::size_t strays = 0;        // ports that get packets although they are not receivers

    [[nodiscard]] bool is_safe() const { return !loops && !leaves_backbones; }
    [[nodiscard]] bool is_perfect() const { return is_safe() && missed_pairs == 0 && strays == 0; }
};

// `members` says of each whether it receives; absent ones are ignored. verify() shows that the backbones close no
// credit loop, so a tree that keeps to one of them closes none either.
MulticastVerdict verify_multicast(const Topology& topology, const Routes& routes, const Mfts& tables, Lid group,
                                  const absl::flat_hash_map<EndPortId, bool>& members);

}  // namespace weft
