#include "jobs/job_file.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "config/files/source.hpp"
#include "fabric/host_list.hpp"
#include "store/jobs.hpp"

namespace weft::jobs {
namespace {

constexpr std::string_view job_file_separators = " \t,;|\"'";
constexpr std::size_t most_lines_named = 5;

// Removes a first word that ends in a colon, or that is no host and looks like Slurm's IDs: 12, 12_3 or 12+0.
std::string_view take_job_id(std::string_view& line, const Hosts& hosts) {
    line.remove_prefix(std::min(line.find_first_not_of(job_file_separators), line.size()));
    const std::string_view word = line.substr(0, line.find_first_of(job_file_separators));
    const bool is_slurms = !word.empty() && absl::ascii_isdigit(word[0]) && hosts.named(word) == nullptr &&
                           word.find_first_not_of("0123456789_+") == std::string_view::npos;
    if (!is_slurms && !word.ends_with(':')) return {};
    line.remove_prefix(word.size());
    return is_slurms ? word : word.substr(0, word.size() - 1);
}

}  // namespace

Result<JobFile> read_job_file(std::string_view text, const std::string& path, const Hosts& hosts) {
    JobFile file;
    const Source source(path, text, file.warnings);
    std::size_t names_read = 0, lines_left_out = 0;
    for (const Line& line : source.statements()) {
        const Place place{.file = path, .line = line.number};
        std::string_view list = line.text;
        const std::string_view id = take_job_id(list, hosts);
        auto names = expand_host_list(list, job_file_separators);
        if (!names) return Diagnostic{names.error().code, names.error().cause, names.error().remedy, place};
        if (names->empty()) continue;  // as for a job that still waits

        names_read += names->size();
        if (names_read > most_hosts_in_all_jobs || file.jobs.size() == most_jobs)
            return Diagnostic{"E8520",
                              fmt::format("this is past the {} with {} in all that a manager takes.",
                                          counted(most_jobs, "job"), counted(most_hosts_in_all_jobs, "host")),
                              "List only the jobs that run at the same time.", place};
        if (std::ranges::any_of(*names, [&](const std::string& name) { return hosts.named(name) != nullptr; }))
            file.jobs.push_back(std::make_shared<const JobRequest>(
                JobRequest{id.empty() ? fmt::format("#{}", file.jobs.size() + 1) : abridged(id, Job::longest_id),
                           *std::move(names)}));
        else if (lines_left_out++ < most_lines_named)
            file.warnings.push_back({"W8521", "this line names no host of the fabric, and is left out.",
                                     "That is right for a heading. Otherwise check the names.", place});
    }
    if (lines_left_out > most_lines_named)
        file.warnings.back().cause += fmt::format(" So are {} more.", lines_left_out - most_lines_named);
    if (!file.jobs.empty()) return file;
    return Diagnostic{"E8522",
                      "names no host of the fabric.",
                      "Give each job's hosts on a line, by the names in the adapters' descriptions.",
                      {.file = path}};
}

}  // namespace weft::jobs
