// Logging. Every line is escaped, since it may quote text that a host or a file supplied.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/ids.hpp"
#include "base/time.hpp"

namespace weft {

enum class Severity { debug, info, warning, error };

// A node that a message is about, by which `weft events --node` finds it. It holds the description as well as the
// GUIDs, since the node may be long gone by then. fabric/mentions.hpp makes these.
struct Mention {
    Guid node;
    std::string description;
    Guid port;  // none unless one port of an adapter is meant

    bool operator==(const Mention&) const = default;
};
using Mentions = std::vector<Mention>;

// Turns messages into lines that are safe to print and hands them to a sink. Thread-safe if the sink is.
class Log {
public:
    using Sink = std::function<void(Severity, std::string_view line)>;
    // Gets every line but those for debugging, to keep it as an event.
    using EventSink = std::function<void(Severity, std::string_view line, const Mentions&)>;

    explicit Log(Sink sink, EventSink events = {}) : sink_(std::move(sink)), events_(std::move(events)) {}

    template <class... Args>
    void debug(fmt::format_string<Args...> text, Args&&... args) const {
        write(Severity::debug, text, fmt::make_format_args(args...));
    }

    template <class... Args>
    void info(fmt::format_string<Args...> text, Args&&... args) const {
        write(Severity::info, text, fmt::make_format_args(args...));
    }

    template <class... Args>
    void info(const Mentions& about, fmt::format_string<Args...> text, Args&&... args) const {
        write(Severity::info, text, fmt::make_format_args(args...), about);
    }

    void report(const Diagnostic& diagnostic, const Mentions& about = {}) const;
    // Only as an event, where repeats are folded: for what a line of the log sums up.
    void record(const Diagnostic& diagnostic, const Mentions& about) const;

private:
    void write(Severity severity, fmt::string_view text, fmt::format_args args, const Mentions& about = {}) const;

    Sink sink_;
    EventSink events_;
};

// For warnings that the fabric or a host can provoke without end. Each is logged once, and then at growing intervals
// with a count of its repeats. Each code also has a limit of lines a minute. For one thread.
class ThrottledLog {
public:
    explicit ThrottledLog(const Log& log) : log_(&log) {}

    // A message is a repeat if it has the same code and `subject`, which is usually a GUID.
    void report(Instant now, std::uint64_t subject, Diagnostic diagnostic, const Mentions& about = {});

    // Call it when the subject's trouble has ended, so that a new one is logged at once. Returns whether anything had
    // been reported about it.
    bool forget(std::uint64_t subject);

private:
    struct Repeats {
        Instant next;
        Duration interval{};
        std::uint64_t suppressed = 0;
    };
    struct Budget {
        Instant renewed;
        unsigned left = 0;
        std::uint64_t suppressed = 0;
    };

    const Log* log_;
    absl::flat_hash_map<std::uint64_t, absl::flat_hash_map<std::string, Repeats>> repeats_;
    absl::flat_hash_map<std::string, Budget> budgets_;
};

}  // namespace weft
