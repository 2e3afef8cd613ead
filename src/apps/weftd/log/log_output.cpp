#include "apps/weftd/log/log_output.hpp"

#include <fmt/chrono.h>
#include <syslog.h>

#include <future>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::size_t queue_bytes = 4 << 20;
constexpr Duration longest_wait = 1s;

bool names_a_stream(std::string_view file) { return file == "stdout" || file == "-" || file == "stderr"; }

std::string stamped(const LogLine& line, std::string_view tag = "") {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(line.time);
    return fmt::format("{:%Y-%m-%d %H:%M:%S}.{:03} {}{}\n",
                       fmt::localtime(std::chrono::system_clock::to_time_t(seconds)), (line.time - seconds) / 1ms, tag,
                       line.text);
}

// Syslog daemons show a line end as #012.
std::string on_one_line(std::string_view message) {
    std::string joined;
    for (const Line& line : lines(message)) joined.append(joined.empty() ? "" : " ").append(trimmed(line.text));
    return joined;
}

LogQueue::Writer to_file(std::shared_ptr<LogFile> log_file, std::shared_ptr<const std::atomic<Guid>> own_port) {
    return [file = std::move(log_file), port = std::move(own_port)](const LogLine& line) {
        const Guid tag = file->is_shared() ? port->load() : Guid{};
        return file->write(stamped(line, tag ? fmt::format("[{}] ", tag) : ""));
    };
}

LogQueue::Writer to_syslog(const std::string& prefix) {
    ::openlog("weftd", LOG_PID, LOG_DAEMON);
    return [start = prefix.empty() ? "" : prefix + ": "](const LogLine& line) {
        const int priority = line.severity == Severity::error     ? LOG_ERR
                             : line.severity == Severity::warning ? LOG_WARNING
                                                                  : LOG_NOTICE;
        ::syslog(priority, "%s%s", start.c_str(), on_one_line(line.text).c_str());
        return std::error_code{};
    };
}

Diagnostic dropping_lines(std::string_view destination, std::string_view why) {
    return {"W1193", fmt::format("Log lines for {} are being dropped: {}.", destination, why),
            "The fabric is managed all the same. Make room there, or have it read: logging resumes by itself."};
}

}  // namespace

LogOutput::Destination::Destination(std::string its_name, LogQueue::Writer writer, Severity least_severity)
    : name(std::move(its_name)), least(least_severity), queue(std::move(writer), queue_bytes) {}

LogOutput::LogOutput(const Config& config)
    : path_(names_a_stream(config.log_file) ? "" : config.log_file),
      flags_(config.log_flags),
      port_(std::make_shared<std::atomic<Guid>>(config.port_guid)) {
    if (!path_.empty()) {
        file_ = std::make_shared<LogFile>(path_, std::size_t{config.log_limit_megabytes} << 20);
        destinations_.emplace_back(path_, to_file(file_, port_));
    }
    const int stream = config.log_file == "stderr" ? STDERR_FILENO : STDOUT_FILENO;
    destinations_.emplace_back(stream == STDERR_FILENO ? "standard error" : "standard output",
                               [stream](const LogLine& line) { return write_whole(stream, stamped(line)); });
    if (file_ || config.background)
        destinations_.emplace_back("syslog", to_syslog(config.syslog_prefix), Severity::warning);
}

Result<Done> LogOutput::open_file(bool erase) {
    if (!file_) return Done{};
    const auto promise = std::make_shared<std::promise<std::error_code>>();
    auto outcome = promise->get_future();
    destinations_.front().queue.run_on_writer(
        [file = file_, erase, promise] { promise->set_value(file->open(erase)); });
    const std::error_code error =
        outcome.wait_for(longest_wait) == std::future_status::ready ? outcome.get() : std::error_code{};
    if (!error) return Done{};
    return Diagnostic{"E1190", fmt::format("The log {} cannot be opened: {}.", path_, error.message()),
                      "Warnings and errors still reach syslog. Mend the folder, and the log begins by itself; or "
                      "name another file with -f."};
}

void LogOutput::flush() {
    const Instant deadline = std::chrono::steady_clock::now() + longest_wait;
    for (Destination& destination : destinations_) destination.queue.flush(deadline);
}

void LogOutput::write(Severity severity, std::string_view line) {
    // Scripts wait for this line, so no setting hides it.
    const bool is_up = line.starts_with("SUBNET UP");
    const std::uint8_t wanted_by = severity == Severity::debug ? 0x3C : severity == Severity::info ? 0x02 : 0x01;
    if (!is_up && (flags_ & wanted_by) == 0) return;
    const auto now = std::chrono::system_clock::now();
    for (Destination& destination : destinations_) {
        if (!is_up && severity < destination.least) continue;
        const std::string loss = destination.queue.post({now, severity, std::string(line)});
        if (loss.empty()) continue;
        for (Destination& other : destinations_)
            if (&other != &destination)
                other.queue.post({now, Severity::warning, to_string(dropping_lines(destination.name, loss))});
    }
}

}  // namespace weft
