// Nothing outside perf/ includes this.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "snapshot/snapshot.hpp"
#include "transport/transport.hpp"
#include "wire/performance.hpp"

namespace weft::perf {

// What is known of the performance agent behind an end port. The default is nothing.
struct Agent {
    std::optional<wire::CounterSources> sources;
    std::unique_ptr<const wire::ClassPortInfo> redirection;
    bool was_silent = false;  // to all of the last sweep
    bool sums_ports = false;
    // PortCounters over all ports, from just before those were last read. Empty if that proves nothing.
    std::vector<std::uint64_t> sums;
    unsigned quiet_sweeps = 0;
};

// Whether the port can be sent anything but SMPs.
bool takes_queries(const Snapshot& snapshot, EndPortId port);

// Where to ask, on the path that the SA would give. Otherwise why not, as a clause.
Result<Address, std::string> address_of(const Snapshot& snapshot, EndPortId home, const Agent& agent);

}  // namespace weft::perf
