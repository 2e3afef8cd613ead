// The kinds of value that only the cc_ keys have, and the checks of those keys against each other.
#pragma once

#include "config/options/settle.hpp"

namespace weft {

inline constexpr std::string_view congestion_topic = "Congestion control";

namespace value {

// Up to 256 bits in hexadecimal, with or without 0x.
Value port_mask(CongestionOptions::PortMask& field);
Value cct_delay(CctDelay& field);
Value cct(std::vector<CctDelay>& field);
// "SL VALUE", or several of those with commas between. The SLs that are not named keep their values.
Value per_sl(CongestionOptions::PerSl& field, std::uint16_t most);

}  // namespace value

// Warns of values that no device will take up, or that cannot work together.
Diagnostics check_congestion_options(const CongestionOptions& options, Places& places);

}  // namespace weft
