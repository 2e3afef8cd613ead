// weftd: the subnet manager's process.
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "apps/weftd/link_wait.hpp"
#include "apps/weftd/log_output.hpp"
#include "apps/weftd/manage.hpp"
#include "apps/weftd/process.hpp"
#include "apps/weftd/rehearse.hpp"
#include "apps/weftd/resources.hpp"
#include "apps/weftd/signals.hpp"
#include "base/files.hpp"
#include "config/reloader.hpp"
#include "daemon/port_folder.hpp"
#include "store/formats.hpp"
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

// What the process has set up before it opens its port.
struct Surroundings {
    LogOutput& output;
    const Log& log;
    Detachment& detachment;
    const sigset_t& signals;

    [[nodiscard]] int give_up(const Diagnostics& diagnostics, int status = EXIT_FAILURE) const {
        for (const Diagnostic& diagnostic : diagnostics) {
            log.report(diagnostic);
            if ((output.flags() & 1) == 0) say_last_words(fmt::format("{}\n", diagnostic));
        }
        return status;
    }
};

int open_and_manage(Reloader& reloader, Diagnostics warnings, const Surroundings& around) {
    const Log& log = around.log;
    const auto transport = open_own_port(reloader, log, around.detachment, around.signals);
    if (!transport) warnings.push_back(transport.error());
    if (!transport) return around.give_up(warnings);
    if (!*transport) return EXIT_SUCCESS;
    const LocalPort& port = (*transport)->local_port();
    around.output.set_port(port.guid);
    const auto first = reloader.config();
    log.info("Weft {} on {}, GUID {}, priority {}.", WEFT_VERSION, port.name, port.guid, first->priority);

    if (const auto known = store::refuse_newer_format(existing_port_folder(cache_folder_of_host(), port.guid)); !known)
        return around.give_up({known.error()}, bad_usage);
    const PortFolder folder(cache_folder_of_host(), *first, port.guid, host_port_guids(), log);
    if (const auto moved = reloader.amend([&folder](Config& config) { folder.apply_to(config); }); !moved)
        return around.give_up(moved.error(), bad_usage);
    // The files are held against the records in the cache folder, so the warnings depend on which that is.
    if (reloader.config()->cache_folder != first->cache_folder) warnings = reloader.findings();
    for (const Diagnostic& warning : warnings) log.report(warning);

    const auto succeeded = manage(reloader, **transport, around.output, log, around.detachment, around.signals);
    if (!succeeded) return around.give_up({succeeded.error()});
    log.info("Stopped.");
    return *succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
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
    const Surroundings around{output, log, detachment, signals};
    if (const auto opened = output.open_file(!config->keep_log); !opened) log.report(opened.error());
    if (!config->pid_file.empty())
        if (const auto written = pid_file.write(config->pid_file, config->port_guid, log); !written)
            return around.give_up({written.error()});
    return open_and_manage(reloader, warnings, around);
}

Environment with_cache_folder(const std::filesystem::path& folder) {
    Environment environment = process_environment();
    environment["OSM_CACHE_DIR"] = folder;
    return environment;
}

// Files that clash with the records in the cache folder may be for another port than that folder's. Returns where
// that port's records are, if so.
std::optional<std::filesystem::path> folder_of_other_port(const Arguments& arguments) {
    const std::filesystem::path cache = cache_folder_of_host();
    const Guid owner = owner_of_folder(cache);
    if (!owner) return std::nullopt;
    const auto without_records = load_config(arguments, with_cache_folder(cache / "none"), read_if_present);
    const Guid port = without_records ? without_records->config.port_guid : Guid{};
    return port && port != owner ? std::optional(cache / to_string(port)) : std::nullopt;
}

int run(const Arguments& arguments) {
    Reloader reloader(arguments, process_environment(), read_if_present);
    auto loaded = reloader.load();
    if (const auto folder = loaded ? std::nullopt : folder_of_other_port(arguments)) {
        reloader = Reloader(arguments, with_cache_folder(*folder), read_if_present);
        loaded = reloader.load();
    }
    if (!loaded) return fail(loaded.error(), bad_usage);
    // Before the log and the PID file, which may lie in that folder. It is checked again once the port is known.
    const auto known =
        store::refuse_newer_format(existing_port_folder(cache_folder_of_host(), loaded->config.port_guid));
    if (!known && loaded->request == Request::run) return fail({known.error()}, bad_usage);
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
