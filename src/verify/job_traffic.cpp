#include "verify/job_traffic.hpp"

#include <algorithm>
#include <random>

namespace weft {
namespace {

// The flows of all jobs at one moment.
class FlowCounts {
public:
    FlowCounts(const Topology& topology, const Lfts& tables) : topology_(topology), tables_(tables) {
        for (const SwitchId at : topology.switches()) {
            first_links_.add(counts_.size());
            counts_.resize(counts_.size() + topology.node_of(at).ports.size());
        }
    }

    void clear() { std::ranges::fill(counts_, 0); }
    void add(EndPortId source, EndPortId destination) {
        follow(source, destination, [this](SwitchPort exit) { ++count_at(exit); });
    }

    // Of what the slower of its two hosts could carry.
    double share_of(EndPortId source, EndPortId destination) {
        const double wanted =
            std::min(rate_at(topology_[source].attachment), rate_at(topology_[destination].attachment));
        double share = 1;
        const bool arrives = follow(source, destination, [&](SwitchPort exit) {
            share = std::min(share, rate_at(exit) / wanted / count_at(exit));
        });
        return arrives ? share : 0;
    }

private:
    std::uint32_t& count_at(SwitchPort exit) { return counts_[first_links_[exit.id] + exit.port.value()]; }
    [[nodiscard]] double rate_at(SwitchPort port) const {
        return port ? std::max<double>(topology_[port].link.rate.megabits(), 1) : 1;
    }

    // Visits each port by which the flow leaves a switch. False if it does not arrive.
    bool follow(EndPortId source, EndPortId destination, auto visit) const {
        constexpr unsigned most_hops = 64;
        const EndPort& target = topology_[destination];
        SwitchId at = topology_[source].attachment.id;
        // Two hosts may be cabled to each other, with no switch.
        if (!at) return !target.attachment;
        for (unsigned hop = 0; hop < most_hops && at && tables_.has(at); ++hop) {
            const SwitchPort exit{at, tables_[at][target.lid]};
            if (!topology_.node_of(at).ports.has(exit.port)) return false;
            visit(exit);
            if (exit == target.attachment) return true;
            at = topology_.far_switch(exit).id;
        }
        return false;
    }

    const Topology& topology_;
    const Lfts& tables_;
    Indexed<SwitchId, std::size_t> first_links_;
    std::vector<std::uint32_t> counts_;
};

}  // namespace

std::vector<double> measure_rings(const Topology& topology, const Lfts& tables, std::span<const JobPorts> jobs) {
    FlowCounts flows(topology, tables);
    for (const JobPorts& job : jobs) for_each_flow(job, 1, [&](EndPortId from, EndPortId to) { flows.add(from, to); });
    std::vector<double> shares(jobs.size(), 1);
    for (std::size_t job = 0; job < jobs.size(); ++job)
        for_each_flow(jobs[job], 1, [&](EndPortId from, EndPortId to) {
            shares[job] = std::min(shares[job], flows.share_of(from, to));
        });
    return shares;
}

std::vector<double> measure_shifts(const Topology& topology, const Lfts& tables, std::span<const JobPorts> jobs,
                                   std::size_t rounds) {
    FlowCounts flows(topology, tables);
    std::mt19937 chance(rounds);
    std::vector<double> shares(jobs.size());
    std::vector<std::size_t> steps(jobs.size()), counts(jobs.size());
    for (std::size_t round = 0; round < rounds; ++round) {
        flows.clear();
        for (std::size_t job = 0; job < jobs.size(); ++job) {
            steps[job] = std::size_t{1} + chance();
            for_each_flow(jobs[job], steps[job], [&](EndPortId from, EndPortId to) { flows.add(from, to); });
        }
        for (std::size_t job = 0; job < jobs.size(); ++job)
            for_each_flow(jobs[job], steps[job], [&](EndPortId from, EndPortId to) {
                shares[job] += flows.share_of(from, to);
                ++counts[job];
            });
    }
    for (std::size_t job = 0; job < jobs.size(); ++job) shares[job] = counts[job] > 0 ? shares[job] / counts[job] : 1;
    return shares;
}

double mean_by_ports(std::span<const double> shares, std::span<const JobPorts> jobs) {
    double sum = 0, ports = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
        sum += shares[job] * jobs[job].port_count();
        ports += jobs[job].port_count();
    }
    return ports > 0 ? sum / ports : 1;
}

}  // namespace weft
