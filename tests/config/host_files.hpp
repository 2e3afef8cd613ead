// A host's files and cache folder, over starts and reloads of one manager.
#pragma once

#include <gmock/gmock.h>

#include "config/partitions/policy.hpp"
#include "config/reloader.hpp"
#include "support/config_files.hpp"

namespace weft::test {

inline std::string keys_of(const Config& config, std::uint64_t guid) {
    return fmt::to_string(fmt::join(partitions_of(config).entitlement({Guid{guid}}, false).keys, " "));
}

class HostFiles {
public:
    Files files;
    Environment environment;

    bool start(std::string_view flags = "") {
        reloader_.emplace(arguments_of(flags), environment,
                          [this](const std::string& path, std::size_t limit) { return reader_of(files)(path, limit); });
        const auto loaded = reloader_->load();
        said_ = text_of(loaded ? loaded->warnings : loaded.error());
        if (loaded) keep_records();
        return static_cast<bool>(loaded);
    }

    Reloader::Outcome reload() {
        const auto outcome = reloader_->reload(Log([](Severity, std::string_view) {}));
        said_ = text_of(reloader_->findings());
        keep_records();
        return outcome;
    }

    Reloader& reloader() { return *reloader_; }
    [[nodiscard]] const Config& config() const { return *reloader_->config(); }
    [[nodiscard]] const std::string& said() const { return said_; }
    [[nodiscard]] std::string keys(std::uint64_t guid) const { return keys_of(config(), guid); }

private:
    // As the daemon does.
    void keep_records() {
        if (config().partitions) files[applied_partitions_path(config())] = config().partitions->text();
        files[applied_options_path(config())] = applied_options_text(config());
    }

    std::optional<Reloader> reloader_;
    std::string said_;
};

}  // namespace weft::test
