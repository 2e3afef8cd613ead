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
    findings_ = warnings_ = loaded->warnings;
    forget_start_files(*config_);
    return loaded;
}

// No reload reads these.
void Reloader::forget_start_files(const Config& config) {
    for (const auto& path : {config.files.registrations, applied_partitions_path(config), applied_options_path(config)})
        digests_.erase(path);
}

Result<Done, Diagnostics> Reloader::amend(std::function<void(Config&)> amendment) {
    Config amended = *config_;
    amendment(amended);
    if (amended.cache_folder != config_->cache_folder) {
        Environment moved = environment_;
        moved["OSM_CACHE_DIR"] = amended.cache_folder;
        Digests digests;
        auto loaded = load_config(arguments_, moved, noting(digests));
        if (!loaded) return loaded.error();
        amended = std::move(loaded->config);
        findings_ = warnings_ = loaded->warnings;
        digests_ = std::move(digests);
        forget_start_files(amended);
        amended.cache_folder = config_->cache_folder;
        amendment(amended);
    }
    amendment_ = std::move(amendment);
    config_ = std::make_shared<const Config>(std::move(amended));
    return Done{};
}

Reloader::Outcome Reloader::reload(const Log& log) {
    Digests digests;
    findings_ = warnings_;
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
             "Mend the files, try them with `weft check`, and reload again."});
        log.report(findings_.back());
        return Outcome::refused;
    }
    if (amendment_) amendment_(loaded->config);
    config_ = std::make_shared<const Config>(std::move(loaded->config));
    warnings_ = findings_;
    digests_ = std::move(digests);
    log.info("Reload: accepted.");
    return Outcome::changed;
}

}  // namespace weft
