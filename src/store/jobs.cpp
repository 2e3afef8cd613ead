#include "store/jobs.hpp"

#include "store/packed_note.hpp"

namespace weft::store {
namespace {

struct PackedJob {
    PackedNote note;
    std::uint32_t limit_seconds = 0;
    std::vector<std::string> hosts;
    MSGPACK_DEFINE(note, limit_seconds, hosts)
};

std::string packed_job(const Job& job) {
    const auto seconds = std::clamp<std::int64_t>(job.time_limit.count(), 0, UINT32_MAX);
    return pack(PackedJob{PackedNote::of(job.note), static_cast<std::uint32_t>(seconds), job.hosts});
}

std::optional<Job> job_in(const Record& record) {
    auto packed = unpack<PackedJob>(record.value);
    if (!packed || packed->hosts.size() > Job::most_hosts || record.key.size() > Job::longest_id ||
        record.key != printable(record.key))
        return std::nullopt;
    for (std::string& host : packed->hosts) host = printable(host.substr(0, Job::longest_host_name));
    return Job{std::move(packed->hosts), packed->note.checked(), std::chrono::seconds(packed->limit_seconds)};
}

}  // namespace

Jobs read_jobs(const Journal& journal, const Jobs& before) {
    Jobs jobs;
    for (const Record& record : journal.read(Topic::jobs)) {
        std::optional<Job> job = job_in(record);
        if (!job) continue;
        const auto known = before.find(record.key);
        const bool is_same = known != before.end() && *known->second == *job;
        jobs[record.key] = is_same ? known->second : std::make_shared<const Job>(*job);
    }
    return jobs;
}

void write_jobs(Journal& journal, const Jobs& jobs, const Jobs& before) {
    std::vector<Edit> edits;
    for (const auto& [id, job] : before)
        if (!jobs.contains(id)) edits.push_back({id});
    for (const auto& [id, job] : jobs)
        if (const auto known = before.find(id); known == before.end() || known->second != job)
            edits.push_back({id, packed_job(*job)});
    journal.apply(Topic::jobs, std::move(edits));
}

}  // namespace weft::store
