#include "apps/weftd/log_output.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <syslog.h>

#include <filesystem>

#include "base/text.hpp"

namespace weft {
namespace {

std::shared_ptr<spdlog::logger> logger_to(const spdlog::sink_ptr& file) {
    auto logger = std::make_shared<spdlog::logger>("weftd", std::make_shared<spdlog::sinks::stdout_sink_mt>());
    if (file) logger->sinks().push_back(file);
    logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %v");
    logger->flush_on(spdlog::level::info);
    return logger;
}

// Syslog daemons show a line end as #012.
std::string on_one_line(std::string_view message) {
    std::string joined;
    for (const Line& line : lines(message)) joined.append(joined.empty() ? "" : " ").append(trimmed(line.text));
    return joined;
}

}  // namespace

LogOutput::LogOutput(const Config& config)
    : path_(config.log_file == "stdout" || config.log_file == "-" ? "" : config.log_file),
      syslog_prefix_(config.syslog_prefix.empty() ? "" : config.syslog_prefix + ": "),
      limit_bytes_(std::size_t{config.log_limit_megabytes} << 20),
      flags_(config.log_flags),
      logger_(logger_to(nullptr)) {
    ::openlog("weftd", LOG_PID, LOG_DAEMON);
}

Result<Done> LogOutput::open_file(bool erase) {
    if (path_.empty()) return Done{};
    const std::scoped_lock lock(mutex_);
    try {
        spdlog::sink_ptr file = std::make_shared<spdlog::sinks::basic_file_sink_mt>(path_, erase);
        // Only a plain file may be renamed when it is full.
        if (std::error_code unknown; limit_bytes_ > 0 && std::filesystem::is_regular_file(path_, unknown))
            file = std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path_, limit_bytes_, 1);
        logger_ = logger_to(file);
    } catch (const spdlog::spdlog_ex& error) {
        return Diagnostic{"F1190", fmt::format("{}.", error.what()),
                          "Name a file that can be written with -f, or use -f stdout."};
    }
    return Done{};
}

void LogOutput::write(Severity severity, std::string_view line) {
    // Scripts wait for this line, so no setting hides it.
    const bool is_up = line.starts_with("SUBNET UP");
    const std::uint8_t wanted_by = severity == Severity::debug ? 0x3C : severity == Severity::info ? 0x02 : 0x01;
    if (!is_up && (flags_ & wanted_by) == 0) return;
    if (!path_.empty() && (is_up || severity >= Severity::warning))
        ::syslog(is_up                         ? LOG_NOTICE
                 : severity == Severity::error ? LOG_ERR
                                               : LOG_WARNING,
                 "%s%s", syslog_prefix_.c_str(), on_one_line(line).c_str());
    const std::scoped_lock lock(mutex_);
    logger_->log(spdlog::level::info, line);
}

}  // namespace weft
