#include "store/database/changes.hpp"

namespace weft::store {

Changes Changes::to_hold_only(const Registrations& registrations) {
    Changes changes{.forget_registrations = true};
    for (const Registration& registration : registrations) changes.keep(registration);
    return changes;
}

void Changes::keep(const Registration& registration) {
    auto [key, record] = encode_registration(registration);
    registrations[std::move(key)] = std::move(record);
}

void Changes::drop(const Registration& registration) { registrations[encode_registration(registration).key].clear(); }

void Changes::add(Event event) {
    if (events.size() >= 2 * most_events) events.erase(events.begin(), events.end() - most_events);
    events.push_back(std::move(event));
}

void Changes::add(Changes later) {
    // Changes pile up while the disk refuses them. Rather than run out of memory, give up the stored registrations:
    // hosts repeat theirs after a restart.
    constexpr std::size_t most_unwritten = 1 << 20;
    if (later.forget_registrations || registrations.size() > most_unwritten) {
        forget_registrations = true;
        registrations.clear();
    }
    for (auto& [key, record] : later.registrations) registrations[key] = std::move(record);
    for (Event& event : later.events) add(std::move(event));
}

}  // namespace weft::store
