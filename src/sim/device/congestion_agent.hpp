// A simulated device's congestion control agent (annex A10): how it behaves, which tests choose, and what it holds.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "wire/congestion.hpp"

namespace weft::sim {

// What one end port holds, until the device reboots.
struct CongestionState {
    wire::CongestionKeyInfo key_info;
    std::optional<Instant> lease_ends;  // it begins with a violation of the key
    wire::SwitchCongestionSetting switch_setting;
    wire::CaCongestionSetting adapter_setting;
    std::uint16_t ccti_limit = 0;
    std::vector<wire::CctEntry> table;  // up to the last block written
};

struct CongestionAgent {
    enum class Kind : std::uint8_t {
        working,
        absent,       // every request gets the status "unsupported"
        silent,       // no request gets an answer
        refusing,     // every Set gets the status "invalid field"
        forgetful,    // a Set is acknowledged, and changes nothing
        fixed_table,  // a Set of the table gets the status "unsupported"
    };

    // These two survive a reboot.
    Kind kind = Kind::working;
    std::uint8_t table_blocks = 2;

    std::map<PortNum, CongestionState> ports;  // by end port, from its first request
    std::uint64_t requests = 0, sets = 0;      // that have reached it
};

}  // namespace weft::sim
