#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "sm/context.hpp"
#include "sm/poller.hpp"
#include "wire/notice.hpp"

namespace weft {

// Turns traps into agenda items and messages. The first from a device is acted on at once; a device that floods is
// heard less and less often, but never lost.
class TrapHandler {
public:
    TrapHandler(Context& context, Poller& poller);

    // False if it is part of a flood, and not worth passing on.
    bool take(const wire::Notice& notice, Lid sender);

private:
    struct Source {
        Instant window_began;
        unsigned traps = 0;  // in this window
        Duration delay{};    // while it floods
    };

    Duration damp(EndPortId source);
    void look_at(EndPortId source);
    void report(const wire::Notice& notice, EndPortId source);
    [[nodiscard]] std::string name(Lid lid) const;

    Context& context_;
    FabricState& fabric_;
    Poller& poller_;
    absl::flat_hash_map<EndPortId, Source> sources_;
    IdSet<EndPortId> deferred_;
    Timer catch_up_;
};

}  // namespace weft
