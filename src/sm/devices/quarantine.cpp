#include "sm/devices/quarantine.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

constexpr unsigned failures_when_faulty = 2;
constexpr unsigned failures_when_set_aside = 4;
// Most first failures come from a dead cable on the way, and the next pass finds that in less.
constexpr Duration retry_delay = 100ms;
constexpr Duration first_ping_delay = 1s;
constexpr Duration longest_ping_delay = 30s;

constexpr unsigned flaps_when_held = 3;
constexpr Duration flap_memory = 1min;
constexpr Duration first_cable_hold = 10s;
constexpr Duration longest_cable_hold = 10min;

void keep_sooner(std::optional<Instant>& soonest, Instant candidate) {
    if (!soonest || candidate < *soonest) soonest = candidate;
}

}  // namespace

void Quarantine::hold(Target target, Instant now) {
    Device& device = devices_[key(target)];
    device.held = true;
    device.ping_due = now + retry_delay;
    if (++device.failures < failures_when_faulty) return;
    const unsigned doublings = std::min(device.failures - failures_when_faulty, 10U);
    device.ping_due = now + std::min(first_ping_delay * (1 << doublings), longest_ping_delay);
}

void Quarantine::set_aside(Target target, Instant now) {
    unsigned& failures = devices_[key(target)].failures;
    failures = std::max(failures, failures_when_set_aside - 1);
    hold(target, now);
}

bool Quarantine::holds(Target target) const {
    const auto found = devices_.find(key(target));
    return found != devices_.end() && found->second.held;
}

bool Quarantine::is_faulty(Target target) const {
    const auto found = devices_.find(key(target));
    return found != devices_.end() && found->second.failures >= failures_when_faulty;
}

bool Quarantine::awaits_a_retry() const {
    return std::ranges::any_of(devices_,
                               [](const auto& entry) { return entry.second.failures < failures_when_faulty; });
}

std::vector<Target> Quarantine::faulty() const {
    std::vector<Target> targets;
    for (const auto& [at, device] : devices_)
        if (at && device.held && device.failures >= failures_when_faulty) targets.push_back(beyond(at));
    return targets;
}

std::vector<Target> Quarantine::take_due(Instant now) {
    std::vector<Target> due;
    for (auto& [at, device] : devices_) {
        if (!device.ping_due || *device.ping_due > now) continue;
        device.ping_due.reset();
        due.push_back(beyond(at));
    }
    return due;
}

std::optional<Instant> Quarantine::next_due() const {
    std::optional<Instant> soonest;
    for (const auto& [at, device] : devices_)
        if (device.ping_due) keep_sooner(soonest, *device.ping_due);
    return soonest;
}

void Quarantine::release(Target target) {
    const auto found = devices_.find(key(target));
    if (found != devices_.end()) found->second = {.failures = found->second.failures};
}

std::vector<Target> Quarantine::end_probations() {
    std::vector<Target> recovered;
    std::erase_if(devices_, [&](const auto& entry) {
        if (!entry.second.held && entry.second.failures >= failures_when_faulty)
            recovered.push_back(beyond(entry.first));
        return !entry.second.held;
    });
    return recovered;
}

std::optional<Duration> Quarantine::note_flap(PortRef end, PortRef other_end, Instant now) {
    Cable& cable = cables_[std::min(end, other_end)];
    if (now > std::max(cable.last_flap, cable.held_until) + std::max(flap_memory, cable.hold)) cable = {};
    cable.last_flap = now;
    if (++cable.flaps < flaps_when_held) return std::nullopt;
    if (now >= cable.held_until) cable.hold = std::clamp(cable.hold * 2, first_cable_hold, longest_cable_hold);
    cable.held_until = now + cable.hold;
    return cable.hold;
}

bool Quarantine::is_flapping(PortRef end, PortRef other_end, Instant now) const {
    const auto found = cables_.find(std::min(end, other_end));
    return found != cables_.end() && found->second.held_until > now;
}

std::vector<PortRef> Quarantine::flapping_cables(Instant now) const {
    std::vector<PortRef> ends;
    for (const auto& [end, cable] : cables_)
        if (cable.held_until > now) ends.push_back(end);
    return ends;
}

std::optional<Instant> Quarantine::next_cable_release(Instant now) const {
    std::optional<Instant> soonest;
    for (const auto& [end, cable] : cables_)
        if (cable.held_until > now) keep_sooner(soonest, cable.held_until);
    return soonest;
}

}  // namespace weft::sm
