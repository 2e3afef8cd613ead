#include "perf/report.hpp"

namespace weft::perf {

std::uint64_t PortCounters::total(Counter counter) const {
    const std::size_t index = wire::index_of(counter);
    if (!wire::counts_errors(counter)) return traffic[index - wire::error_counter_count];
    return errors ? errors->totals[index] : 0;
}

std::uint32_t PortCounters::last_hour(Counter counter) const {
    return errors && wire::counts_errors(counter) ? errors->last_hour[wire::index_of(counter)] : 0;
}

bool PortCounters::is_over_threshold(Counter counter) const {
    return errors && (errors->over_threshold & wire::bit_of(counter)) != 0;
}

const PortCounters* Report::find(Guid node, PortNum port) const {
    const auto found = nodes.find(node);
    if (found == nodes.end() || !found->second->ports.has(port)) return nullptr;
    const PortCounters& counters = found->second->ports[port];
    return counters.has_totals() || counters.reading != Reading::none ? &counters : nullptr;
}

}  // namespace weft::perf
