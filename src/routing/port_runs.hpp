// Neighbouring LIDs often leave a switch by the same port, above all in the upper levels of a tree. A loop over a whole
// LFT can then take several entries as one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/ids.hpp"

namespace weft {

inline constexpr std::size_t run_length = sizeof(std::uint64_t);

// Whether the `run_length` entries from this one on are all the same.
inline bool is_run(const PortNum* first) {
    std::uint64_t word = 0;
    std::memcpy(&word, first, run_length);
    return word == ((word << 8U) | (word >> 56U));
}

}  // namespace weft
