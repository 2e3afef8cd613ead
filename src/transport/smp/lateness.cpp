#include "transport/smp/lateness.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr Duration wait_without_loss = 20ms;
constexpr Duration wait_after_loss = 4ms;
constexpr Duration loss_is_remembered_for = 5min;
// An SMP is late after this many times the slowest recent answer.
constexpr int margin = 2;

}  // namespace

void Lateness::answered(const Pacing::RoundTrip& trip) {
    if (trip.by_copy) {
        last_loss_ = trip.answered;
        return;
    }
    const Duration took = trip.answered - trip.last_sent;
    slowest_answer_ = std::max(took, slowest_answer_ - (slowest_answer_ / 256));

    // The fabric's figure soon forgets one slow device among many quick ones.
    const auto known = slow_devices_.find(trip.device);
    const Duration before = known == slow_devices_.end() ? Duration{} : known->second;
    if (const Duration slowest = std::max(took, before - (before / 16)); margin * slowest > wait_after_loss)
        slow_devices_[trip.device] = slowest;
    else if (known != slow_devices_.end())
        slow_devices_.erase(known);
}

void Lateness::tick(Instant now) {
    if (last_loss_ && now - *last_loss_ > loss_is_remembered_for) last_loss_.reset();
}

bool Lateness::calls_for_copy(std::uint64_t device, Duration waited, unsigned copies) const {
    // Where nothing is lost, a copy that goes unanswered too shows a silent device.
    if (copies > 0 && !last_loss_) return false;
    Duration wait = std::max(shortest_wait(), margin * slowest_answer_);
    if (const auto slow = slow_devices_.find(device); slow != slow_devices_.end())
        wait = std::max(wait, margin * slow->second);
    // Each packet is given twice as long as the one before.
    return waited >= wait * ((2 << copies) - 1);
}

Duration Lateness::shortest_wait() const { return last_loss_ ? wait_after_loss : wait_without_loss; }

}  // namespace weft
