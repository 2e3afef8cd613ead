#include "store/event_log.hpp"

#include <algorithm>
#include <utility>

namespace weft::store {

namespace {

constexpr std::uint64_t ids_per_millisecond = 1000;

std::uint64_t first_id_of(const Event& event) {
    return static_cast<std::uint64_t>(event.time.time_since_epoch().count()) * ids_per_millisecond;
}

std::size_t bytes_of(const Event& event) {
    std::size_t bytes = sizeof event + event.text.size();
    for (const Mention& each : event.about) bytes += sizeof each + each.description.size();
    return bytes;
}

}  // namespace

EventLog::EventLog(std::vector<Entry> earlier, Keeper keep) : keep_(std::move(keep)) {
    for (auto& [id, event] : earlier) {
        if (event.series != 0) {
            index(id, std::move(event));
            continue;
        }
        // Release 0.1.0 numbered its rows from 1.
        if (keep_) keep_(id, std::nullopt);
        const std::uint64_t new_id = event.series = std::max(last_id_ + 1, first_id_of(event));
        insert(new_id, std::move(event));
    }
    make_room();
}

void EventLog::add(Severity severity, std::string_view line, const Mentions& about) {
    add({.time = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()),
         .severity = severity,
         .text = std::string(line),
         .about = about});
}

void EventLog::add(Event event) {
    if (event.severity == Severity::debug) return;
    const std::size_t gist = event.gist();
    {
        const std::scoped_lock lock(mutex_);
        const std::uint64_t id = event.series = std::max(last_id_ + 1, first_id_of(event));
        std::optional<std::uint64_t> folded;
        if (repeats_before(event, gist) > unfolded_repeats) {
            folded = repeats_.at(gist).last_id;
            const Event& before = *events_.at(*folded);
            event.count += before.count;
            event.series = before.series;
            event.first_time = before.first_time;
        }
        insert(id, std::move(event));
        if (folded) erase(*folded);
        make_room();
    }
    added_.notify_all();
}

void EventLog::adopt(const Event& event) {
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = ids_.find(std::pair(event.series, event.gist())); known != ids_.end()) {
            if (events_.at(known->second)->count >= event.count) return;
            erase(known->second);
        }
        std::uint64_t id = std::max(
            {first_id_of(event), std::min(event.series, first_id_of(event) + ids_per_millisecond), std::uint64_t{1}});
        for (auto taken = events_.find(id); taken != events_.end() && taken->first == id; ++taken) ++id;
        insert(id, event);
        make_room();
    }
    added_.notify_all();
}

unsigned EventLog::repeats_before(const Event& event, std::size_t gist) const {
    const auto repeats = repeats_.find(gist);
    if (repeats == repeats_.end()) return 0;
    const Event::Time last = events_.at(repeats->second.last_id)->time;
    return event.time >= last && event.time <= last + std::chrono::floor<std::chrono::seconds>(longest_gap)
               ? repeats->second.count
               : 0;
}

void EventLog::index(std::uint64_t id, Event event) {
    if (events_.contains(id)) return;
    const std::size_t gist = event.gist(), bytes = bytes_of(event);
    if (event.manager.empty()) {
        const unsigned before = std::min(repeats_before(event, gist), unfolded_repeats);
        repeats_[gist] = {id, event.count > 1 ? unfolded_repeats + 1 : before + 1};
    }
    ids_[{event.series, gist}] = id;
    Kind& kind = kinds_[std::string(event.kind())];
    kind.ids.insert(id);
    kind.bytes += bytes;
    bytes_ += bytes;
    last_id_ = std::max(last_id_, id);
    events_.emplace(id, std::make_shared<const Event>(std::move(event)));
}

void EventLog::insert(std::uint64_t id, Event event) {
    if (keep_) keep_(id, event);
    index(id, std::move(event));
}

