#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fabric/topology.hpp"
#include "transport/transport.hpp"

namespace weft::sim {

// A management datagram on its way: one packet, or a whole RMPP transfer.
struct Datagram {
    std::vector<std::uint8_t> bytes;
    Lid source, destination;
    std::uint32_t source_qp = 0;
    Sl sl;
    Pkey pkey = default_pkey;
    std::optional<GlobalRoute> global;  // with the destination's GID
    Gid source_gid;

    // What follows is not on the wire. It tells a sender's mistake from its bad luck.
    PortRef sender;
    Instant first_sent;
    PortRef describes;  // in a PortInfo reply
    std::uint32_t described_changes = 0;
    std::optional<std::vector<std::uint8_t>> forged;  // replaces the bytes on arrival

    std::uint32_t destination_qp = 1;  // only the performance agents have others

    [[nodiscard]] wire::MadHeader header() const { return wire::decode<wire::MadHeader>(bytes); }

    // Addressed back to the sender.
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
