// A MAD in transit through the simulated fabric, with its addressing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fabric/topology.hpp"
#include "transport/transport.hpp"

namespace weft::sim {

// One packet, or a whole RMPP transfer.
struct Datagram {
    std::vector<std::uint8_t> bytes;
    Lid source, destination;
    std::uint32_t source_qp = 0;
    Sl sl;
    Pkey pkey = default_pkey;
    std::optional<GlobalRoute> global;  // the GRH, if any; its GID is the destination's
    Gid source_gid;

    // These fields are not on the wire. With them the simulator judges whether the sender of a refused request could
    // have known better.
    PortRef sender;
    Instant first_sent;
    PortRef describes;                                // in a PortInfo reply: the port whose state it reports
    std::uint32_t described_changes = 0;              // that port's count of state changes at the time
    std::pair<PortRef, std::uint16_t> activated;      // in a reply: the virtual port that was made Active
    std::optional<std::vector<std::uint8_t>> forged;  // a test's garbled bytes, swapped in on arrival

    std::uint32_t destination_qp = 1;  // other than 1 only for a redirected PMA request
    std::uint16_t sending_virtual_port = 0;

    [[nodiscard]] wire::MadHeader header() const { return wire::decode<wire::MadHeader>(bytes); }

    // A datagram with these bytes, addressed back to the sender.
    [[nodiscard]] Datagram reply(wire::Bytes answer) const {
        Datagram back{.bytes = {answer.begin(), answer.end()},
                      .source = destination,
                      .destination = source,
                      .source_qp = std::min(source_qp, 1U),
                      .sl = sl,
                      .pkey = pkey,
                      .global = global};
        if (global) back.source_gid = std::exchange(back.global->gid, source_gid);
        return back;
    }
};

constexpr bool is_smp(wire::MadClass mad_class) {
    return mad_class == wire::MadClass::directed_route || mad_class == wire::MadClass::lid_routed;
}

}  // namespace weft::sim
