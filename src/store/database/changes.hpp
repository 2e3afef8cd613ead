// Registrations and events that wait to be written to weft.db. A later change of a registration replaces an earlier.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "store/state.hpp"

namespace weft::store {

struct Changes {
    bool forget_registrations = false;  // drops all that the file has, before those below are applied
    // From key to record, as encode_registration() gives them. An empty record drops the registration.
    absl::flat_hash_map<std::string, std::string> registrations;
    absl::flat_hash_map<std::uint64_t, std::optional<Event>> events;  // by id; none drops the event

    // The changes that leave any file with just these registrations.
    static Changes to_hold_only(const Registrations& registrations);

    void keep(const Registration& registration);
    void drop(const Registration& registration);
    void put_event(std::uint64_t id, std::optional<Event> event);
    void add(Changes later);
    [[nodiscard]] bool empty() const { return !forget_registrations && registrations.empty() && events.empty(); }
};

}  // namespace weft::store
