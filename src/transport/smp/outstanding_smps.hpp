// Counts the SMPs that the driver holds for one port, so that no more are sent than it would let out.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "base/time.hpp"

namespace weft {

// The driver lets out this many SMPs that await a response. More queue behind them, and their timeouts do not run.
inline constexpr unsigned most_outstanding_smps = 128;

// The SMPs of one port whose responses the kernel still awaits. It cannot be told that one is no longer wanted, so a
// cancelled request counts until it is answered or times out.
class OutstandingSmps {
public:
    [[nodiscard]] std::size_t size() const { return deadlines_.size(); }

    void add(std::uint32_t transaction, Instant deadline) { deadlines_[transaction] = deadline; }
    void remove(std::uint32_t transaction) { deadlines_.erase(transaction); }
    // The kernel does not report every loss, so each SMP also has a deadline.
    void expire(Instant now) {
        absl::erase_if(deadlines_, [now](const auto& entry) { return entry.second <= now; });
    }

private:
    absl::flat_hash_map<std::uint32_t, Instant> deadlines_;
};

}  // namespace weft
