#pragma once

#include <cstdint>
#include <string>

#include "base/ids.hpp"
#include "base/link.hpp"
#include "base/time.hpp"
#include "routing/options.hpp"

namespace weft {

// Everything that an operator has said, checked and with its files read. It never changes once made.
struct Config {
    // The process.
    Guid port_guid;  // none: the first usable port
    bool once = false;
    std::string log_file = "/var/log/weft.log";
    unsigned verbosity = 0;
    std::string cache_folder = "/var/cache/opensm";
    std::string dump_folder = "/var/log";

    // The wire.
    std::chrono::milliseconds timeout = 200ms;
    unsigned retries = 3;
    unsigned window = 32;                       // SMPs in flight; 0: no limit of the operator's
    unsigned device_window = 4;                 // of those, to one device
    std::chrono::seconds sweep_interval = 10s;  // 0: traps only

    // Other managers.
    std::uint8_t priority = 0;
    std::uint64_t sm_key = 1;
    std::chrono::milliseconds master_poll_interval = 500ms;
    unsigned master_poll_tries = 4;
    std::vector<Guid> allowed_managers;  // empty: any

    // Addresses.
    std::uint64_t subnet_prefix = default_subnet_prefix;
    std::uint8_t lmc = 0;
    bool reassign_lids = false;

    // Ports and switches. Times are exponents: 4.096 us * 2^n.
    std::uint8_t subnet_timeout = 18;
    std::uint8_t switch_lifetime = 18;
    std::uint8_t head_of_queue_life = 18;
    std::uint8_t leaf_head_of_queue_life = 16;
    std::uint8_t vl_stall_count = 7;
    std::uint8_t leaf_vl_stall_count = 7;
    std::uint8_t physical_error_threshold = 8;
    std::uint8_t overrun_threshold = 8;
    std::uint8_t max_operational_vls = 5;  // the wire's code

    RoutingOptions routing;

    // Subnet administration.
    std::uint64_t sa_key = 1;
    unsigned groups_per_port = 4096;
    unsigned services_per_port = 1024;
    unsigned subscriptions_per_port = 1024;
    bool share_solicited_node_lids = true;
};

}  // namespace weft
