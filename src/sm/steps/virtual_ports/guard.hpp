// No open source says where a virtual port's index goes in an SMP's modifier. A Set with the index in the wrong place
// could give one tenant's P_Keys to another, so each adapter port must first show, by Gets alone, how it reads it:
//
// 1. Index 0 answers with the physical port's GUID.
// 2. An index that is up answers with another GUID, and with the state that VPortState gives it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sm/state/subnet.hpp"

namespace weft::sm {

// Higher indices are left alone.
inline constexpr std::size_t most_virtual_ports = 1024;

// By index. A virtual port is up from Init on.
using VirtualPortStates = std::vector<wire::PortState>;

struct GuardResult {
    Failure failure;        // of a request, or `nonsense` if the states changed meanwhile: nothing is proven then
    std::string objection;  // why it fails the guard, as words that can follow its name; empty if it does not
    bool has_shown_info = false;
    bool passed_index_zero = false;
    std::optional<wire::IndexPlace> place;  // none while no virtual port is up
    wire::VirtualizationInfo info;
    VirtualPortStates states;  // empty if it did not get so far

    [[nodiscard]] bool may_have_active_ports() const;
};

// Whether the port shows the feature, in CapabilityMask2 or in Mellanox's own mask.
Task<Reply<bool>> has_virtual_ports(Subnet& subnet, PortRef port);
Task<Reply<VirtualPortStates>> read_virtual_port_states(Subnet& subnet, PortRef port, std::uint16_t highest_index);
Task<GuardResult> run_guard(Subnet& subnet, PortRef port, bool passed_index_zero = false);

}  // namespace weft::sm
