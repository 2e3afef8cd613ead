// weftd's entry point: reads the flags and the files, and does what they ask for.
#include <new>

#include "apps/weftd/process/exit.hpp"
#include "apps/weftd/process/init_scripts.hpp"
#include "apps/weftd/process/signals.hpp"
#include "apps/weftd/serve.hpp"
#include "base/files.hpp"
#include "daemon/dry_run/dry_run.hpp"
#include "daemon/files/port_folder.hpp"
#include "store/formats.hpp"
#include "transport/umad/umad_transport.hpp"

namespace weft {
namespace {

[[noreturn]] void die_of_memory() {
    constexpr std::string_view message =
        "F1191 Out of memory, so weftd stops. The fabric keeps running on the routes that it has.\n"
        "      Give it more memory, and start it again.\n";
    write_to_stderr(message);
    std::_Exit(EXIT_FAILURE);
}

Environment with_cache_folder(const std::filesystem::path& folder) {
    Environment environment = process_environment();
    environment["OSM_CACHE_DIR"] = folder;
    return environment;
}

// The files are checked against the policy that was last applied, which the cache folder records. If they fail that
// check, they may be for another port than the one that owns the folder. Returns that other port's subfolder, if so.
std::optional<std::filesystem::path> folder_of_other_port(const Arguments& arguments) {
    const std::filesystem::path cache = cache_folder_of_host();
    const Guid owner = owner_of_folder(cache);
    if (!owner) return std::nullopt;
    const auto without_records = load_config(arguments, with_cache_folder(cache / "none"), read_if_present);
    const Guid port = without_records ? without_records->config.port_guid : Guid{};
    return port && port != owner ? std::optional(cache / to_string(port)) : std::nullopt;
}

// The report goes to standard output and messages to standard error. Returns the exit status.
int print_dry_run(const Loaded& loaded) {
    constexpr int would_disturb = 3;
    // Only warnings are shown: the manager's progress lines speak of writes as done, and scripts wait for one of them.
    const Log log([](Severity severity, std::string_view line) {
        if (severity >= Severity::warning) fmt::print(stderr, "{}\n", line);
    });
    for (const Diagnostic& warning : loaded.warnings) log.report(warning);
    const auto transport = open_umad_transport(loaded.config.port_guid, log, {}, PortUse::client);
    const auto forecast = transport ? run_dry(**transport, loaded.config, log) : transport.error();
    if (!forecast) {
        log.report(forecast.error());
        return transport ? bad_usage : EXIT_FAILURE;
    }
    fmt::print("{}", forecast->text);
    if (!forecast->comes_up) return EXIT_FAILURE;
    return forecast->disturbs ? would_disturb : EXIT_SUCCESS;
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
        case Request::run: return loaded->dry_run ? print_dry_run(*loaded) : serve(reloader, loaded->warnings);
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
    weft::block_signals({SIGUSR1});
    std::set_new_handler(weft::die_of_memory);
    return weft::run({argv + 1, argv + argc});
}
