// The cc_ options as the attributes that devices are to hold, and whether a device holds them.
#pragma once

#include <vector>

#include "config/config.hpp"
#include "wire/congestion.hpp"

namespace weft::congestion {

struct Attributes {
    explicit Attributes(const CongestionOptions& options);

    wire::SwitchCongestionSetting switch_setting;
    wire::CaCongestionSetting adapter_setting;
    std::vector<wire::CctBlock> table;  // at least one block, since that carries the table's length
};

// Each compares only what has an effect: the fields that the wanted control map selects, the bits of the first `ports`
// ports, and the entries up to the table's limit. The control map itself only says what a Set is to change.
bool holds(const wire::SwitchCongestionSetting& held, const wire::SwitchCongestionSetting& wanted, std::size_t ports);
bool holds(const wire::CaCongestionSetting& held, const wire::CaCongestionSetting& wanted);
bool holds(const wire::CctBlock& held, const wire::CctBlock& wanted, std::size_t block);

}  // namespace weft::congestion
