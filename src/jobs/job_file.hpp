// Reads a placement of jobs for `weft plan`: a line for each job, with its hosts in rank order and an ID before them if
// wished. What `squeue -o "%i %N"` prints is such a file, and so is a spreadsheet's export of it.
#pragma once

#include "base/result.hpp"
#include "planner/job_routing.hpp"

namespace weft::jobs {

inline constexpr std::size_t job_file_limit = 16 << 20;

struct JobFile {
    JobRequests jobs;  // one without an ID has its number among them, as in "#2"
    Diagnostics warnings;
};

// A line that names no host of the fabric, such as a heading, is left out with a warning.
Result<JobFile> read_job_file(std::string_view text, const std::string& path, const Hosts& hosts);

}  // namespace weft::jobs
