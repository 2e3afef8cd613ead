#include "jobs/link_use.hpp"

#include <algorithm>
#include <random>

namespace weft::jobs {

LinkUse::LinkUse(const Topology& topology, const Lfts& tables)
    : topology_(topology), tables_(tables), switch_marks_(topology.switches().size()) {
    for (const SwitchId id : topology.switches())
        link_marks_.add(Indexed<PortNum, std::uint64_t>(topology.node_of(id).ports.size()));
}

void LinkUse::follow(SwitchId from, Lid lid, const auto& visit) const {
    constexpr unsigned most_hops = 64;
    for (unsigned hop = 0; hop < most_hops && from && tables_.has(from); ++hop) {
        const SwitchPort exit{from, tables_[from][lid]};
        if (!link_marks_[from].has(exit.port) || !topology_[exit].peer || !visit(exit)) return;
        from = topology_.far_switch(exit).id;
    }
}

std::vector<SwitchId> LinkUse::switches_of(const std::vector<EndPortId>& rail) const {
    std::vector<SwitchId> switches;
    for (const EndPortId port : rail)
        if (const SwitchId id = topology_[port].attachment.id) switches.push_back(id);
    std::ranges::sort(switches);
    switches.erase(std::unique(switches.begin(), switches.end()), switches.end());
    return switches;
}

LinkUse::Links LinkUse::of_all_pairs(const JobPorts& job, std::size_t most_sources) {
    Links links;
    ++job_mark_;
    const auto take = [&](SwitchPort exit) {
        if (std::exchange(link_marks_[exit.id][exit.port], job_mark_) != job_mark_) links.exits.push_back(exit);
    };
    // Routes to one LID never part again once they have met.
    const auto take_if_new = [&](SwitchPort exit) {
        take(exit);
        return std::exchange(switch_marks_[exit.id], destination_mark_) != destination_mark_;
    };
    std::minstd_rand chance(static_cast<std::minstd_rand::result_type>(most_sources));
    for (const std::vector<EndPortId>& rail : job.rails) {
        if (rail.size() < 2) continue;
        const std::vector<SwitchId> sources = switches_of(rail);
        const bool is_sampled = sources.size() > most_sources;
        links.is_sampled |= is_sampled;
        for (const EndPortId destination : rail)
            for (const Lid lid : topology_[destination].lids()) {
                ++destination_mark_;
                for (std::size_t turn = 0; turn < std::min(sources.size(), most_sources); ++turn)
                    follow(sources[is_sampled ? chance() % sources.size() : turn], lid, take_if_new);
            }
    }
    if (links.is_sampled) std::ranges::for_each(of_ring(job), take);
    return links;
}

std::vector<SwitchPort> LinkUse::of_ring(const JobPorts& job) const {
    std::vector<SwitchPort> exits;
    for_each_flow(job, 1, [&](EndPortId from, EndPortId to) {
        follow(topology_[from].attachment.id, topology_[to].lid, [&](SwitchPort exit) {
            exits.push_back(exit);
            return true;
        });
    });
    return exits;
}

}  // namespace weft::jobs
