// The start and the end of a job. Either is done once the routes that follow from it are installed.
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "sm/master/unacknowledged.hpp"
#include "sm/orders/orders.hpp"

namespace weft::sm {
namespace {

std::optional<Diagnostic> objection_to_job(const Jobs& running, const std::string& id, const Job& job) {
    std::size_t jobs = 1, hosts = job.hosts.size();
    for (const auto& [other_id, other] : running) {
        if (other_id == id) continue;
        ++jobs;
        hosts += other->hosts.size();
    }
    if (jobs <= most_jobs && hosts <= most_hosts_in_all_jobs) return std::nullopt;
    return Diagnostic{"E8551",
                      fmt::format("there would be {} jobs with {} hosts in all, and the limits are {} and {}.", jobs,
                                  hosts, most_jobs, most_hosts_in_all_jobs),
                      "`weft jobs` lists them. End those that no longer run."};
}

void start_job(Order& order, const std::string& id, Job job) {
    IntentKeeper& keeper = order.around.intent;
    const Jobs& running = *keeper.current().jobs;
    order.failure = objection_to_job(running, id, job);
    if (order.failure) return;
    const auto known = running.find(id);
    if (known != running.end() && known->second->hosts == job.hosts) {
        job.note = known->second->note;
        if (job == *known->second) return keeper.affirm(store::Topic::jobs, {id});
    } else {
        order.around.log.info("Job {} starts on {}: {}.", id, counted(job.hosts.size(), "host"),
                              abridged(compress_in_order(job.hosts)));
    }
    keeper.revise([&](Intent& intent) { intent.jobs.edit()[id] = std::make_shared<const Job>(std::move(job)); });
}

void end_job(Order& order, const JobOrder& what) {
    IntentKeeper& keeper = order.around.intent;
    const Jobs& running = *keeper.current().jobs;
    const auto known = running.find(what.id);
    if (known == running.end()) return keeper.affirm(store::Topic::jobs, {what.id});
    if (what.only_if_started_at && known->second->note.time != *what.only_if_started_at) return;
    order.around.log.info("Job {} ends.", what.id);
    keeper.revise([&](Intent& intent) { intent.jobs.edit().erase(what.id); });
}

void tell_what_is_not_routed(Order& order, const JobRouting& routing, const std::string& id) {
    const auto found = std::ranges::find(routing.requests, id, &JobRequest::id);
    if (found == routing.requests.end()) return;
    const JobPorts& ports = routing.ports[found - routing.requests.begin()];
    if (!ports.unknown.empty())
        order.hear({"W8552",
                    fmt::format("Job {} is routed without {} that the fabric does not have: {}.", id,
                                counted(ports.unknown.size(), "host"), compress_in_order(ports.unknown)),
                    "Use the names in the adapters' descriptions, as `weft host` shows them."});
    if (!ports.absent.empty())
        order.hear({"W8553",
                    fmt::format("Job {} is routed without {} with no working port: {}.", id,
                                counted(ports.absent.size(), "host"), compress_in_order(ports.absent)),
                    "A host's flows are placed once it is back. `weft host` says what is wrong."});
}

void review_job(Order& order, Master& master, const JobOrder& what) {
    order.left = switches_behind_routing(master.subnet());
    const JobRouting* routing = master.planning().jobs.placed();
    if (routing == nullptr) return;
    if (what.start) tell_what_is_not_routed(order, *routing, what.id);
    if (routing->refusal.empty()) return;
    // A job runs well enough without moves, but one that has ended must not keep any.
    if (what.start)
        order.hear(refusal_of_moves(routing->refusal));
    else if (master.planning().latest_plan()->routes_without_jobs)
        order.left.push_back(refusal_of_moves(routing->refusal));
}

}  // namespace

Task<> run_job_order(Order& order, JobOrder what) {
    // Before any wait, so that a job's start and end take effect in the order in which they came.
    if (order.around.role.is_master()) {
        order.around.intent.follow_storage();
        what.start ? start_job(order, what.id, *what.start) : end_job(order, what);
    }
    co_await order.await_master();
    if (order.master() == nullptr) co_return;

    bool is_settled = false;
    const Order::Review review = [&](Master& master) {
        is_settled = master.planning().jobs.has_settled(what.id);
        if (is_settled) review_job(order, master, what);
    };
    while (!is_settled && !order.failure) co_await order.await_pass(review);
    co_await order.await_disk(StoredItem::orders);
}

}  // namespace weft::sm
