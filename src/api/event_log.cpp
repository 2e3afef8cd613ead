#include "api/event_log.hpp"

#include <algorithm>

namespace weft::api {

EventLog::EventLog(std::vector<store::Event> earlier) {
    for (store::Event& event : earlier) add(std::move(event));
}

store::Event EventLog::add(Severity severity, std::string_view line) {
    store::Event event{std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()), severity,
                       std::string(line)};
    add(event);
    return event;
}

void EventLog::add(store::Event event) {
    if (event.severity == Severity::debug) return;
    {
        const std::scoped_lock lock(mutex_);
        last_id_ = std::max(last_id_ + 1, static_cast<std::uint64_t>(event.time.time_since_epoch().count()) * 1000);
        if (entries_.size() >= store::most_events) entries_.pop_front();
        entries_.push_back({last_id_, std::move(event)});
    }
    added_.notify_all();
}

std::vector<EventLog::Entry> EventLog::since(std::uint64_t id, Severity least, std::size_t limit) const {
    std::vector<Entry> found;
    // Hold the lock for only a few entries at a time: the manager takes it for each line that it logs.
    constexpr std::size_t batch = 100;
    for (std::uint64_t before = UINT64_MAX; found.size() < limit;) {
        const std::scoped_lock lock(mutex_);
        auto entry = std::make_reverse_iterator(std::ranges::lower_bound(entries_, before, {}, &Entry::id));
        if (entry == entries_.rend() || entry->id <= id) break;
        for (std::size_t seen = 0; seen < batch && entry != entries_.rend() && entry->id > id && found.size() < limit;
             ++seen, ++entry) {
            if (entry->event.severity >= least) found.push_back(*entry);
            before = entry->id;
        }
    }
    std::ranges::reverse(found);
    return found;
}

std::uint64_t EventLog::last_id() const {
    const std::scoped_lock lock(mutex_);
    return last_id_;
}

void EventLog::await(std::uint64_t id, Duration limit) const {
    std::unique_lock lock(mutex_);
    added_.wait_for(lock, limit, [&] { return last_id_ > id; });
}

}  // namespace weft::api
