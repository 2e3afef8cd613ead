// A host or a leaf that forwards but does not answer cannot join its groups again after a restart or a takeover. Only
// the MFTs found on the switches show that it receives them.
#pragma once

#include <set>

#include "routing/multicast/mft.hpp"
#include "sm/state/fabric_state.hpp"

namespace weft::sm {

struct UnseenMember {
    Lid group;
    SwitchPort outlet;

    friend auto operator<=>(const UnseenMember&, const UnseenMember&) = default;
};

// The ports with nobody known behind them to which `found` sends a group, and can go on doing so without a loop.
std::set<UnseenMember> unseen_members(const FabricState& fabric, const Mfts& found);

}  // namespace weft::sm