void EventLog::erase(std::uint64_t id) {
    if (keep_) keep_(id, std::nullopt);
    const std::shared_ptr<const Event> event = events_.at(id);
    events_.erase(id);
    const std::size_t gist = event->gist(), bytes = bytes_of(*event);
    if (const auto repeats = repeats_.find(gist); repeats != repeats_.end() && repeats->second.last_id == id)
        repeats_.erase(repeats);
    if (const auto known = ids_.find(std::pair(event->series, gist)); known != ids_.end() && known->second == id)
        ids_.erase(known);
    const auto kind = kinds_.find(std::string(event->kind()));
    kind->second.ids.erase(id);
    kind->second.bytes -= bytes;
    if (kind->second.ids.empty()) kinds_.erase(kind);
    bytes_ -= bytes;
}

void EventLog::make_room() {
    while (events_.size() > most_events || bytes_ > most_bytes) {
        const auto largest = std::ranges::max_element(kinds_, {}, [this](const auto& named) {
            const Kind& kind = named.second;
            return std::pair(bytes_ > most_bytes ? kind.bytes : kind.ids.size(), UINT64_MAX - *kind.ids.begin());
        });
        erase(*largest->second.ids.begin());
    }
}

std::vector<EventLog::Entry> EventLog::since(std::uint64_t id, const std::function<bool(const Event&)>& is_wanted,
                                             std::size_t limit) const {
    // Hold the lock for only a few entries at a time: the manager takes it for each line that it logs.
    constexpr std::size_t batch_size = 100;
    std::vector<Entry> found;
    std::vector<std::pair<std::uint64_t, std::shared_ptr<const Event>>> batch;
    for (std::uint64_t before = UINT64_MAX; found.size() < limit; before = batch.back().first) {
        batch.clear();
        {
            const std::scoped_lock lock(mutex_);
            for (auto each = std::make_reverse_iterator(events_.lower_bound(before));
                 each != events_.rend() && each->first > id && batch.size() < batch_size; ++each)
                batch.emplace_back(*each);
        }
        if (batch.empty()) break;
        for (const auto& [number, event] : batch)
            if (found.size() < limit && is_wanted(*event)) found.push_back({number, *event});
    }
    std::ranges::reverse(found);
    return found;
}

std::vector<EventLog::Entry> EventLog::since(std::uint64_t id, Severity least, std::size_t limit) const {
    return since(id, [least](const Event& event) { return event.severity >= least; }, limit);
}

bool EventLog::holds(std::uint64_t id) const {
    const std::scoped_lock lock(mutex_);
    return events_.contains(id);
}

std::uint64_t EventLog::last_id() const {
    const std::scoped_lock lock(mutex_);
    return last_id_;
}

void EventLog::await(std::uint64_t id, Duration limit) const {
    std::unique_lock lock(mutex_);
    added_.wait_for(lock, limit, [&] { return last_id_ > id; });
}

void keep_varied(std::vector<NumberedEvent>& events, std::size_t limit) {
    if (events.size() <= limit) return;
    const Event::Time week_began = events.back().event.time - std::chrono::weeks(1);
    // The lesser claim is the better: the turn, then how harmless it is, then how many are newer.
    std::vector<std::tuple<std::size_t, int, std::size_t>> claims;
    std::map<std::string_view, std::size_t> turns;
    for (std::size_t newer = 0; newer < events.size(); ++newer) {
        const Event& event = events[events.size() - 1 - newer].event;
        const std::size_t turn = ++turns[event.kind()];
        if (newer * 4 < limit)
            claims.emplace_back(0, 0, newer);
        else if (event.time < week_began)
            claims.emplace_back(SIZE_MAX, 0, newer);
        else
            claims.emplace_back(turn, -static_cast<int>(event.severity), newer);
    }
    std::ranges::sort(claims);
    std::vector<NumberedEvent> kept;
    kept.reserve(limit);
    for (std::size_t place = 0; place < limit; ++place)
        kept.push_back(std::move(events[events.size() - 1 - std::get<2>(claims[place])]));
    std::ranges::sort(kept, {}, &NumberedEvent::id);
    events = std::move(kept);
}

}  // namespace weft::store
