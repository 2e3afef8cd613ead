#include "jobs/crossing.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace weft::jobs {
namespace {

using SwitchSet = absl::flat_hash_set<SwitchId>;

std::vector<EndPortId> hosts_on_switches(const Topology& topology) {
    std::vector<EndPortId> hosts;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present && topology.is_host(id) && topology.is_destination(id)) hosts.push_back(id);
    return hosts;
}

// The switches whose route to the LID takes that exit.
SwitchSet switches_upstream(const Topology& topology, const Lfts& tables, SwitchPort exit, Lid lid) {
    const auto takes = [&](SwitchPort port) {
        return port && tables.has(port.id) && tables[port.id][lid] == port.port;
    };
    if (!takes(exit)) return {};
    SwitchSet found{exit.id};
    for (std::vector<SwitchId> open{exit.id}; !open.empty();) {
        const SwitchId at = open.back();
        open.pop_back();
        for (const PortNum number : topology.node_of(at).external_ports())
            if (const SwitchPort far = topology.far_switch({at, number}); takes(far) && found.insert(far.id).second)
                open.push_back(far.id);
    }
    return found;
}

// For each receiver, the switches from which routes to it take the link.
struct Upstream {
    SwitchSet of_first_lid, of_any_lid;
};
using Upstreams = absl::flat_hash_map<EndPortId, Upstream>;

void add_rail(const Topology& topology, const Upstreams& upstreams, const std::vector<EndPortId>& rail,
              Crossing::OfJob& job) {
    const auto switch_of = [&](EndPortId port) { return topology[port].attachment.id; };
    absl::flat_hash_map<SwitchId, std::uint64_t> ports_at;
    for (const EndPortId port : rail) ++ports_at[switch_of(port)];
    for (std::size_t rank = 0; rail.size() > 1 && rank < rail.size(); ++rank) {
        const EndPortId receiver = rail[rank], before = rail[(rank + rail.size() - 1) % rail.size()];
        const auto found = upstreams.find(receiver);
        if (found == upstreams.end()) continue;
        const auto& [of_first_lid, of_any_lid] = found->second;
        if (ports_at.size() < of_any_lid.size()) {
            for (const auto& [at, count] : ports_at) job.pairs += of_any_lid.contains(at) ? count : 0;
        } else {
            for (const SwitchId at : of_any_lid) job.pairs += ports_at.contains(at) ? ports_at.at(at) : 0;
        }
        if (of_any_lid.contains(switch_of(receiver))) --job.pairs;  // it sends nothing to itself
        if (of_first_lid.contains(switch_of(before))) job.ring_flows.emplace_back(before, receiver);
    }
}

Crossing crossing_from_switch(const Topology& topology, const Lfts& tables, SwitchPort exit,
                              std::span<const JobPorts> jobs) {
    const std::vector<EndPortId> hosts = hosts_on_switches(topology);
    Indexed<SwitchId, std::size_t> host_counts(topology.switches().size());
    for (const EndPortId host : hosts) ++host_counts[topology[host].attachment.id];

    Crossing crossing;
    Upstreams upstreams;
    SwitchSet sending;
    for (const EndPortId host : hosts) {
        Upstream upstream;
        for (const Lid lid : topology[host].lids()) {
            SwitchSet found = switches_upstream(topology, tables, exit, lid);
            upstream.of_any_lid.insert(found.begin(), found.end());
            if (lid == topology[host].lid) upstream.of_first_lid = std::move(found);
        }
        const auto has_senders = [&](SwitchId at) { return host_counts[at] > (at == topology[host].attachment.id); };
        if (std::ranges::none_of(upstream.of_any_lid, has_senders)) continue;
        crossing.receivers.push_back(host);
        sending.insert(upstream.of_any_lid.begin(), upstream.of_any_lid.end());
        upstreams[host] = std::move(upstream);
    }
    for (const EndPortId host : hosts)
        if (topology[host].attachment != exit && sending.contains(topology[host].attachment.id))
            crossing.senders.push_back(host);

    for (std::size_t index = 0; index < jobs.size(); ++index) {
        Crossing::OfJob job{index};
        for (const std::vector<EndPortId>& rail : jobs[index].rails) add_rail(topology, upstreams, rail, job);
        if (job.pairs > 0) crossing.jobs.push_back(std::move(job));
    }
    return crossing;
}

Crossing crossing_from_host(const Topology& topology, const Lfts& tables, EndPortId sender,
                            std::span<const JobPorts> jobs) {
    if (!sender || !topology.is_host(sender)) return {};
    Crossing crossing{.senders = {sender}};
    const SwitchId first = topology[sender].attachment.id;
    if (!first) crossing.receivers = {topology[topology[topology[sender].at].peer].end_port};
    for (const EndPortId host : hosts_on_switches(topology))
        if (host != sender && first && tables.has(first) && tables[first][topology[host].lid] != no_port)
            crossing.receivers.push_back(host);
    for (std::size_t index = 0; index < jobs.size(); ++index)
        for (const std::vector<EndPortId>& rail : jobs[index].rails)
            if (const std::size_t rank = std::ranges::find(rail, sender) - rail.begin();
                rank < rail.size() && rail.size() > 1)
                crossing.jobs.push_back({index, rail.size() - 1, {{sender, rail[(rank + 1) % rail.size()]}}});
    return crossing;
}

}  // namespace

Crossing find_crossing(const Topology& topology, const Lfts& tables, PortRef exit, std::span<const JobPorts> jobs) {
    if (!exit || !topology[exit].peer) return {};
    const Node& node = topology[exit.node];
    return node.is_switch() ? crossing_from_switch(topology, tables, {node.switch_id, exit.port}, jobs)
                            : crossing_from_host(topology, tables, topology[exit].end_port, jobs);
}

}  // namespace weft::jobs
