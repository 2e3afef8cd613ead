#include "api/endpoints/view.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "health/host_health.hpp"
#include "health/wording.hpp"
#include "snapshot/excuses.hpp"

namespace weft::api {
namespace {

// The nominal rate, less the overhead of the line encoding.
double data_bytes_per_second(LinkRate rate) {
    const double share = rate.speed <= Speed::qdr ? 0.8 : rate.speed == Speed::fdr ? 0.974 : 1;
    return rate.megabits() * share * 1e6 / 8;
}

}  // namespace

View::View(const health::Report& findings)
    : status(findings.status),
      report(findings.counters),
      snapshot(*status.snapshot),
      topology(*snapshot.topology),
      survey_(findings.survey) {}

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

sa::AnyPort View::port_with(Guid guid) const {
    if (const VirtualPort* port = virtual_ports_of(snapshot).find(guid)) return *port;
    return topology.find_end_port(guid);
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

PortRef View::as_seen(PortRef port) const {
    if (!survey_) return {};
    const PortRef seen = health::port_at(survey_->known->topology, health::place_of(topology, port));
    return survey_->live(seen) == port ? seen : PortRef{};
}

PortRef View::far_end(PortRef port) const { return topology[port].peer ? topology[port].peer : cable_at(port).to; }

Cable View::cable_at(PortRef port) const {
    const PortRef seen = survey_ && !survey_->exceptions.empty() ? as_seen(port) : PortRef{};
    const LinkState state = seen ? survey_->cable_at(seen).state : LinkState::unused;
    if (const PortRef peer = topology[port].peer)
        return {port, peer, topology[port].link, state == LinkState::unused ? LinkState::up : state};
    if (state == LinkState::unused)
        return {.from = port, .state = is_disabled(snapshot, port) ? LinkState::disabled : LinkState::unused};
    const Port& was = survey_->known->topology[seen];
    return {port, survey_->live(was.peer), was.link, state};
}

std::vector<AbsentCable> View::absent_cables() const {
    std::vector<AbsentCable> found;
    if (!survey_) return found;
    const Topology& whole = survey_->known->topology;
    for (const auto& [end, cable] : survey_->exceptions)
        if (const PortRef far = whole[end].peer; far && cable.state != LinkState::unused &&
                                                 health::first_end(whole, end) == end &&
                                                 !(survey_->live(end) && survey_->live(far)))
            found.push_back({health::affected(whole, end), health::affected(whole, far), whole[end].link, cable.state,
                             !whole[far.node].is_switch()});
    std::ranges::sort(found, {}, [](const AbsentCable& cable) { return std::tie(cable.from.name, cable.from.port); });
    return found;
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
    const VirtualPorts& virtual_ports = virtual_ports_of(snapshot);
    counts.virtual_ports = virtual_ports.size();
    for (const EndPortId owner : virtual_ports.owners())
        counts.active_virtual_ports += std::ranges::count_if(virtual_ports.of(owner), &VirtualPort::is_active);
    for (const Cable& cable : cables(nodes())) {
        ++counts.cables[static_cast<std::size_t>(cable.state)];
        counts.linked_cables += static_cast<bool>(topology[cable.from].peer);
    }
    for (const AbsentCable& cable : absent_cables()) ++counts.cables[static_cast<std::size_t>(cable.state)];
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
    return load_of(is_own ? read->rates.transmit_bytes : read->rates.receive_bytes, topology[port].link.rate);
}

double load_of(double bytes_per_second, LinkRate rate) {
    return std::min(1.0, std::round(bytes_per_second / data_bytes_per_second(rate) * 1e4) / 1e4);
}

std::optional<std::uint64_t> View::recent_errors(const Cable& cable) const {
    std::optional<std::uint64_t> sum;
    for (const PortRef end : {cable.from, cable.to})
        if (const auto errors = end ? health::cable_errors(*report, health::place_of(topology, end)) : std::nullopt)
            sum = sum.value_or(0) + *errors;
    return sum;
}

std::uint64_t error_total(const perf::PortCounters& counters) {
    if (!counters.errors) return 0;
    return std::accumulate(
        counters.errors->totals.begin(), counters.errors->totals.end(), std::uint64_t{0},
        [](std::uint64_t sum, std::uint64_t total) { return sum + std::min(total, UINT64_MAX - sum); });
}

}  // namespace weft::api
