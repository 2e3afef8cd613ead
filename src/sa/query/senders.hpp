// Which port a datagram came from. Virtual ports may share a LID, and then only the GID in the GRH tells them apart.
#pragma once

#include "sa/sa_state.hpp"
#include "transport/transport.hpp"

namespace weft::sa {

// None unless a port in service has both the LID and the GID, if there is one.
AnyPort sender_of(const SaState& state, const Address& from);

// Warns of a datagram that has no sender, unless it may be from a virtual port that the next snapshot will bring.
void warn_of_unknown_sender(SaState& state, const Address& from);

// Those who have one share of a queue: a LID, and a GUID for those that share it.
using Source = std::pair<Lid, Guid>;

// For any thread. It is rougher than sender_of(), but nobody gets more shares by making up GIDs.
Source source_of(const Address& from, const VirtualPorts* virtual_ports, unsigned lmc);

}  // namespace weft::sa
