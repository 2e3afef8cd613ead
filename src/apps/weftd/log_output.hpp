#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/log.hpp"
#include "base/result.hpp"
#include "config/config.hpp"

namespace spdlog {
class logger;
}

namespace weft {

// Where log lines go: standard output and, unless the file is named "stdout", the file too, and syslog for what matters
// most. For any thread.
class LogOutput {
public:
    explicit LogOutput(const Config& config);

    // Until it succeeds, lines go to standard output alone. It may be called again, after the file has been renamed.
    Result<Done> open_file(bool erase);
    void write(Severity severity, std::string_view line);

    // As Config::log_flags.
    [[nodiscard]] std::uint8_t flags() const { return flags_; }
    void set_flags(std::uint8_t flags) { flags_ = flags; }

private:
    std::string path_, syslog_prefix_;
    std::size_t limit_bytes_;
    std::atomic<std::uint8_t> flags_;

    std::mutex mutex_;
    std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace weft
