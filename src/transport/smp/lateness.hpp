// Says when an SMP is so late that it has probably been lost. A wrong guess costs a needless packet, so it waits long
// on a fabric that loses nothing, and for a device that has been slow before.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "transport/engine/pacing.hpp"

namespace weft {

class Lateness {
public:
    void answered(const Pacing::RoundTrip& trip);
    void tick(Instant now);

    [[nodiscard]] bool calls_for_copy(std::uint64_t device, Duration waited, unsigned copies) const;
    // No SMP counts as lost sooner than this.
    [[nodiscard]] Duration shortest_wait() const;

private:
    std::optional<Instant> last_loss_;  // none if that is long ago
    // Each of these decays with each quicker answer.
    Duration slowest_answer_{};
    absl::flat_hash_map<std::uint64_t, Duration> slow_devices_;
};

}  // namespace weft
