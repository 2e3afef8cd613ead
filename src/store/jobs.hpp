// The jobs that a scheduler has told of, and their records in the journal.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/journal/journal.hpp"
#include "store/order_note.hpp"

namespace weft {

struct Job {
    static constexpr std::size_t longest_id = 128, longest_host_name = 255, most_hosts = 50'000;

    std::vector<std::string> hosts;     // printable names, in rank order
    OrderNote note;                     // its time is the job's start
    std::chrono::seconds time_limit{};  // 0 for the one in the options

    bool operator==(const Job&) const = default;
};

// By their ids, which are printable.
using Jobs = std::map<std::string, std::shared_ptr<const Job>>;

// A start that would pass one of these is refused.
inline constexpr std::size_t most_jobs = 50'000, most_hosts_in_all_jobs = 500'000;

namespace store {

// A job that is as in `before` stays the same object.
Jobs read_jobs(const Journal& journal, const Jobs& before = {});
void write_jobs(Journal& journal, const Jobs& jobs, const Jobs& before);

}  // namespace store
}  // namespace weft
