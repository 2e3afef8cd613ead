#include "apps/weftd/reloading.hpp"

namespace weft {

Reloading::Reloading(Reloader& reloader, Manager& manager, const Log& log, std::function<void(const Config&)> accepted)
    : reloader_(reloader), manager_(manager), log_(log), accepted_(std::move(accepted)) {}

void Reloading::hand_over(Reloader::Outcome outcome) {
    manager_.reconfigure(reloader_.config());
    if (outcome == Reloader::Outcome::changed) accepted_(*reloader_.config());
}

Result<api::Sources::Reloaded, Diagnostics> Reloading::reload() {
    const std::scoped_lock lock(mutex_);
    const Reloader::Outcome outcome = reloader_.reload(log_);
    if (outcome == Reloader::Outcome::refused) return reloader_.findings();
    hand_over(outcome);
    return api::Sources::Reloaded{outcome == Reloader::Outcome::changed ? reloader_.config() : nullptr,
                                  reloader_.findings()};
}

// The manager may ask every second, so only news is logged.
void Reloading::read_quietly() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> lines;
    const Log noted([&lines](Severity, std::string_view line) { lines.emplace_back(line); });
    const Reloader::Outcome outcome = reloader_.reload(noted);
    const bool is_repeated = std::exchange(last_lines_, lines) == lines;
    if (outcome == Reloader::Outcome::changed || (outcome == Reloader::Outcome::refused && !is_repeated)) {
        log_.info("The files have changed since they were last read, so they are read again.");
        for (const Diagnostic& finding : reloader_.findings()) log_.report(finding);
    }
    if (outcome == Reloader::Outcome::refused) return manager_.refuse_files();
    hand_over(outcome);
}

}  // namespace weft
