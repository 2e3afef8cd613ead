#include "api/endpoints/view.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace weft::api {
namespace {

// The nominal rate, less the overhead of the line encoding.
double data_bytes_per_second(LinkRate rate) {
    const double share = rate.speed <= Speed::qdr ? 0.8 : rate.speed == Speed::fdr ? 0.974 : 1;
    return rate.megabits() * share * 1e6 / 8;
}

}  // namespace

View::View(ManagerStatus manager_status, std::shared_ptr<const perf::Report> counter_report)
    : status(std::move(manager_status)),
      report(std::move(counter_report)),
      snapshot(*status.snapshot),
      topology(*snapshot.topology) {
    for (const LostCable& cable : *status.lost_cables) lost_[cable.one_end] = lost_[cable.other_end] = &cable;
}

std::string View::name(NodeId node) const { return printable(topology.name(node)); }

bool View::is_present(NodeId node) const {
    return std::ranges::any_of(topology[node].ports,
                               [this](const Port& port) { return port.end_port && topology[port.end_port].present; });
}

Lid View::lid_of(NodeId node) const {
    for (const Port& port : topology[node].ports)
        if (port.end_port && topology[port.end_port].lid != Lid{}) return topology[port.end_port].lid;
    return {};
}

std::vector<NodeId> View::nodes() const {
    std::vector<NodeId> all;
    for (const NodeId node : topology.nodes())
        if (topology.find_node(topology[node].guid) == node) all.push_back(node);
    return all;
}

std::vector<NodeId> View::by_name(std::vector<NodeId> nodes) const {
    std::ranges::stable_sort(nodes, natural_less,
                             [this](NodeId node) -> const std::string& { return topology[node].description; });
    return nodes;
}

PortRef View::far_end(PortRef port) const {
    if (const PortRef peer = topology[port].peer) return peer;
    const auto lost = lost_.find(port);
    if (lost == lost_.end()) return {};
    return lost->second->one_end == port ? lost->second->other_end : lost->second->one_end;
}

Cable View::cable_at(PortRef port) const {
    const PortRef far = far_end(port);
    if (!far) return {port};
    if (!topology[port].peer) return {port, far, lost_.at(port)->link, LinkState::down};
    return {port, far, topology[port].link, state_of(port, far)};
}

LinkState View::state_of(PortRef near, PortRef far) const {
    const auto at_either = [&](auto holds) { return holds(near) || holds(far); };
    const auto is_drained = [this](PortRef end) {
        return std::ranges::any_of(status.drains, [&](Drain drain) {
            return drain.node == topology[end.node].guid && (drain.port == end.port || drain.port == management_port);
        });
    };
    const auto is_failing = [this](PortRef end) {
        const perf::PortCounters* read = counters(end);
        return read != nullptr && read->is_over_threshold();
    };
    if (topology[near].held_out) return at_either(is_drained) ? LinkState::drained : LinkState::quarantined;
    if (at_either([this](PortRef end) { return snapshot[end].info.state != wire::PortState::active; }))
        return LinkState::inactive;
    if (at_either(is_failing)) return LinkState::failing;
    return perf::slow_link_at(snapshot, near, best_rate_) ? LinkState::degraded : LinkState::up;
}

std::vector<Cable> View::cables(const std::vector<NodeId>& nodes) const {
    std::vector<Cable> found;
    Indexed<NodeId, bool> visited(topology.nodes().size());
    for (const bool switches : {true, false})
        for (const NodeId node : nodes) {
            if (topology[node].is_switch() != switches) continue;
            for (const PortNum number : topology[node].external_ports()) {
                const PortRef far = far_end({node, number});
                if (!far || visited[far.node] || (far.node == node && far.port < number)) continue;
                found.push_back(cable_at(!switches && topology[far.node].is_switch() ? far : PortRef{node, number}));
            }
            visited[node] = true;
        }
    return found;
}

FabricCounts View::counts() const {
    FabricCounts counts;
    for (const SwitchId id : topology.switches()) counts.switches += topology[id].present;
    for (const EndPortId id : topology.end_ports()) counts.hosts += topology[id].present && topology.is_host(id);
    for (const Cable& cable : cables(nodes())) ++counts.cables[static_cast<std::size_t>(cable.state)];
    return counts;
}

const perf::PortCounters* View::counters(PortRef port) const {
    const perf::PortCounters* read = port ? report->find(topology[port.node].guid, port.port) : nullptr;
    return read != nullptr && read->has_totals() ? read : nullptr;
}

std::optional<double> View::load(PortRef port) const {
    if (!topology[port].peer) return std::nullopt;
    const perf::PortCounters* read = counters(port);
    // Where a port has no rates of its own, what its peer receives says the same.
    const bool is_own = read != nullptr && read->has_rates;
    if (!is_own) read = counters(topology[port].peer);
    if (read == nullptr || !read->has_rates) return std::nullopt;
    const double bytes = is_own ? read->rates.transmit_bytes : read->rates.receive_bytes;
    return std::min(1.0, std::round(bytes / data_bytes_per_second(topology[port].link.rate) * 1e4) / 1e4);
}

std::optional<std::uint64_t> View::recent_errors(const Cable& cable) const {
    std::optional<std::uint64_t> sum;
    for (const PortRef end : {cable.from, cable.to}) {
        const perf::PortCounters* read = counters(end);
        if (read == nullptr) continue;
        sum = sum.value_or(0);
        for (const wire::CounterName& each : wire::counters)
            if (read->errors && wire::blames_cable(each.counter)) *sum += read->last_hour(each.counter);
    }
    return sum;
}

std::uint64_t error_total(const perf::PortCounters& counters) {
    if (!counters.errors) return 0;
    return std::accumulate(
        counters.errors->totals.begin(), counters.errors->totals.end(), std::uint64_t{0},
        [](std::uint64_t sum, std::uint64_t total) { return sum + std::min(total, UINT64_MAX - sum); });
}

}  // namespace weft::api
