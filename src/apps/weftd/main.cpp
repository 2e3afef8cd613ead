// weftd: the subnet manager's process.
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "apps/daemon.hpp"
#include "apps/weftd/log_output.hpp"
#include "apps/weftd/signals.hpp"
#include "base/files.hpp"
#include "config/load.hpp"
#include "store/folder_storage.hpp"
#include "transport/umad_transport.hpp"

namespace weft {
namespace {

constexpr int bad_usage = 2;

[[noreturn]] void die_of_memory() {
    constexpr std::string_view message =
        "F1191 Out of memory, so weftd stops. The fabric keeps running on the routes that it has.\n"
        "      Give it more memory, and start it again.\n";
    std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
    std::_Exit(EXIT_FAILURE);
}

int fail(const Diagnostics& diagnostics, int status = EXIT_FAILURE) {
    for (const Diagnostic& diagnostic : diagnostics) fmt::print(stderr, "{}\n", diagnostic);
    return status;
}

int serve(Loaded loaded) {
    const sigset_t signals = block_signals();
    const auto config = std::make_shared<const Config>(std::move(loaded.config));
    auto sink = open_log_output(*config);
    // A user without the right to write the log should still learn that there is no port.
    const Log log(sink ? *sink : [](Severity, std::string_view line) { fmt::print(stderr, "{}\n", line); });
    const auto give_up = [&log](const Diagnostic& diagnostic) {
        log.report(diagnostic);
        return EXIT_FAILURE;
    };
    for (const Diagnostic& warning : loaded.warnings) log.report(warning);

    const auto transport = open_umad_transport(config->port_guid, log);
    if (!transport) return give_up(transport.error());
    if (!sink) return give_up(sink.error());
    const LocalPort& port = (*transport)->local_port();
    log.info("Weft {} on {}, GUID {}, priority {}.", WEFT_VERSION, port.name, port.guid, config->priority);

    Threads threads;
    FolderStorage storage(config->cache_folder, threads.disk(), log);
    bool succeeded = false;
    Daemon daemon(threads.loops(), **transport, storage, config, log, [&](bool success) {
        succeeded = success;
        threads.stop();
    });
    if (const auto started = daemon.start(); !started) return give_up(started.error());

    const SignalThread signal_thread(signals, [&](int number) {
        if (number == SIGTERM || number == SIGINT) daemon.manager().stop();
        if (number == SIGHUP) daemon.manager().sweep();
    });
    threads.run();
    log.info("Stopped.");
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run(const Arguments& arguments) {
    auto loaded = load_config(arguments, process_environment(), read_if_present);
    if (!loaded) return fail(loaded.error(), bad_usage);
    switch (loaded->request) {
        case Request::run: return serve(std::move(*loaded));
        case Request::help: fmt::print("{}", usage_text()); break;
        case Request::version: fmt::print("weftd {}\n", WEFT_VERSION); break;
        case Request::create_config: {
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
    std::set_new_handler(weft::die_of_memory);
    return weft::run({argv + 1, argv + argc});
}
