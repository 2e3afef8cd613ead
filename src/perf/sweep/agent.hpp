// Each end port has a performance management agent (PMA), which may redirect its queries elsewhere. This is what is
// remembered of an agent between sweeps, and how its address is found.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "snapshot/snapshot.hpp"
#include "transport/transport.hpp"
#include "wire/performance.hpp"

namespace weft::perf {

// The default is an agent of which nothing is known.
struct Agent {
    std::optional<wire::CounterSources> sources;  // none until it has been asked for ClassPortInfo
    std::unique_ptr<const wire::ClassPortInfo> redirection;
    bool was_silent = false;  // it answered nothing in the last sweep
    bool sums_ports = false;  // it supports AllPortSelect
    // PortCounters summed over all ports, read just before the ports were. Empty if equal sums could hide a change.
    std::vector<std::uint64_t> sums;
    unsigned quiet_sweeps = 0;  // in a row, in which the sums were unchanged
};

// Whether the port can be sent anything but SMPs.
bool takes_queries(const Snapshot& snapshot, EndPortId port);

// Where to ask, on the path that the SA would give. Otherwise why not, in words that can follow "its agent".
Result<Address, std::string> address_of(const Snapshot& snapshot, EndPortId agent_port, const Agent& agent);

}  // namespace weft::perf
