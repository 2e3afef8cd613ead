// Where a job runs: from the host names that a scheduler gives, to the end ports that its traffic joins.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "fabric/hosts.hpp"

namespace weft {

struct JobPorts {
    // For each rail, its working ports in rank order. A host's first port is on the first rail, and so on.
    std::vector<std::vector<EndPortId>> rails;
    std::vector<std::string> unknown;  // names of no host
    std::vector<std::string> absent;   // hosts with no working port

    [[nodiscard]] std::size_t port_count() const;
    bool operator==(const JobPorts&) const = default;
};

// `hosts` must be those of `topology`. A host that is named twice keeps its first rank.
JobPorts find_job_ports(const Topology& topology, const Hosts& hosts, std::span<const std::string> names);

// Calls `visit(source, destination)` for each flow of the pattern in which, on each rail, rank i sends to rank
// i + step. Step 1 is the ring. A step that is too long for a rail wraps round, and never comes to 0.
void for_each_flow(const JobPorts& job, std::size_t step, auto&& visit) {
    for (const std::vector<EndPortId>& rail : job.rails)
        for (std::size_t rank = 0; rail.size() > 1 && rank < rail.size(); ++rank)
            visit(rail[rank], rail[(rank + 1 + ((step - 1) % (rail.size() - 1))) % rail.size()]);
}

}  // namespace weft
