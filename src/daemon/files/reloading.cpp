#include "daemon/files/reloading.hpp"

namespace weft {

void Reloading::pass_to_cache(Reloader::Outcome outcome) {
    if (outcome == Reloader::Outcome::changed) cache_.follow(*reloader_.config());
}

Result<api::Sources::Reloaded, Diagnostics> Reloading::reload() {
    const std::scoped_lock lock(mutex_);
    const Reloader::Outcome outcome = reloader_.reload(cache_.log());
    if (outcome == Reloader::Outcome::refused) return reloader_.findings();
    manager_.reconfigure(reloader_.config());
    pass_to_cache(outcome);
    return api::Sources::Reloaded{outcome == Reloader::Outcome::changed ? reloader_.config() : nullptr,
                                  reloader_.findings()};
}

void Reloading::preview() {
    const std::scoped_lock lock(mutex_);
    if (auto files = reloader_.preview()) manager_.compare_files(std::move(files));
}

// The manager may ask every second, so this logs only what differs from the last time.
void Reloading::read_quietly() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> lines;
    const Log noted([&lines](Severity, std::string_view line) { lines.emplace_back(line); });
    const Reloader::Outcome outcome = reloader_.reload(noted);
    const bool is_repeated = std::exchange(last_lines_, lines) == lines;
    if (outcome == Reloader::Outcome::changed || (outcome == Reloader::Outcome::refused && !is_repeated)) {
        cache_.log().info("The files have changed since they were last read, so they are read again.");
        for (const Diagnostic& finding : reloader_.findings()) cache_.log().report(finding);
    }
    if (outcome == Reloader::Outcome::refused) return manager_.refuse_files();
    manager_.note_files(reloader_.config());
    pass_to_cache(outcome);
}

}  // namespace weft
