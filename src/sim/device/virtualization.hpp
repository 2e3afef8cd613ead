// The virtual ports of one simulated adapter port, as its firmware keeps them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "wire/virtual_ports.hpp"

namespace weft::sim {

// What a host says when it makes one.
struct VirtualFunction {
    Guid guid;
    bool needs_lid = false;
    std::string description;
    std::uint16_t lid_of = 0;  // the index of the virtual port whose LID it borrows
};

struct VirtualDevicePort {
    wire::VPortInfo info;
    wire::VNodeInfo node;
    wire::NodeDescription description;
    std::vector<Pkey> pkeys{default_pkey};         // up to the last entry written
    unsigned reregistrations = 0;                  // ClientReregister requests received
    bool has_unread_pkeys = false;                 // they were written, and not read back
    Instant activation_known_at = Instant::min();  // when that Set's reply arrived

    [[nodiscard]] bool is_active() const { return info.state == wire::PortState::active; }
};

// Where a device looks for a virtual port's index in the attribute modifier. A manager can work with the first two.
enum class ModifierReading : std::uint8_t {
    high_half,
    low_half,
    second_byte,  // bits 8 to 23
    from_one,     // the high half, where 0 is the first virtual function and not the physical port
    ignored,      // it always answers for the physical port
};

struct Virtualization {
    static constexpr std::uint16_t capacity = 256;  // with index 0, the physical port

    std::map<std::uint16_t, VirtualDevicePort> ports;
    bool enabled = false;
    bool state_changed = false;

    // The rest is the firmware's nature, and outlasts a reset.
    ModifierReading reading = ModifierReading::high_half;
    bool has_vendor_capability = true;  // GeneralInfo shows the feature
    bool numbers_traps_in_header = false;
    bool raises_traps = true;
    bool refuses_while_disabled = false;  // all but VirtualizationInfo
    bool keeps_pkeys = true;              // if not, it acknowledges a Set of them, and changes nothing

    // The virtual port that takes a unicast packet to this LID, and to this GUID if it has a GRH. 0 if none does.
    [[nodiscard]] std::uint16_t addressee(Lid lid, Guid guid) const;
    // The LID that it sends from. 0 if that is the physical port's.
    [[nodiscard]] Lid own_or_borrowed_lid(std::uint16_t index) const;
    // Null if there is none, or it is not Active.
    [[nodiscard]] const VirtualDevicePort* active(std::uint16_t index) const;
    // Back to power-on. The host makes its virtual functions again.
    void reset();
};

}  // namespace weft::sim
