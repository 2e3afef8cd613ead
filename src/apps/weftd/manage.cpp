#include "apps/weftd/manage.hpp"

#include <mutex>

#include "api/event_log.hpp"
#include "api/server.hpp"
#include "apps/daemon.hpp"
#include "apps/weftd/dump_writer.hpp"
#include "apps/weftd/service_manager.hpp"
#include "base/files.hpp"
#include "config/partitions.hpp"
#include "store/folder_storage.hpp"

namespace weft {
namespace {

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

}  // namespace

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

}  // namespace weft
