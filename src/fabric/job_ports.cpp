#include "fabric/job_ports.hpp"

#include <absl/container/flat_hash_set.h>

namespace weft {

std::size_t JobPorts::port_count() const {
    std::size_t count = 0;
    for (const std::vector<EndPortId>& rail : rails) count += rail.size();
    return count;
}

JobPorts find_job_ports(const Topology& topology, const Hosts& hosts, std::span<const std::string> names) {
    JobPorts job;
    absl::flat_hash_set<const Host*> seen;
    for (const std::string& name : names) {
        const Host* host = hosts.named(name);
        if (host == nullptr) job.unknown.push_back(name);
        if (host == nullptr || !seen.insert(host).second) continue;
        bool has_a_port = false;
        for (std::size_t rail = 0; rail < host->rails.size(); ++rail) {
            const EndPortId port = host->rails[rail];
            if (!topology[port].present || !topology.is_destination(port)) continue;
            if (rail >= job.rails.size()) job.rails.resize(rail + 1);
            job.rails[rail].push_back(port);
            has_a_port = true;
        }
        if (!has_a_port) job.absent.push_back(name);
    }
    return job;
}

}  // namespace weft
