// Keeps the log's lines in memory, for clients of the API to search and to follow. Repeats are folded into one event,
// and when room runs out the kind of event that takes the most gives up its oldest, so a flood displaces only itself.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "store/event.hpp"

namespace weft::store {

// Any thread may call it.
class EventLog {
public:
    using Entry = NumberedEvent;
    // Is told of each event that is added, and with no event of each that is dropped. It must not log.
    using Keeper = std::function<void(std::uint64_t id, std::optional<Event>)>;

    static constexpr std::size_t most_bytes = std::size_t{8} << 20;
    // A repeat that comes later than this after the last is news again.
    static constexpr Duration longest_gap = 1h;
    // So many repeats stand by themselves, so that a cable that is replugged twice reads in the order that it happened.
    static constexpr unsigned unfolded_repeats = 2;

    explicit EventLog(std::vector<Entry> earlier = {}, Keeper keep = {});

    // Stamps the line with the time of day. Debug lines are not kept.
    void add(Severity severity, std::string_view line, const Mentions& about = {});
    // A repeat takes the place of the event that it is folded into, under a new id, so that followers see it.
    void add(Event event);
    // Puts an event of a peer's in its place by time, unless it is there already.
    void adopt(const Event& event);

    // The events that come after that id and are wanted, the oldest first. It stops at the newest `limit`.
    [[nodiscard]] std::vector<Entry> since(std::uint64_t id, const std::function<bool(const Event&)>& is_wanted,
                                           std::size_t limit = SIZE_MAX) const;
    // The same, for those that are at least that severe.
    [[nodiscard]] std::vector<Entry> since(std::uint64_t id, Severity least, std::size_t limit) const;
    [[nodiscard]] bool holds(std::uint64_t id) const;
    [[nodiscard]] std::uint64_t last_id() const;
    // Returns when there is an event after that id, or the time is up.
    void await(std::uint64_t id, Duration limit) const;

private:
    struct Kind {
        std::set<std::uint64_t> ids;
        std::size_t bytes = 0;
    };
    struct Repeats {
        std::uint64_t last_id = 0;
        unsigned count = 0;
    };

    void index(std::uint64_t id, Event event);
    void insert(std::uint64_t id, Event event);
    void erase(std::uint64_t id);
    void make_room();
    [[nodiscard]] unsigned repeats_before(const Event& event, std::size_t gist) const;

    Keeper keep_;
    mutable std::mutex mutex_;  // guards the rest
    mutable std::condition_variable added_;
    std::map<std::uint64_t, std::shared_ptr<const Event>> events_;
    absl::flat_hash_map<std::string, Kind> kinds_;
    absl::flat_hash_map<std::size_t, Repeats> repeats_;                              // of our own events, by gist
    absl::flat_hash_map<std::pair<std::uint64_t, std::size_t>, std::uint64_t> ids_;  // by series and gist
    std::size_t bytes_ = 0;
    std::uint64_t last_id_ = 0;
};

// Cuts the events down to `limit`, keeping their order. The newest few stay, and each kind of the last week has its
// turn at the other places, the most severe first.
void keep_varied(std::vector<NumberedEvent>& events, std::size_t limit);

}  // namespace weft::store
