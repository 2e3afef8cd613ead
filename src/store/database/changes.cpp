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

void Changes::put_event(std::uint64_t id, std::optional<Event> event) {
    // Removals pile up while the disk refuses them. The rows that those beyond this leave go at the next start.
    constexpr std::size_t most_unwritten = 10 * most_events;
    if (!event && events.size() > most_unwritten)
        events.erase(id);
    else
        events[id] = std::move(event);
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
    for (auto& [id, event] : later.events) put_event(id, std::move(event));
}

}  // namespace weft::store
