// weftd: the subnet manager's process.
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <new>

#include "api/event_log.hpp"
#include "api/server.hpp"
#include "apps/daemon.hpp"
#include "apps/weftd/dump_writer.hpp"
#include "apps/weftd/log_output.hpp"
#include "apps/weftd/process.hpp"
#include "apps/weftd/rehearse.hpp"
#include "apps/weftd/resources.hpp"
#include "apps/weftd/service_manager.hpp"
#include "apps/weftd/signals.hpp"
#include "base/files.hpp"
#include "config/partitions.hpp"
#include "config/reloader.hpp"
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

// The files that follow the settings in force.
void keep_records(const Config& config, FolderStorage& storage, const Log& log) {
    storage.keep_dump(config.dump_registrations ? config.dump_folder + "/opensm-sa.dump" : "", config.subnet_prefix);
    if (const auto kept = replace_file(applied_partitions_path(config), partitions_of(config).text()); !kept)
        log.debug("{}", kept.error());
}

// The fabric matters more than the API, so nothing here is fatal.
void open_api(api::Server& server, const Config& config, const Log& log) {
    const ApiOptions& options = config.api;
    if (const std::filesystem::path path = api::socket_path(config); !path.empty())
        if (const auto opened = server.listen_on_socket(path, options.socket_group); !opened)
            log.report(opened.error());
    if (options.listen.empty()) return;
    if (const auto port = server.listen_on_network(options))
        log.info("The API and the web page are at http{}://{}:{}/", options.certificate_file.empty() ? "" : "s",
                 options.listen.substr(0, options.listen.rfind(':')), *port);
    else
        log.report(port.error());
}

// It runs until it is stopped. Returns whether all went well.
Result<bool> manage(Reloader& reloader, Transport& transport, LogOutput& output, const Log& log, Detachment& detachment,
                    const sigset_t& signals) {
    const auto config = reloader.config();
    Threads threads;
    FolderStorage storage(config->cache_folder, threads.disk(), log);
    if (!config->registrations.empty()) storage.import_dump(config->registrations, config->files.registrations);
    DumpWriter dumps(log);
    api::EventLog events(storage.take_events());
    const Log stored_log([&](Severity severity, std::string_view line) {
        output.write(severity, line);
        if (severity != Severity::debug) storage.save_event(events.add(severity, line));
    });
    bool succeeded = false;
    Daemon daemon(threads.loops(), transport, storage, config, stored_log, [&](bool success) {
        succeeded = success;
        threads.stop();
    });
    daemon.history().keep_in(config->cache_folder);
    daemon.watch([&dumps](std::shared_ptr<const Snapshot> snapshot) { dumps.follow(std::move(snapshot)); });
    if (const auto started = daemon.start(); !started) return started.error();
    keep_records(*config, storage, log);
    const ServiceManager service_manager(threads.loops().manager, daemon.manager());

    std::mutex reloading;
    const auto reload = [&]() -> Result<api::Sources::Reloaded, Diagnostics> {
        const std::scoped_lock lock(reloading);
        const Reloader::Outcome outcome = reloader.reload(stored_log);
        if (outcome == Reloader::Outcome::refused) return reloader.findings();
        if (outcome == Reloader::Outcome::same) return api::Sources::Reloaded{};
        daemon.manager().reconfigure(reloader.config());
        keep_records(*reloader.config(), storage, log);
        return api::Sources::Reloaded{reloader.config(), reloader.findings()};
    };
    api::Server server({daemon.manager(), daemon.administrator(), daemon.counters(), daemon.history(), events,
                        stored_log, reload, [&] { return output.flags(); },
                        [&](std::uint8_t flags) { output.set_flags(flags); }});
    open_api(server, *config, stored_log);
    detachment.complete();

    const SignalThread signal_thread(signals, [&](int number) {
        if (number == SIGTERM || number == SIGINT) daemon.manager().stop();
        // With OpenSM, this signal is also how to ask for a sweep.
        if (number == SIGHUP)
            if (const auto reloaded = reload(); reloaded && !reloaded->config) daemon.manager().sweep();
        if (number == SIGUSR2) dumps.write_all();
        if (number != SIGUSR1) return;
        if (const auto opened = output.open_file(false); !opened)
            log.report({"E5503", opened.error().cause, "The log goes on in the file that was open before."});
    });
    threads.run();
    return succeeded;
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
