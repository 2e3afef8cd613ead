#include "apps/weftd/dry_run.hpp"

#include "apps/weftd/process/exit.hpp"
#include "daemon/dry_run/dry_run.hpp"
#include "transport/umad/umad_transport.hpp"

namespace weft {

int print_dry_run(const Loaded& loaded) {
    constexpr int would_disturb = 3;
    // Only warnings are shown: the manager's progress lines speak of writes as done, and scripts wait for one of them.
    const Log log([](Severity severity, std::string_view line) {
        if (severity >= Severity::warning) fmt::print(stderr, "{}\n", line);
    });
    for (const Diagnostic& warning : loaded.warnings) log.report(warning);
    const auto transport = open_umad_client(loaded.config.port_guid, log);
    const auto forecast = transport ? run_dry(**transport, loaded.config, log) : transport.error();
    if (!forecast) {
        log.report(forecast.error());
        return transport ? bad_usage : EXIT_FAILURE;
    }
    fmt::print("{}", forecast->text);
    if (!forecast->comes_up) return EXIT_FAILURE;
    return forecast->disturbs ? would_disturb : EXIT_SUCCESS;
}

}  // namespace weft
