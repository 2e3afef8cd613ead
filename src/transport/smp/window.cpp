#include "transport/smp/window.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr unsigned smallest_size = 4;
constexpr unsigned first_size = 32;
constexpr unsigned harmless_burst = 8;
// Up to this size each answer opens one more place, which doubles a burst in each round trip. Beyond it, every second.
constexpr unsigned doubles_until = 3 * harmless_burst;
// The window grows only after a round that has really used it: this many answers for each of its places.
constexpr unsigned answers_per_place = 4;
// A host handles no more than about one SMP in this time. A higher rate only fills the buffers of relaying switches.
constexpr Duration time_per_smp = 10us;

}  // namespace

void Window::configure(unsigned limit, Duration timeout) {
    size_ = std::min(limit, size_ == 0 ? first_size : size_);
    limit_ = limit;
    round_ = timeout * 3 / 2;
}

unsigned Window::size() const { return std::min({size_, opening_, useful_size()}); }

unsigned Window::useful_size() const {
    return static_cast<unsigned>(std::clamp<Duration::rep>(answer_time_ / time_per_smp, first_size, UINT16_MAX));
}

void Window::narrow_to(unsigned in_use) { opening_ = std::max(in_use, harmless_burst); }

void Window::leave_unfilled(unsigned in_use) { opening_ = std::min(opening_, in_use + harmless_burst); }

void Window::answered(Instant now, Instant first_sent, bool after_loss) {
    if (!after_loss) answer_time_ += (now - first_sent - answer_time_) / 16;
    const bool widens = opening_ < doubles_until || ++late_openings_ % 2 == 0;
    opening_ = std::min({opening_ + (widens ? 1 : 0), size_, useful_size()});
    // A request that left before the window last shrank says nothing about its present size.
    if (first_sent < shrunk_) return;
    if (now - round_began_ >= round_) {
        end_round();
        begin_round(now);
    }
    ++answers_;
    losses_ += after_loss;
    if (after_loss && size_ > smallest_size && loses_too_much()) shrink(now);
}

void Window::begin_round(Instant when) {
    round_began_ = when;
    answers_ = losses_ = 0;
}

void Window::end_round() {
    if (answers_ < std::uint64_t{answers_per_place} * size_) return;
    if (losses_ == 0) usual_loss_ /= 2;
    if (losses_ > 0 && size_ <= smallest_size) {
        usual_loss_ = static_cast<double>(losses_) / static_cast<double>(answers_);
        known_to_lose_ = 0;
    }
    const unsigned bold = size_ + (size_ / 2) + 1;
    size_ = std::min(limit_, known_to_lose_ == 0 || bold < known_to_lose_ ? bold : size_ + 1);
    if (size_ > known_to_lose_) known_to_lose_ = 0;
}

bool Window::loses_too_much() const {
    const double expected = usual_loss_ * static_cast<double>(answers_);
    // The margin allows for chance, and for retries, whose answers come in bunches.
    return static_cast<double>(losses_) > (2 * expected) + std::min(8.0, 2000 * usual_loss_);
}

void Window::shrink(Instant now) {
    known_to_lose_ = std::min(size_, useful_size());
    size_ = std::max(known_to_lose_ / 2, smallest_size);
    shrunk_ = now;
    begin_round(now);
}

}  // namespace weft
