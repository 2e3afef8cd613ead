// Tells a RequestEngine how many packets may be in flight. This base class is a fixed window, which is all that a class
// needs whose MADs travel on a data VL: those have flow control. SMPs have none, and override it.
#pragma once

#include <cstdint>

#include "base/time.hpp"
#include "transport/transport.hpp"

namespace weft {

class Pacing {
public:
    struct InFlight {
        unsigned all = 0;
        unsigned on_time = 0;  // of those, the ones that are not overdue
    };
    struct RoundTrip {
        Instant first_sent, last_sent, answered;
        bool was_retried = false;
        bool by_copy = false;  // it was a copy of the last try that was answered
        std::uint64_t device = 0;
    };

    virtual ~Pacing() = default;

    // A window of 0 lets nothing out.
    virtual void configure(unsigned window, Duration /*timeout*/) { fixed_window_ = window; }

    virtual bool has_room(InFlight in_flight) { return in_flight.all < fixed_window_; }
    // Whether that room may go to a background request.
    [[nodiscard]] virtual bool has_room_to_spare() const { return true; }
    // Whether a try that has waited this long for its answer, and has been copied so often, is to be sent again.
    [[nodiscard]] virtual bool wants_copy(std::uint64_t /*device*/, Duration /*waited*/, unsigned /*copies*/) const {
        return false;
    }
    // How often the engine looks for late requests.
    [[nodiscard]] virtual Duration tick_interval() const { return 10ms; }
    // Whether a new request must not leave yet. It is asked again at each tick.
    [[nodiscard]] virtual bool holds_back(const MadSubject& /*subject*/, bool /*is_set*/) const { return false; }

    // The engine reports each of these events.
    virtual void sent(std::uint32_t /*transaction*/, Instant /*deadline*/) {}
    virtual void received(std::uint32_t /*transaction*/) {}  // even for a request that was cancelled
    // Nobody waits for this packet of a Set any more, whether or not it was answered.
    virtual void let_go_of_set(std::uint32_t /*transaction*/, const MadSubject& /*subject*/) {}
    virtual void answered(const RoundTrip& /*trip*/) {}
    virtual void became_overdue(InFlight /*in_flight*/) {}
    virtual void ran_out_of_requests(InFlight /*in_flight*/) {}
    virtual void tick(Instant /*now*/) {}

private:
    unsigned fixed_window_ = 0;
};

}  // namespace weft
