#include "base/log.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr Duration first_interval = 10min;
constexpr Duration longest_interval = 24h;
constexpr unsigned lines_per_minute = 50;
constexpr std::size_t most_subjects = 100'000;

Severity severity_of(Code code) {
    return code.text()[0] == 'I' ? Severity::info : code.is_warning() ? Severity::warning : Severity::error;
}

}  // namespace

void Log::report(const Diagnostic& diagnostic, const Mentions& about) const {
    sink_(severity_of(diagnostic.code), to_string(diagnostic));
    record(diagnostic, about);
}

void Log::record(const Diagnostic& diagnostic, const Mentions& about) const {
    if (events_) events_(severity_of(diagnostic.code), to_string(diagnostic), about);
}

void Log::write(Severity severity, fmt::string_view text, fmt::format_args args, const Mentions& about) const {
    const std::string line = printable(fmt::vformat(text, args));
    sink_(severity, line);
    if (events_ && severity != Severity::debug) events_(severity, line, about);
}

void ThrottledLog::report(Instant now, std::uint64_t subject, Diagnostic diagnostic, const Mentions& about) {
    if (repeats_.size() >= most_subjects) repeats_.clear();
    const std::string code(diagnostic.code.text());

    Repeats& repeats = repeats_[subject][code];
    if (now < repeats.next) {
        ++repeats.suppressed;
        return;
    }
    repeats.interval = std::clamp(repeats.interval * 4, first_interval, longest_interval);
    repeats.next = now + repeats.interval;

    Budget& budget = budgets_[code];
    if (now >= budget.renewed) budget = {now + 1min, lines_per_minute, budget.suppressed};
    if (budget.left == 0) {
        ++budget.suppressed;
        return;
    }
    if (const auto again = std::exchange(repeats.suppressed, 0))
        diagnostic.cause += fmt::format(" ({} since this was last logged.)", counted(again + 1, "time"));
    if (const auto others = std::exchange(budget.suppressed, 0))
        diagnostic.cause += fmt::format(" ({} like this not logged.)", counted(others, "message"));
    if (--budget.left == 0) diagnostic.cause += " (More like this in the next minute are only counted.)";
    log_->report(diagnostic, about);
}

bool ThrottledLog::forget(std::uint64_t subject) { return repeats_.erase(subject) > 0; }

}  // namespace weft
