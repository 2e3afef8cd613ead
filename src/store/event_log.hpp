// Keeps the latest log lines in memory, for clients of the API to list and to follow.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "store/state.hpp"

namespace weft::store {

// Any thread may call it.
class EventLog {
public:
    struct Entry {
        std::uint64_t id = 0;  // made from the time, so that it means the same after a restart
        Event event;
    };

    // `keep` is given each new event, to store it.
    explicit EventLog(std::vector<Event> earlier = {}, std::function<void(Event)> keep = {});

    // Stamps the line with the time of day, and returns it. Debug lines are not kept.
    Event add(Severity severity, std::string_view line);
    void add(Event event);
    // Puts an event of a peer's in its place by time, unless it is there already.
    void adopt(const Event& event);

    // The last `limit` events that come after that id and are at least that severe, the oldest first.
    [[nodiscard]] std::vector<Entry> since(std::uint64_t id, Severity least, std::size_t limit) const;
    [[nodiscard]] std::uint64_t last_id() const;
    // Returns when there is an event after that id, or the time is up.
    void await(std::uint64_t id, Duration limit) const;

private:
    std::function<void(Event)> keep_;
    mutable std::mutex mutex_;
    mutable std::condition_variable added_;
    std::deque<Entry> entries_;
    std::uint64_t last_id_ = 0;
};

}  // namespace weft::store
