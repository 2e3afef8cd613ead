// Walks the set bits of a mask, which is how inner loops keep small sets of ports, VLs and table entries.
#pragma once

#include <bit>
#include <cstdint>

namespace weft {

// Calls `visit` with the number of each bit that is set, from the lowest.
void for_each_bit(std::uint64_t bits, auto visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

}  // namespace weft
