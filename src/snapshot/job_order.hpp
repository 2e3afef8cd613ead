// The order by which a scheduler tells of its jobs.
#pragma once

#include <optional>
#include <string>

#include "store/jobs.hpp"

namespace weft {

struct JobOrder {
    std::string id;
    // Without one, the job ends. A job that already runs on these hosts keeps its note, and so its start.
    std::optional<Job> start;
    // If set, the end is only for the job that began then, and not for a later one with the same id.
    std::optional<std::chrono::sys_seconds> only_if_started_at;
};

}  // namespace weft
