#include "apps/weftd/rehearse.hpp"

#include <cstdlib>

#include "daemon/daemon.hpp"
#include "daemon/dry_run/dry_run.hpp"
#include "daemon/port_folder.hpp"
#include "store/folder_storage.hpp"
#include "store/formats.hpp"
#include "transport/umad_transport.hpp"

namespace weft {

int rehearse(const Loaded& loaded) {
    constexpr int refused = 2, would_disturb = 3;
    const Config& config = loaded.config;
    // The manager's progress lines speak of writes as done, and scripts wait for one of them.
    const Log log([](Severity severity, std::string_view line) {
        if (severity >= Severity::warning) fmt::print(stderr, "{}\n", line);
    });
    for (const Diagnostic& warning : loaded.warnings) log.report(warning);
    const auto transport = open_umad_client(config.port_guid, log);
    if (!transport) {
        log.report(transport.error());
        return EXIT_FAILURE;
    }
    const auto folder = existing_port_folder(cache_folder_of_host(), (*transport)->local_port().guid);
    if (const auto known = store::refuse_newer_format(folder); !known) {
        log.report(known.error());
        return refused;
    }
    FolderCopy storage(folder, log);
    if (!config.registrations.empty()) storage.import_dump(config.registrations, config.files.registrations);

    Threads threads;
    const Loops loops = threads.loops();
    const DryRun run(loops.manager, loops.planning, **transport, storage, config, log, [&] { threads.stop(); });
    threads.run();

    const Forecast forecast = run.forecast();
    fmt::print("{}", forecast.text);
    if (!forecast.comes_up) return EXIT_FAILURE;
    return forecast.disturbs ? would_disturb : EXIT_SUCCESS;
}

}  // namespace weft
