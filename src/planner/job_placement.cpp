#include "planner/job_placement.hpp"

#include <algorithm>
#include <map>

#include "routing/jobs/all_to_all.hpp"

namespace weft {
namespace {

absl::flat_hash_set<Lid> moved_lids(const Lfts& base, const Lfts& standing) {
    absl::flat_hash_set<Lid> moved;
    for (const SwitchId at : standing.ids())
        for_each_difference(standing[at], base[at], [&](Lid lid) { moved.insert(lid); });
    return moved;
}

}  // namespace

JobPlacement::JobPlacement(const Topology& topology, const JobRequests& requests, const Past& past)
    : topology_(topology), requests_(requests), past_(past) {
    for (const Request& request : requests) ports_.push_back(find_job_ports(topology, hosts_, request->hosts));
}

std::optional<Routes> JobPlacement::run(const Tables& tables, const std::stop_token& stop) {
    const SwitchGraph graph(topology_);
    RouteEditor editor(graph, tables.base, tables.standing, tables.installed);
    editor.withdraw_all_but(sort_jobs(tables));

    std::vector<const JobPorts*> worked_on;
    for (std::size_t job = 0; job < rings_.size(); ++job)
        if (rings_[job].may_move || unspread_.contains(requests_[job])) worked_on.push_back(&ports_[job]);
    std::vector<SwitchId> frozen(tables.frozen.begin(), tables.frozen.end());
    for (const SwitchId at : graph.switches())
        if (tables.installed[at] != tables.standing.tables[at]) frozen.push_back(at);
    const JobFabric fabric(graph, worked_on, frozen);

    // The rings come last, since they matter most and must not be undone.
    if (!unspread_.empty()) spread(fabric, editor, stop);
    if (!worked_on.empty()) place_rings(fabric, editor, rings_, stop);
    return editor.changed_blocks() > 0 ? std::optional(editor.finish()) : std::nullopt;
}

// Decides which jobs are new, and which are to be placed again. Returns the LIDs of those that go on.
Indexed<Lid, bool> JobPlacement::sort_jobs(const Tables& tables) {
    const bool knows_the_past = past_.jobs && past_.jobs->refusal.empty();
    std::map<Request, const JobPorts*> former_ports;
    if (knows_the_past)
        for (std::size_t job = 0; job < past_.jobs->requests.size(); ++job)
            former_ports[past_.jobs->requests[job]] = &past_.jobs->ports[job];
    // Otherwise a job goes on if routes to its hosts are moved. Its ring may be placed only in part.
    const auto recalled =
        knows_the_past ? absl::flat_hash_set<Lid>() : moved_lids(tables.base.tables, tables.standing.tables);

    Indexed<Lid, bool> going_on(topology_.highest_lid().value() + 1);
    for (std::size_t job = 0; job < requests_.size(); ++job) {
        const Request& request = requests_[job];
        const std::vector<Lid> lids = lids_of(*request);
        const auto former = former_ports.find(request);
        const bool was_placed = former != former_ports.end();
        const bool goes_on = was_placed || std::ranges::any_of(lids, [&](Lid lid) { return recalled.contains(lid); });
        const bool has_same_ring = was_placed && ports_[job].rails == former->second->rails;
        rings_.push_back({&ports_[job], !has_same_ring || past_.rings_are_disturbed});
        if (!goes_on || past_.spreads_are_disturbed || (was_placed && past_.jobs->unspread.contains(request)))
            unspread_.insert(request);
        if (!goes_on) continue;
        for (const Lid lid : lids)
            if (going_on.has(lid)) going_on[lid] = true;
    }
    return going_on;
}

// The newest first, since someone may be waiting for it. Those that are left wait for the next placement.
void JobPlacement::spread(const JobFabric& fabric, RouteEditor& editor, const std::stop_token& stop) {
    const JobPorts unannounced = hosts_of_no_job();
    AllToAll traffic(fabric, editor, ports_, unannounced);
    for (std::size_t job = requests_.size(); job-- > 0 && !traffic.has_done_enough();) {
        if (unspread_.erase(requests_[job]) == 0) continue;
        traffic.spread(ports_[job], stop);
        rings_[job].may_move = rings_[job].is_new = true;
    }
}

// Those of absent ports too: a host that reboots keeps its routes.
std::vector<Lid> JobPlacement::lids_of(const JobRequest& request) const {
    std::vector<Lid> lids;
    for (const std::string& name : request.hosts)
        if (const Host* host = hosts_.named(name))
            for (const EndPortId port : host->rails) lids.push_back(topology_[port].lid);
    return lids;
}

JobPorts JobPlacement::hosts_of_no_job() const {
    Indexed<EndPortId, bool> is_taken(topology_.end_ports().size());
    for (const JobPorts& job : ports_)
        for (const std::vector<EndPortId>& rail : job.rails)
            for (const EndPortId port : rail) is_taken[port] = true;
    JobPorts rest;
    for (const Host& host : hosts_.all()) {
        rest.rails.resize(std::max(rest.rails.size(), host.rails.size()));
        for (std::size_t rail = 0; rail < host.rails.size(); ++rail)
            if (const EndPortId port = host.rails[rail];
                !is_taken[port] && topology_[port].present && topology_.is_destination(port))
                rest.rails[rail].push_back(port);
    }
    return rest;
}

}  // namespace weft
