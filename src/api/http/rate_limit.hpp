// Limits how often each client may do something, in memory that does not grow with the number of clients.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "base/time.hpp"

namespace weft::api {

// So many at once, and then one more for each interval that passes.
struct Rate {
    unsigned burst = 1;
    Duration interval{};
};

// For one thread.
class RateLimit {
public:
    // Past this, the clients that have spent least are forgotten. To refuse newcomers would let a crowd lock them out.
    static constexpr std::size_t most_clients = 16'384;

    explicit RateLimit(Rate rate) : rate_(rate) {}

    // How long the client must wait for its next go, or 0.
    [[nodiscard]] Duration wait(const std::string& client, Instant now) const;
    void spend(const std::string& client, Instant now);

    [[nodiscard]] std::size_t clients() const { return refilled_.size(); }

private:
    void forget_half();

    Rate rate_;
    absl::flat_hash_map<std::string, Instant> refilled_;  // when each has its whole burst again
};

}  // namespace weft::api
