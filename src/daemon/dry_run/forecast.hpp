// The report of a dry run, as text.
#pragma once

#include <optional>
#include <string>

#include "daemon/dry_run/overlay.hpp"
#include "snapshot/status.hpp"

namespace weft {

struct Forecast {
    std::string text;  // safe to print
    bool comes_up = false;
    bool disturbs = false;  // running jobs could notice, or part of the fabric would be left out
};

// Lists are cut short unless the Config is verbose.
Forecast make_forecast(const Overlay& overlay, const Config& config, const ManagerStatus& status,
                       const std::optional<Plan>& first_plan);

}  // namespace weft
