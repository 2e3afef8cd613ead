#include "config/reloader.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/partitions/tenants.hpp"

namespace weft {

// Also fills `digests`, with which reload() notices that nothing has changed. Files that a reload ignores are left out.
Result<Loaded, Diagnostics> Reloader::read_files(const Config* running, const Environment& environment,
                                                 Digests& digests) const {
    const ReadFile noting = [&](const std::string& path, std::size_t limit) {
        auto text = read_(path, limit);
        if (text && *text) digests[path] = std::hash<std::string>{}(**text);
        return text;
    };
    const auto tenants = tenants_ ? tenants_() : nullptr;
    auto loaded = running != nullptr ? reload_config(*running, arguments_, environment, noting, tenants.get())
                                     : load_config(arguments_, environment, noting, tenants.get());
    if (!loaded) return loaded;
    const Config::Files& files = loaded->config.files;
    std::erase_if(digests, [&](const auto& entry) {
        return entry.first == files.registrations || std::ranges::count(files.read, entry.first) == 0;
    });
    return loaded;
}

Result<Loaded, Diagnostics> Reloader::load() {
    digests_.clear();
    auto loaded = read_files(nullptr, environment_, digests_);
    if (!loaded) return loaded;
    config_ = std::make_shared<const Config>(loaded->config);
    findings_ = loaded->warnings;
    return loaded;
}

Result<Config, Diagnostics> Reloader::start_again(const std::string& cache_folder) {
    Environment moved = environment_;
    moved["OSM_CACHE_DIR"] = cache_folder;
    Digests digests;
    auto loaded = read_files(nullptr, moved, digests);
    if (!loaded) return loaded.error();
    findings_ = loaded->warnings;
    digests_ = std::move(digests);
    return std::move(loaded->config);
}

Result<Done, Diagnostics> Reloader::amend(std::function<void(Config&)> amendment) {
    Config amended = *config_;
    amendment(amended);
    if (amended.cache_folder != config_->cache_folder) {
        auto loaded = start_again(amended.cache_folder);
        if (!loaded) return loaded.error();
        amended = *std::move(loaded);
        amended.cache_folder = config_->cache_folder;
        amendment(amended);
    }
    amendment_ = std::move(amendment);
    config_ = std::make_shared<const Config>(std::move(amended));
    return Done{};
}

Result<Done, Diagnostics> Reloader::respect(std::function<std::shared_ptr<const Tenants>()> tenants) {
    tenants_ = std::move(tenants);
    if (!config_ || !config_->partitions) return Done{};
    const auto known = tenants_();
    if (tenants_in_force(*config_, known) == known && find_tenant_clashes(*config_, *known).empty()) return Done{};
    auto loaded = start_again(config_->cache_folder);
    if (!loaded) return loaded.error();
    if (amendment_) amendment_(*loaded);
    loaded->cache_folder = config_->cache_folder;
    config_ = std::make_shared<const Config>(*std::move(loaded));
    return Done{};
}

std::shared_ptr<const Config> Reloader::preview() {
    std::vector<std::string> paths = config_->files.read;
    paths.insert(paths.end(), {config_->files.options, config_->files.partitions});
    Digests digests;
    for (const std::string& path : paths)
        if (const auto text = read_(path, policy_file_limit); text && *text)
            digests[path] = std::hash<std::string>{}(**text);
    if (std::exchange(previewed_, digests) == digests) return nullptr;
    auto loaded = read_files(config_.get(), environment_, digests);
    return loaded ? std::make_shared<const Config>(std::move(loaded->config)) : nullptr;
}

Reloader::Outcome Reloader::reload(const Log& log) {
    Digests digests;
    auto loaded = read_files(config_.get(), environment_, digests);
    findings_ = loaded ? loaded->warnings : loaded.error();
    if (loaded && digests == digests_) {
        log.info("Reload: no file has changed.");
        return Outcome::same;
    }
    for (const Diagnostic& diagnostic : findings_) log.report(diagnostic);
    if (!loaded) {
        const std::size_t errors = count_errors(findings_);
        findings_.push_back(
            {"E5040",
             fmt::format("The reload is refused because of {}. Nothing has changed.", counted(errors, "error")),
             "Mend the files, try them with `weft check`, and reload again."});
        log.report(findings_.back());
        return Outcome::refused;
    }
    if (amendment_) amendment_(loaded->config);
    config_ = std::make_shared<const Config>(std::move(loaded->config));
    digests_ = std::move(digests);
    log.info("Reload: accepted.");
    return Outcome::changed;
}

}  // namespace weft
