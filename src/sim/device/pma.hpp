// The settings of a simulated device's PMA (performance management agent). Real ones differ widely, so tests choose
// each device's capabilities and quirks.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "fabric/topology.hpp"
#include "wire/mad.hpp"

namespace weft::sim {

// These settings survive a reboot of the device.
struct Pma {
    enum class Width : std::uint8_t { narrow, extended, extended_with_casts };

    // Where the PMA redirects requests to. One that arrives there with another SL, P_Key or GRH is refused.
    struct Redirection {
        PortRef to;                    // an end port; none for the one that was asked
        std::uint32_t queue_pair = 2;  // not QP1, and not used by another PMA on that port
        Sl sl;
        Pkey pkey = default_pkey;
        std::uint32_t q_key = 0x8001'0000;  // the kernel can send no other
        bool names_lid = true;
        bool names_gid = false;
    };

    Width width = Width::extended;
    bool counts_transmit_wait = true;
    bool wide_errors = false;  // PortCountersExtended has the error counters too
    bool obeys_clears = true;  // if false, it acknowledges a clear and ignores it
    bool silent = false;
    std::optional<Sl> sl;  // if set, a request on another SL is refused, unless redirected

    std::vector<Redirection> redirections;  // each leads to the next, and the last serves
    bool redirects_for_ever = false;        // the last leads to the first

    // May change or resize each reply; emptying it drops it.
    std::function<void(wire::Bytes request, std::vector<std::uint8_t>& reply)> rewrite;

    // Counts of the requests that it has received, and the longest that its queue has been.
    std::uint64_t class_queries = 0, counter_queries = 0, clears = 0;
    unsigned most_waiting = 0;
};

}  // namespace weft::sim
