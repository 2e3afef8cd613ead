// Where log lines go: standard output and, unless the file is named "stdout" or "stderr", the file too; and syslog for
// warnings and errors. Each has a queue of its own, so one that is stuck holds up neither the caller nor the others.
#pragma once

#include <atomic>
#include <list>
#include <memory>

#include "apps/weftd/log/log_file.hpp"
#include "base/log_queue.hpp"
#include "base/result.hpp"
#include "config/config.hpp"

namespace weft {

// For any thread.
class LogOutput {
public:
    explicit LogOutput(const Config& config);
    ~LogOutput() { flush(); }

    // A failure is not final: each line tries again. These two wait for a stuck destination only for a moment.
    Result<Done> open_file(bool erase);
    void flush();

    void write(Severity severity, std::string_view line);
    // In a file that another manager writes too, each line will begin with this port's GUID.
    void set_port(Guid port) { *port_ = port; }

    // As Config::log_flags.
    [[nodiscard]] std::uint8_t flags() const { return flags_; }
    void set_flags(std::uint8_t flags) { flags_ = flags; }

private:
    struct Destination {
        Destination(std::string its_name, LogQueue::Writer writer, Severity least_severity = Severity::debug);

        std::string name;
        Severity least;
        LogQueue queue;
    };

    std::string path_;
    std::atomic<std::uint8_t> flags_;
    std::shared_ptr<std::atomic<Guid>> port_;
    std::shared_ptr<LogFile> file_;  // null if there is none; otherwise the first destination
    std::list<Destination> destinations_;
};

}  // namespace weft
