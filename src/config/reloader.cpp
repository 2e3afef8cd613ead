#include "config/reloader.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft {

ReadFile Reloader::noting(Digests& digests) const {
    return [this, &digests](const std::string& path, std::size_t limit) {
        auto text = read_(path, limit);
        if (text && *text) digests[path] = std::hash<std::string>{}(**text);
        return text;
    };
}

Result<Loaded, Diagnostics> Reloader::load() {
    auto loaded = load_config(arguments_, environment_, noting(digests_));
    if (!loaded) return loaded;
    config_ = std::make_shared<const Config>(loaded->config);
    digests_.erase(config_->files.registrations);  // no reload reads it
    return loaded;
}

Reloader::Outcome Reloader::reload(const Log& log) {
    Digests digests;
    findings_.clear();
    auto loaded = reload_config(*config_, arguments_, environment_, noting(digests));
    if (loaded && digests == digests_) {
        log.info("Reload: no file has changed.");
        return Outcome::same;
    }
    findings_ = loaded ? loaded->warnings : loaded.error();
    for (const Diagnostic& diagnostic : findings_) log.report(diagnostic);
    if (!loaded) {
        const auto errors =
            std::ranges::count_if(loaded.error(), [](const Diagnostic& found) { return !found.code.is_warning(); });
        findings_.push_back(
            {"E5040",
             fmt::format("The reload is refused because of {}. Nothing has changed.", counted(errors, "error")),
             "Mend the files, try them with `weft check`, and reload again. A restart would fail as they are."});
        log.report(findings_.back());
        return Outcome::refused;
    }
    config_ = std::make_shared<const Config>(std::move(loaded->config));
    digests_ = std::move(digests);
    log.info("Reload: accepted.");
    return Outcome::changed;
}

}  // namespace weft
