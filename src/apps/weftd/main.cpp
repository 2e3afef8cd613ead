// weftd: the subnet manager's process.
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "apps/weftd/log_output.hpp"
#include "apps/weftd/manage.hpp"
#include "apps/weftd/process.hpp"
#include "apps/weftd/rehearse.hpp"
#include "apps/weftd/resources.hpp"
#include "apps/weftd/signals.hpp"
#include "base/files.hpp"
#include "config/reloader.hpp"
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

int serve(Reloader& reloader, const Diagnostics& warnings) {
    const auto config = reloader.config();
    Detachment detachment;
    if (const auto begun = config->background ? detachment.begin() : Done{}; !begun) return fail({begun.error()});
    prepare_for_threads();
    const sigset_t signals = block_signals();
    PidFile pid_file;
    if (const auto written = config->pid_file.empty() ? Done{} : pid_file.write(config->pid_file); !written)
        return fail({written.error()});

    LogOutput output(*config);
    const auto opened = output.open_file(!config->keep_log);
    const Log log([&output](Severity severity, std::string_view line) { output.write(severity, line); });
    const auto give_up = [&](const Diagnostic& diagnostic) {
        log.report(diagnostic);
        return (config->log_flags & 1) == 0 ? fail({diagnostic}) : EXIT_FAILURE;
    };
    for (const Diagnostic& warning : warnings) log.report(warning);

    // A user without the right to write the log should still learn that there is no port.
    const auto transport = open_umad_transport(config->port_guid, log);
    if (!transport) return give_up(transport.error());
    if (!opened) return give_up(opened.error());
    const LocalPort& port = (*transport)->local_port();
    log.info("Weft {} on {}, GUID {}, priority {}.", WEFT_VERSION, port.name, port.guid, config->priority);

    const auto succeeded = manage(reloader, **transport, output, log, detachment, signals);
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
    std::set_new_handler(weft::die_of_memory);
    return weft::run({argv + 1, argv + argc});
}
