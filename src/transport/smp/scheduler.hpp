// Sends directed-route SMPs: the request engine, with the pacing and the addressing that SMPs need.
#pragma once

#include "transport/engine/request_engine.hpp"
#include "transport/smp/request.hpp"
#include "transport/smp/smp_pacing.hpp"

namespace weft {

// Gives each target's directed route and M_Key. It is asked at every try, so a retry follows a route that has changed.
class Addressing {
public:
    virtual ~Addressing() = default;

    // None if the target cannot be reached.
    virtual std::optional<wire::DirectedRoute> route_to(Target target) = 0;
    virtual std::uint64_t key_for(Target target) = 0;
    // A try went unanswered, and another follows.
    virtual void try_another_way(Target target) = 0;
    // What came of each try, and the M_Key that it carried.
    virtual void answered(const SmpRequest::Question& /*question*/, std::uint64_t /*key*/, wire::Bytes /*sent*/,
                          wire::Bytes /*reply*/) {}
    virtual void unanswered(Target /*target*/, std::uint64_t /*key*/) {}
};

// For one thread. It must outlive its requests.
class Scheduler {
public:
    using Settings = RequestEngine::Settings;  // a window of 0 is the widest that the driver allows
    using Counters = RequestEngine::Counters;

    Scheduler(EventLoop& loop, Transport& transport, Addressing& addressing, const Settings& settings)
        : addressing_(addressing), pacing_(transport), engine_(loop, transport, pacing_, settings) {}

    template <class Attribute>
    SmpRequestFor<Attribute> get(Target target, std::uint32_t modifier = 0, Effort effort = Effort::full) {
        return {*this, {target, wire::Method::get, Attribute::id, modifier, effort}, {}};
    }

    template <class Attribute>
    SmpRequestFor<Attribute> set(Target target, const Attribute& value, std::uint32_t modifier = 0,
                                 Effort effort = Effort::full) {
        return {*this, {target, wire::Method::set, Attribute::id, modifier, effort}, wire::payload_of(value)};
    }

    // Until when an eager Set that has been answered may take effect once more. None if it cannot.
    template <class Attribute>
    [[nodiscard]] std::optional<Instant> unsettled_until(Target target, std::uint32_t modifier = 0) const {
        return pacing_.fence().unsettled_until(subject_of(target, Attribute::id, modifier));
    }

    // Whether any Set that nobody waits for may still take effect.
    bool has_stray_sets(Instant now) {
        pacing_.fence().tick(now);  // an idle engine does not
        return !pacing_.fence().empty();
    }

    // Takes a directed-route response, or one of our requests that the kernel gave up on. It may resume a coroutine.
    void receive(wire::Bytes mad, bool timed_out) { engine_.receive(mad, timed_out); }
    // Takes new windows and timeouts.
    void adjust(const Settings& settings) { engine_.adjust(settings); }
    [[nodiscard]] const Counters& counters() const { return engine_.counters(); }

private:
    friend class SmpRequest;

    Addressing& addressing_;
    SmpPacing pacing_;
    RequestEngine engine_;
};

}  // namespace weft
