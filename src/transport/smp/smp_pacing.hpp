// SMPs travel on VL15, which has no flow control: a switch drops what it cannot buffer. So their window follows the
// losses, and keeps within the driver's limit. An overdue SMP gives up its place, so a silent node slows only itself.
#pragma once

#include "transport/engine/pacing.hpp"
#include "transport/smp/lateness.hpp"
#include "transport/smp/set_fence.hpp"
#include "transport/smp/window.hpp"
#include "transport/transport.hpp"

namespace weft {

// The driver lets out this many SMPs that await a response. More queue behind them, and their timeouts do not run.
inline constexpr unsigned most_outstanding_smps = 128;

class SmpPacing final : public Pacing {
public:
    explicit SmpPacing(Transport& port) : outstanding_(port.outstanding_smps()), fence_(port.stray_sets()) {}

    // A window of 0 is the widest that the driver allows.
    void configure(unsigned window, Duration timeout) override {
        window_.configure(window == 0 ? most_outstanding_smps : std::min(window, most_outstanding_smps), timeout);
    }

    bool has_room(InFlight in_flight) override {
        const bool driver_is_full = outstanding_.size() >= most_outstanding_smps;
        // A burst would follow an idle time, or the moment at which the driver's packets time out together.
        if (in_flight.on_time == 0 || driver_is_full) window_.narrow_to(in_flight.on_time);
        return !driver_is_full && in_flight.on_time < window_.size();
    }
    // Polls and copies leave a third of the driver's places to repairs.
    [[nodiscard]] bool has_room_to_spare() const override {
        return outstanding_.size() + (most_outstanding_smps / 3) < most_outstanding_smps;
    }
    [[nodiscard]] bool wants_copy(std::uint64_t device, Duration waited, unsigned copies) const override {
        return lateness_.calls_for_copy(device, waited, copies) && has_room_to_spare();
    }
    [[nodiscard]] Duration tick_interval() const override { return lateness_.shortest_wait() / 2; }
    [[nodiscard]] bool holds_back(const MadSubject& subject, bool is_set) const override {
        return fence_.holds_back(subject, is_set);
    }
    [[nodiscard]] const SetFence& fence() const { return fence_; }
    SetFence& fence() { return fence_; }

    void sent(std::uint32_t transaction, Instant deadline) override { outstanding_[transaction] = deadline; }
    void received(std::uint32_t transaction) override {
        outstanding_.erase(transaction);
        fence_.received(transaction);
    }
    void let_go_of_set(std::uint32_t transaction, const MadSubject& subject) override {
        if (const auto smp = outstanding_.find(transaction); smp != outstanding_.end())
            fence_.add({transaction, smp->second, subject});
    }
    void answered(const RoundTrip& trip) override {
        lateness_.answered(trip);
        window_.answered(trip.answered, trip.first_sent, trip.was_retried || trip.by_copy);
    }
    void became_overdue(InFlight in_flight) override { window_.narrow_to(in_flight.on_time); }
    void ran_out_of_requests(InFlight in_flight) override { window_.leave_unfilled(in_flight.on_time); }
    // The kernel does not report every loss, so an SMP also stops counting at its deadline.
    void tick(Instant now) override {
        absl::erase_if(outstanding_, [now](const auto& smp) { return smp.second <= now; });
        fence_.tick(now);
        lateness_.tick(now);
    }

private:
    OutstandingSmps& outstanding_;
    Window window_;
    Lateness lateness_;
    SetFence fence_;
};

}  // namespace weft
