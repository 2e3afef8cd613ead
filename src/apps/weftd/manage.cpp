#include "apps/weftd/manage.hpp"

#include "api/event_log.hpp"
#include "api/server.hpp"
#include "apps/weftd/dump_writer.hpp"
#include "apps/weftd/reloading.hpp"
#include "apps/weftd/service_manager.hpp"
#include "base/files.hpp"
#include "daemon/daemon.hpp"
#include "store/folder_storage.hpp"

namespace weft {
namespace {

// The log whose lines are kept as events in the storage, whose own messages go to that log too.
class StoredLog {
public:
    StoredLog(const std::filesystem::path& folder, EventLoop& disk, LogOutput& output)
        : log_([this, &output](Severity severity, std::string_view line) {
              output.write(severity, line);
              if (severity != Severity::debug) keep(severity, line);
          }),
          storage_(folder, disk, log_) {
        events_.emplace(storage_.take_events());
        for (const auto& [severity, line] : std::exchange(early_lines_, {})) keep(severity, line);
    }

    [[nodiscard]] const Log& log() const { return log_; }
    FolderStorage& storage() { return storage_; }
    [[nodiscard]] const api::EventLog& events() const { return *events_; }

private:
    void keep(Severity severity, std::string_view line) {
        if (events_)
            storage_.save_event(events_->add(severity, line));
        else
            early_lines_.emplace_back(severity, line);
    }

    std::vector<std::pair<Severity, std::string>> early_lines_;  // from while the storage opens
    std::optional<api::EventLog> events_;
    Log log_;
    FolderStorage storage_;
};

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
    StoredLog stored(config->cache_folder, threads.disk(), output);
    FolderStorage& storage = stored.storage();
    const Log& stored_log = stored.log();
    if (!config->registrations.empty()) storage.import_dump(config->registrations, config->files.registrations);
    const auto keep_dump = [&storage](const Config& settings) {
        storage.keep_dump(settings.dump_registrations ? settings.dump_folder + "/opensm-sa.dump" : "",
                          settings.subnet_prefix);
    };
    keep_dump(*config);
    remove_drafts(config->dump_folder);
    DumpWriter dumps(log);

    bool succeeded = false;
    const auto finish = [&](bool success) {
        succeeded = success;
        threads.stop();
    };
    Reloading* reloading_of_daemon = nullptr;
    Daemon daemon(threads.loops(), transport, storage, config, stored_log, finish,
                  [&] { reloading_of_daemon->read_for_takeover(); });
    Reloading reloading(reloader, daemon.manager(), stored_log, keep_dump);
    reloading_of_daemon = &reloading;
    daemon.history().keep_in(config->cache_folder);
    daemon.watch([&dumps](std::shared_ptr<const Snapshot> snapshot) { dumps.follow(std::move(snapshot)); });
    if (const auto started = daemon.start(); !started) return started.error();
    const ServiceManager service_manager(threads.loops().manager, daemon.manager());

    const auto reload = [&reloading] { return reloading.reload(); };
    api::Server server({daemon.manager(), daemon.administrator(), daemon.counters(), daemon.history(), stored.events(),
                        stored_log, reload, [&] { return output.flags(); },
                        [&](std::uint8_t flags) { output.set_flags(flags); }});
    open_api(server, *config, stored_log);
    detachment.complete();

    const SignalThread signal_thread(signals, [&](int number) {
        if (number == SIGTERM || number == SIGINT) daemon.manager().stop();
        // With OpenSM, this signal is also how to ask for a sweep.
        if (number == SIGHUP)
            if (const auto reloaded = reload(); reloaded && !reloaded->config)
                daemon.manager().order_sweep([](const auto&) {});
        if (number == SIGUSR2) dumps.write_all();
        if (number != SIGUSR1) return;
        if (const auto opened = output.open_file(false); !opened)
            log.report({"E5503", opened.error().cause, "The log goes on in the file that was open before."});
    });
    threads.run();
    return succeeded;
}

}  // namespace weft
