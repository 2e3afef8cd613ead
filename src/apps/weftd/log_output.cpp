#include "apps/weftd/log_output.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace weft {

Result<Log::Sink> open_log_output(const Config& config) {
    const auto logger = std::make_shared<spdlog::logger>("weftd", std::make_shared<spdlog::sinks::stdout_sink_mt>());
    try {
        if (config.log_file != "stdout")
            logger->sinks().push_back(
                std::make_shared<spdlog::sinks::basic_file_sink_mt>(config.log_file, !config.keep_log));
    } catch (const spdlog::spdlog_ex& error) {
        return Diagnostic{"F1190", fmt::format("{}.", error.what()),
                          "Name a file that can be written with -f, or use -f stdout."};
    }
    logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %v");
    logger->set_level(config.verbosity > 0 ? spdlog::level::debug : spdlog::level::info);
    logger->flush_on(spdlog::level::debug);

    return Log::Sink([logger](Severity severity, std::string_view line) {
        constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
        logger->log(levels[static_cast<std::size_t>(severity)], line);
    });
}

}  // namespace weft
