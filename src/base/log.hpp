// Logging. Every line is escaped, since it may quote text that a host or a file supplied.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "base/time.hpp"

namespace weft {

enum class Severity { debug, info, warning, error };

// Turns messages into lines that are safe to print and hands them to a sink. Thread-safe if the sink is.
class Log {
public:
    using Sink = std::function<void(Severity, std::string_view line)>;

    explicit Log(Sink sink) : sink_(std::move(sink)) {}

    template <class... Args>
    void debug(fmt::format_string<Args...> text, Args&&... args) const {
        write(Severity::debug, text, fmt::make_format_args(args...));
    }

    template <class... Args>
    void info(fmt::format_string<Args...> text, Args&&... args) const {
        write(Severity::info, text, fmt::make_format_args(args...));
    }

    void report(const Diagnostic& diagnostic) const;

private:
    void write(Severity severity, fmt::string_view text, fmt::format_args args) const;

    Sink sink_;
};

// For warnings that the fabric or a host can provoke without end. Each is logged once, and then at growing intervals
// with a count of its repeats. Each code also has a limit of lines a minute. For one thread.
class ThrottledLog {
public:
    explicit ThrottledLog(const Log& log) : log_(&log) {}

    // A message is a repeat if it has the same code and `subject`, which is usually a GUID.
    void report(Instant now, std::uint64_t subject, Diagnostic diagnostic);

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
