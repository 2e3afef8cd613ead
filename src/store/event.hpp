// A line of the log as it is kept for `weft events` and the web page, and what can be read from its text.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/log.hpp"

namespace weft::store {

struct Event {
    using Time = std::chrono::sys_time<std::chrono::milliseconds>;

    Time time;  // of the last repeat
    Severity severity{};
    std::string text;     // it begins with the code, if it has one
    std::string manager;  // empty unless it is from a peer's log
    Mentions about;
    std::uint64_t count = 1;
    // The id that its manager gave the first of its repeats. It stays when more are folded in, and on a peer.
    std::uint64_t series = 0;
    Time first_time = time;

    bool operator==(const Event&) const = default;

    // Empty if it has none.
    [[nodiscard]] std::string_view code() const;
    // Events of one kind compete with each other for room, and not with the rest. There are few kinds.
    [[nodiscard]] std::string_view kind() const;
    // Equal for events that say the same of the same nodes, whatever each took in time and packets.
    [[nodiscard]] std::size_t gist() const;
};

struct NumberedEvent {
    std::uint64_t id = 0;  // made from the time, so that it means the same after a restart
    Event event;
};

inline constexpr std::size_t most_events = 10'000;

// For weft.db and for peers.
std::string pack_mentions(const Mentions& about);
// Empty if the bytes are damaged.
Mentions unpack_mentions(std::string_view bytes);

}  // namespace weft::store
