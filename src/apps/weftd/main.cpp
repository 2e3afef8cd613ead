// weftd: the subnet manager's process.
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "apps/port_folder.hpp"
#include "apps/weftd/link_wait.hpp"
#include "apps/weftd/log_output.hpp"
#include "apps/weftd/manage.hpp"
#include "apps/weftd/process.hpp"
#include "apps/weftd/rehearse.hpp"
#include "apps/weftd/resources.hpp"
#include "apps/weftd/signals.hpp"
#include "base/files.hpp"
#include "config/reloader.hpp"
#include "transport/umad_port.hpp"
#include "transport/umad_transport.hpp"

namespace weft {
namespace {

constexpr int bad_usage = 2;

// A standard error that nobody reads must not keep the process from ending.
void say_last_words(std::string_view text) {
    pollfd room{.fd = STDERR_FILENO, .events = POLLOUT};
    if (::poll(&room, 1, 1000) == 1) std::ignore = ::write(STDERR_FILENO, text.data(), text.size());
}

[[noreturn]] void die_of_memory() {
    constexpr std::string_view message =
        "F1191 Out of memory, so weftd stops. The fabric keeps running on the routes that it has.\n"
        "      Give it more memory, and start it again.\n";
    say_last_words(message);
    std::_Exit(EXIT_FAILURE);
}

int fail(const Diagnostics& diagnostics, int status = EXIT_FAILURE) {
    for (const Diagnostic& diagnostic : diagnostics) fmt::print(stderr, "{}\n", diagnostic);
    return status;
}

std::vector<Guid> host_port_guids() {
    std::vector<Guid> guids;
    for (const HostPort& port : list_host_ports()) guids.push_back(port.guid);
    return guids;
}

// Null if the daemon was told to stop first.
Result<std::unique_ptr<Transport>> open_own_port(Reloader& reloader, const Log& log, Detachment& detachment,
                                                 const sigset_t& signals) {
    LinkWait wait(log, detachment, signals);
    auto transport = open_umad_transport(reloader.config()->port_guid, log, [&] { return wait.pause(); });
    if (wait.was_told_to_reload()) reloader.reload(log);
    return transport;
}

// Returns whether all went well.
Result<bool> open_and_manage(Reloader& reloader, LogOutput& output, const Log& log, Detachment& detachment,
                             const sigset_t& signals) {
    const auto transport = open_own_port(reloader, log, detachment, signals);
    if (!transport) return transport.error();
    if (!*transport) return true;
    const LocalPort& port = (*transport)->local_port();
    output.set_port(port.guid);
    log.info("Weft {} on {}, GUID {}, priority {}.", WEFT_VERSION, port.name, port.guid, reloader.config()->priority);

    const PortFolder folder(*reloader.config(), port.guid, host_port_guids(), log);
    reloader.amend([&folder](Config& config) { folder.apply_to(config); });
    return manage(reloader, **transport, output, log, detachment, signals);
}

int serve(Reloader& reloader, const Diagnostics& warnings) {
    const auto config = reloader.config();
    Detachment detachment;
    if (const auto begun = config->background ? detachment.begin() : Done{}; !begun) return fail({begun.error()});
    prepare_for_threads();
    const sigset_t signals = block_signals();

    // Its file goes last, so that a script which waits for that finds the log complete.
    PidFile pid_file;
    LogOutput output(*config);
    detachment.before_closing([&output] { output.flush(); });
    const Log log([&output](Severity severity, std::string_view line) { output.write(severity, line); });
    const auto give_up = [&](const Diagnostic& diagnostic) {
        log.report(diagnostic);
        if ((config->log_flags & 1) == 0) say_last_words(fmt::format("{}\n", diagnostic));
        return EXIT_FAILURE;
    };
    if (const auto opened = output.open_file(!config->keep_log); !opened) log.report(opened.error());
    for (const Diagnostic& warning : warnings) log.report(warning);
    if (!config->pid_file.empty())
        if (const auto written = pid_file.write(config->pid_file, config->port_guid, log); !written)
            return give_up(written.error());

    const auto succeeded = open_and_manage(reloader, output, log, detachment, signals);
    if (!succeeded) return give_up(succeeded.error());
    log.info("Stopped.");
    return *succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run(const Arguments& arguments) {
    Reloader reloader(arguments, process_environment(), read_if_present);
    const auto loaded = reloader.load();
    if (!loaded) return fail(loaded.error(), bad_usage);
    switch (loaded->request) {
        case Request::run: return loaded->dry_run ? rehearse(*loaded) : serve(reloader, loaded->warnings);
        case Request::help: fmt::print("{}", usage_text()); break;
        case Request::version: fmt::print("weftd {}\n", WEFT_VERSION); break;
        case Request::create_config: {
            if (loaded->dry_run)
                return fail(
                    {{"E5509", "--create-config writes a file, and --dry-run writes nothing.", "Leave one out."}},
                    bad_usage);
            const auto written =
                replace_file(loaded->create_config_path, options_file_text(loaded->config), Readers::owner);
            return written ? fail(loaded->warnings, EXIT_SUCCESS) : fail({written.error()});
        }
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
    weft::fill_standard_streams();
    // logrotate signals every weftd, even a dry run or one that is still reading its files.
    weft::block_signal(SIGUSR1);
    std::set_new_handler(weft::die_of_memory);
    return weft::run({argv + 1, argv + argc});
}
