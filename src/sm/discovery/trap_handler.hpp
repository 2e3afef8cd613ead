// Represses traps, and turns them into agenda items and warnings. The first from a device is acted on at once. A device
// that floods is heard less and less often, but its last trap is never lost.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "sm/discovery/poller.hpp"
#include "sm/state/subnet.hpp"
#include "wire/notice.hpp"

namespace weft::sm {

class TrapHandler : public SubnetAccess {
public:
    TrapHandler(Subnet& subnet, Poller& poller);

    // Returns the notice, if it is worth forwarding to subscribers: not if it is part of a flood.
    std::optional<wire::Notice> receive(wire::Smp trap, const Address& from);

private:
    struct Source {
        Instant window_began;
        unsigned traps = 0;  // in this window
        Duration delay{};    // while it floods
    };

    bool take(const wire::Notice& notice, Lid sender);
    bool take_virtual(wire::VPortTrap trap, const wire::VPortTrapDetails& details, Lid sender);
    [[nodiscard]] EndPortId port_with(Lid lid) const;
    Duration damp(EndPortId source);
    void look_at(EndPortId source);
    void report(const wire::Notice& notice, EndPortId source);
    [[nodiscard]] std::string name(Lid lid) const;

    Poller& poller_;
    absl::flat_hash_map<EndPortId, Source> sources_;
    IdSet<EndPortId> deferred_;
    Timer catch_up_;
};

}  // namespace weft::sm
