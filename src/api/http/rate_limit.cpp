#include "api/http/rate_limit.hpp"

#include <algorithm>
#include <vector>

namespace weft::api {

Duration RateLimit::wait(const std::string& client, Instant now) const {
    const auto found = refilled_.find(client);
    if (found == refilled_.end()) return {};
    return std::max<Duration>(found->second - now - (rate_.burst - 1) * rate_.interval, {});
}

void RateLimit::spend(const std::string& client, Instant now) {
    if (refilled_.size() >= most_clients && !refilled_.contains(client)) forget_half();
    Instant& refilled = refilled_[client];
    refilled = std::max(refilled, now) + rate_.interval;
}

void RateLimit::forget_half() {
    std::vector<Instant> times;
    times.reserve(refilled_.size());
    for (const auto& [client, refilled] : refilled_) times.push_back(refilled);
    const auto median = times.begin() + std::ssize(times) / 2;
    std::ranges::nth_element(times, median);
    absl::erase_if(refilled_, [&](const auto& each) { return each.second <= *median; });
}

}  // namespace weft::api
