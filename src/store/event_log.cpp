#include "store/event_log.hpp"

#include <algorithm>

namespace weft::store {

namespace {

constexpr std::uint64_t ids_per_millisecond = 1000;

std::uint64_t first_id_of(const Event& event) {
    return static_cast<std::uint64_t>(event.time.time_since_epoch().count()) * ids_per_millisecond;
}

}  // namespace

EventLog::EventLog(std::vector<Event> earlier, std::function<void(Event)> keep) {
    for (Event& event : earlier) event.manager.empty() ? add(std::move(event)) : adopt(event);
    keep_ = std::move(keep);
}

Event EventLog::add(Severity severity, std::string_view line) {
    Event event{std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()), severity,
                std::string(line)};
    add(event);
    return event;
}

void EventLog::add(Event event) {
    if (event.severity == Severity::debug) return;
    if (keep_) keep_(event);
    {
        const std::scoped_lock lock(mutex_);
        last_id_ = std::max(last_id_ + 1, first_id_of(event));
        if (entries_.size() >= most_events) entries_.pop_front();
        entries_.push_back({last_id_, std::move(event)});
    }
    added_.notify_all();
}

void EventLog::adopt(const Event& event) {
    {
        const std::scoped_lock lock(mutex_);
        std::uint64_t id = first_id_of(event);
        auto place = std::ranges::lower_bound(entries_, id, {}, &Entry::id);
        if (place == entries_.begin() && entries_.size() >= most_events) return;
        for (; place != entries_.end() && (place->id <= id || place->event.time == event.time); ++place) {
            if (place->event.time == event.time && place->event.text == event.text) return;
            id = place->id + 1;
        }
        entries_.insert(place, {id, event});
        if (entries_.size() > most_events) entries_.pop_front();
        last_id_ = std::max(last_id_, id);
    }
    if (keep_) keep_(event);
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

}  // namespace weft::store
