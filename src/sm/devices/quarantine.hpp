// Remembers which devices have failed and which cables flap, and for how long to keep away from each. A delay grows
// with each repetition, up to a limit.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "transport/smp/request.hpp"

namespace weft::sm {

class Quarantine {
public:
    // A device that failed is held, and left alone, until it answers a ping.
    void hold(Target target, Instant now);
    // For a device that answers, but cannot be used. It is held as if it had failed several times.
    void set_aside(Target target, Instant now);
    [[nodiscard]] bool holds(Target target) const;
    // It has failed twice running, so it was no accident.
    [[nodiscard]] bool is_faulty(Target target) const;
    [[nodiscard]] bool remembers(Target target) const { return devices_.contains(key(target)); }
    // Whether some device has failed once, and it is not known yet if that was an accident.
    [[nodiscard]] bool awaits_a_retry() const;
    // The faulty devices that are being held.
    [[nodiscard]] std::vector<Target> faulty() const;

    // The held devices whose ping is due. Each is returned once, and must then be held again or released.
    std::vector<Target> take_due(Instant now);
    [[nodiscard]] std::optional<Instant> next_due() const;
    // The device may be used again, on probation: another failure brings a longer delay.
    void release(Target target);
    // Forgets the failures of all released devices. Returns those that had been faulty.
    std::vector<Target> end_probations();
    void forget(Target target) { devices_.erase(key(target)); }

    // A cable, named by either end, has lost its link. If that makes it a flapping one, returns how long it must now
    // stay up to be trusted again.
    std::optional<Duration> note_flap(PortRef end, PortRef other_end, Instant now);
    [[nodiscard]] bool is_flapping(PortRef end, PortRef other_end, Instant now) const;
    // One end of each such cable.
    [[nodiscard]] std::vector<PortRef> flapping_cables(Instant now) const;
    // How often such a cable has lost its link, by that end.
    [[nodiscard]] unsigned flaps_of(PortRef end) const { return cables_.at(end).flaps; }
    [[nodiscard]] std::optional<Instant> next_cable_release(Instant now) const;

private:
    struct Device {
        unsigned failures = 0;
        bool held = false;
        std::optional<Instant> ping_due;
    };

    struct Cable {
        unsigned flaps = 0;
        Instant last_flap;
        Duration hold{};
        Instant held_until;
    };

    static PortRef key(Target target) { return {target.via, target.exit}; }

    std::map<PortRef, Device> devices_;
    std::map<PortRef, Cable> cables_;
};

}  // namespace weft::sm
