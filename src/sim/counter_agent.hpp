#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "fabric/topology.hpp"
#include "wire/mad.hpp"

namespace weft::sim {

// The kind of performance agent that a device has. It stays through a restart.
struct CounterAgent {
    enum class Width : std::uint8_t { narrow, extended, extended_with_casts };

    // Where requests are sent on to. One that arrives there with another SL, P_Key or GRH is refused.
    struct Redirection {
        PortRef to;                    // an end port; none for the one that was asked
        std::uint32_t queue_pair = 2;  // not 1, and no other agent's on that port
        Sl sl;
        Pkey pkey = default_pkey;
        std::uint32_t q_key = 0x8001'0000;  // the kernel can send no other
        bool names_lid = true;
        bool names_gid = false;
    };

    Width width = Width::extended;
    bool counts_transmit_wait = true;
    bool wide_errors = false;  // in the extended attribute
    bool obeys_clears = true;  // otherwise it only says that it did
    bool silent = false;
    std::optional<Sl> level;  // the only SL at which it may be asked, before any redirection

    std::vector<Redirection> redirections;  // each leads to the next, and the last serves
    bool redirects_for_ever = false;        // the last leads to the first

    // May change or resize each reply; emptying it drops it.
    std::function<void(wire::Bytes request, std::vector<std::uint8_t>& reply)> rewrite;

    // What it has been sent.
    std::uint64_t class_queries = 0, counter_queries = 0, clears = 0;
    unsigned most_waiting = 0;
};

}  // namespace weft::sim
