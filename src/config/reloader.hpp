// Holds the configuration in force, and replaces it at a reload: with all the files' changes or with none.
#pragma once

#include <map>
#include <memory>

#include "base/log.hpp"
#include "config/load.hpp"

namespace weft {

// For one thread at a time.
class Reloader {
public:
    enum class Outcome { refused, same, changed };

    Reloader(Arguments arguments, Environment environment, ReadFile read)
        : arguments_(std::move(arguments)), environment_(std::move(environment)), read_(std::move(read)) {}

    Result<Loaded, Diagnostics> load();
    // Applies `amendment` to the configuration in force, and to each that a later reload brings. If it moves the cache
    // folder, the files are read again and compared with the copies last applied there, which can fail. Call it after a
    // successful load().
    Result<Done, Diagnostics> amend(std::function<void(Config&)> amendment);
    // From now on the partitions file is held against what `tenants` returns. If the one in force has a tenant's key or
    // name, the files are read again as at the start, which can fail.
    Result<Done, Diagnostics> respect(std::function<std::shared_ptr<const Tenants>()> tenants);
    // Reads all files again, and logs the outcome. Call it after a successful load().
    Outcome reload(const Log& log);
    // What a reload would bring. Null if it would be refused, or no file has changed since the last call.
    std::shared_ptr<const Config> preview();

    [[nodiscard]] const std::shared_ptr<const Config>& config() const { return config_; }
    // The warnings of the configuration in force. After a refused reload, that reload's mistakes instead, ending with
    // the refusal itself.
    [[nodiscard]] const Diagnostics& findings() const { return findings_; }

private:
    using Digests = std::map<std::string, std::size_t>;  // a hash of each file's text, by path

    Result<Loaded, Diagnostics> read_files(const Config* running, const Environment& environment,
                                           Digests& digests) const;

    Result<Config, Diagnostics> start_again(const std::string& cache_folder);

    Arguments arguments_;
    Environment environment_;
    ReadFile read_;
    std::shared_ptr<const Config> config_;
    std::function<void(Config&)> amendment_;
    std::function<std::shared_ptr<const Tenants>()> tenants_;
    Digests digests_, previewed_;
    Diagnostics findings_;
};

}  // namespace weft
