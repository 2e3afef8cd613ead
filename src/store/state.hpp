// All that a manager finds in its cache folder when it starts.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "store/registrations.hpp"
#include "store/storage.hpp"

namespace weft::store {

// A line of the log, kept for `weft events` and the web page.
struct Event {
    std::chrono::sys_time<std::chrono::milliseconds> time;
    Severity severity{};
    std::string text;
    std::string manager;  // empty unless it is from a peer's log

    bool operator==(const Event&) const = default;
};
inline constexpr std::size_t most_events = 10'000;

struct State {
    Storage::Values values;
    std::vector<Update> journal;  // whole topics
    Registrations registrations;
    std::vector<Event> events;  // the oldest first
};

}  // namespace weft::store
