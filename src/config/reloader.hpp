#pragma once

#include <map>
#include <memory>

#include "base/log.hpp"
#include "config/load.hpp"

namespace weft {

// Reads the configuration, and then again at each reload: all of it or none. For one thread at a time.
class Reloader {
public:
    enum class Outcome { refused, same, changed };

    Reloader(Arguments arguments, Environment environment, ReadFile read)
        : arguments_(std::move(arguments)), environment_(std::move(environment)), read_(std::move(read)) {}

    Result<Loaded, Diagnostics> load();
    // After a load() that succeeded. Changes the configuration in force, and each that a reload brings, in the same
    // way. If that moves the cache folder, the files are held against the records there, which may refuse them.
    Result<Done, Diagnostics> amend(std::function<void(Config&)> amendment);
    // After a load() that succeeded. The log says what came of it.
    Outcome reload(const Log& log);

    [[nodiscard]] const std::shared_ptr<const Config>& config() const { return config_; }
    // The warnings of the load that is in force. After a refused reload its mistakes, and last that it was refused.
    [[nodiscard]] const Diagnostics& findings() const { return findings_; }

private:
    using Digests = std::map<std::string, std::size_t>;  // by file

    Result<Loaded, Diagnostics> read_files(const Config* running, const Environment& environment,
                                           Digests& digests) const;

    Arguments arguments_;
    Environment environment_;
    ReadFile read_;
    std::shared_ptr<const Config> config_;
    std::function<void(Config&)> amendment_;
    Digests digests_;
    Diagnostics findings_;
};

}  // namespace weft
