#include "apps/weftd/serve.hpp"

#include <malloc.h>
#include <sched.h>

#include "apps/weftd/log/log_output.hpp"
#include "apps/weftd/process/exit.hpp"
#include "apps/weftd/process/init_scripts.hpp"
#include "apps/weftd/process/signals.hpp"
#include "apps/weftd/process/systemd.hpp"
#include "daemon/daemon.hpp"
#include "daemon/files/cache_folder.hpp"
#include "daemon/files/port_folder.hpp"
#include "intent/tenant_records.hpp"
#include "store/formats.hpp"
#include "transport/umad/umad_port.hpp"
#include "transport/umad/umad_transport.hpp"

namespace weft {
namespace {

// Tunes the kernel's scheduler and malloc. Call it before any other thread exists.
void prepare_for_threads() {
    // A packet passes through several threads. Where they share a processor, each would otherwise interrupt the one
    // before it for every packet.
    const sched_param none{};
    if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &none);

    // With a heap for each thread, their peaks would add up. And a repair is quicker in pages that are already mapped.
    constexpr int kept_bytes = 16 << 20;
    ::mallopt(M_ARENA_MAX, 1);
    ::mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
    ::mallopt(M_MMAP_THRESHOLD, kept_bytes);
}

std::vector<Guid> host_port_guids() {
    std::vector<Guid> guids;
    for (const HostPort& port : list_host_ports()) guids.push_back(port.guid);
    return guids;
}

// What the process has set up before it opens its port.
struct Process {
    LogOutput& output;
    const Log& log;
    Detachment& detachment;
    const sigset_t& signals;

    // Logs why, on standard error too if the log's flags hide errors, and returns the exit status.
    [[nodiscard]] int give_up(const Diagnostics& diagnostics, int status = EXIT_FAILURE) const {
        for (const Diagnostic& diagnostic : diagnostics) {
            log.report(diagnostic);
            if ((output.flags() & 1) == 0) write_to_stderr(fmt::format("{}\n", diagnostic));
        }
        return status;
    }
};

// While none of the host's ports has a link, weftd cannot know which one to manage from. That may last for ever, so it
// lets the launch script and the boot go on meanwhile, and answers signals. Null if one of those told it to stop.
Result<std::unique_ptr<Transport>> open_own_port(Reloader& reloader, const Process& process) {
    std::optional<SystemdNotifier> systemd;
    bool was_told_to_reload = false;
    const auto await_link = [&] {
        if (!systemd) {
            process.log.report({"W1008",
                                "None of this host's ports has a link yet. The first that gets one will be taken.",
                                "If that lasts, check the cables and the switch. To choose a port yourself, give -g."});
            process.detachment.complete();
            systemd.emplace();
        }
        systemd->report("Waiting for a port to get a link");
        constexpr timespec moment{0, 500'000'000};
        const int number = ::sigtimedwait(&process.signals, nullptr, &moment);
        was_told_to_reload |= number == SIGHUP;
        return number != SIGTERM && number != SIGINT;
    };
    auto transport = open_umad_transport(reloader.config()->port_guid, process.log, await_link);
    if (was_told_to_reload) reloader.reload(process.log);
    return transport;
}

void handle_signal(int number, Daemon& daemon, const Process& process) {
    if (number == SIGTERM || number == SIGINT) daemon.manager().stop();
    // If no file has changed, SIGHUP asks for a sweep, as it does with OpenSM.
    if (number == SIGHUP)
        if (const auto reloaded = daemon.reload(); reloaded && !reloaded->config)
            daemon.manager().order_sweep([](const auto&) {});
    if (number == SIGUSR2) daemon.write_dumps();
    if (number != SIGUSR1) return;
    if (const auto opened = process.output.open_file(false); !opened)
        process.log.report({"E5503", opened.error().cause, "The log goes on in the file that was open before."});
}

// Returns whether all went well.
Result<bool> run_daemon(Reloader& reloader, Transport& transport, const Process& process) {
    const auto config = reloader.config();
    Threads threads;
    CacheFolder cache(*config, threads.disk(), std::bind_front(&LogOutput::write, &process.output));
    if (const auto read = reloader.respect([&cache] { return read_tenants(cache.storage().journal()); }); !read)
        return *std::ranges::find_if(read.error(), [](const Diagnostic& one) { return !one.code.is_warning(); });
    bool succeeded = false;
    Daemon daemon(threads.loops(), transport, cache, reloader, [&](bool success) {
        succeeded = success;
        threads.stop();
    });
    if (const auto started = daemon.start(); !started) return started.error();
    const SystemdReporter systemd(threads.loops().manager, daemon.manager());

    api::Sources sources = daemon.api_sources(cache.events());
    sources.log_flags = std::bind_front(&LogOutput::flags, &process.output);
    sources.set_log_flags = std::bind_front(&LogOutput::set_flags, &process.output);
    daemon.open_api(std::move(sources), *config);
    process.detachment.complete();

    const SignalThread signals(process.signals, [&](int number) { handle_signal(number, daemon, process); });
    threads.run();
    return succeeded;
}

int open_and_manage(Reloader& reloader, Diagnostics warnings, const Process& process) {
    const Log& log = process.log;
    const auto transport = open_own_port(reloader, process);
    if (!transport) warnings.push_back(transport.error());
    if (!transport) return process.give_up(warnings);
    if (!*transport) return EXIT_SUCCESS;
    const LocalPort& port = (*transport)->local_port();
    process.output.set_port(port.guid);
    const auto first = reloader.config();
    log.info("Weft {} on {}, GUID {}, priority {}.", WEFT_VERSION, port.name, port.guid, first->priority);

    if (const auto known = store::refuse_newer_format(existing_port_folder(cache_folder_of_host(), port.guid)); !known)
        return process.give_up({known.error()}, bad_usage);
    const PortFolder folder(cache_folder_of_host(), *first, port.guid, host_port_guids(), log);
    if (const auto moved = reloader.amend([&folder](Config& config) { folder.apply_to(config); }); !moved)
        return process.give_up(moved.error(), bad_usage);
    // The files are compared with the policy last applied from the cache folder, so another folder has other warnings.
    if (reloader.config()->cache_folder != first->cache_folder) warnings = reloader.findings();
    for (const Diagnostic& warning : warnings) log.report(warning);

    const auto succeeded = run_daemon(reloader, **transport, process);
    if (!succeeded) return process.give_up({succeeded.error()});
    log.info("Stopped.");
    return *succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

int serve(Reloader& reloader, const Diagnostics& warnings) {
    const auto config = reloader.config();
    Detachment detachment;
    const bool detaches = config->background && !is_main_process_of_unit();
    if (const auto begun = detaches ? detachment.begin() : Done{}; !begun) return fail({begun.error()});
    prepare_for_threads();
    // A write of the log may raise the last three, which would end or stop the whole process.
    const sigset_t signals = block_signals({SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU});

    // Made first and so removed last: a script that waits for the PID file to go finds the log complete.
    PidFile pid_file;
    LogOutput output(*config);
    detachment.before_closing([&output] { output.flush(); });
    const Log log([&output](Severity severity, std::string_view line) { output.write(severity, line); });
    const Process process{output, log, detachment, signals};
    if (const auto opened = output.open_file(!config->keep_log); !opened) log.report(opened.error());
    if (!config->pid_file.empty())
        if (const auto written = pid_file.write(config->pid_file, config->port_guid, log); !written)
            return process.give_up({written.error()});
    return open_and_manage(reloader, warnings, process);
}

}  // namespace weft
