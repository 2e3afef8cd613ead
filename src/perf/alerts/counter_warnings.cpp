#include "perf/alerts/counter_warnings.hpp"

#include "base/text.hpp"
#include "fabric/mentions.hpp"
#include "perf/slow_links.hpp"

namespace weft::perf {
namespace {

// "3 symbol_errors, 1 link_downed"
std::string listed(std::uint32_t mask, std::span<const std::uint32_t> counts = {}) {
    std::vector<std::string> items;
    for (const auto& [counter, name, standard_name] : wire::counters) {
        const std::size_t index = index_of(counter);
        if ((mask & bit_of(counter)) == 0) continue;
        if (counts.empty()) items.emplace_back(name);
        if (index < counts.size() && counts[index] != 0) items.push_back(counted(counts[index], name, name));
    }
    return fmt::to_string(fmt::join(items, ", "));
}

// Of the counters that blame the cable and are still rising, the worst, as a multiple of its threshold. 0 if none is
// over.
double excess_of(const Errors& errors, const PerformanceOptions& options) {
    double worst = 0;
    for (std::size_t index = 0; index < wire::error_counter_count; ++index)
        if (blames_cable(wire::counters[index].counter) && (errors.over_threshold >> index & 1) != 0 &&
            errors.last_sweep[index] != 0)
            worst =
                std::max(worst, static_cast<double>(errors.last_hour[index]) / std::max(options.thresholds[index], 1U));
    return worst;
}

}  // namespace

std::string name_with_peer(const Topology& topology, PortRef at) {
    const PortRef peer = topology[at].peer;
    return peer ? fmt::format("{} (to {})", topology.name(at), topology.name(peer)) : topology.name(at);
}

void CounterWarnings::warn(const Topology& topology, PortRef at, Diagnostic diagnostic) {
    log_.report(loop_.now(), PortKey::of(topology, at).subject(), std::move(diagnostic), mentions_at(topology, at));
}

void CounterWarnings::no_reading(const Snapshot& snapshot, PortRef at, std::string_view clause) {
    const Topology& topology = *snapshot.topology;
    const std::string name = at.port == management_port ? topology.name(at.node) : name_with_peer(topology, at);
    warn(topology, at,
         {"W7001", fmt::format("The counters of {} cannot be read: its performance agent {}.", name, clause),
          "Its totals are kept, and it is asked again in each sweep. Try perfquery on it."});
}

void CounterWarnings::reading(const Snapshot& snapshot, PortRef at, const CounterTotals::Update& update,
                              const Failure& clearing) {
    const Topology& topology = *snapshot.topology;
    if (update.newly_saturated != 0)
        warn(topology, at,
             {"W7002",
              fmt::format("{} has stopped counting {} at the counter's limit, so the total is too low.",
                          name_with_peer(topology, at), listed(update.newly_saturated)),
              options_.clear_counters ? "It is cleared now. If it fills again, shorten perfmgr_sweep_time_s."
                                      : "Clear it with perfquery -R, or set perfmgr_clear_counters."});
    if (clearing.kind != Failure::Kind::none)
        warn(topology, at,
             {"W7003",
              fmt::format("{} cannot be cleared on {}: its performance agent {}.", listed(update.nearly_full),
                          name_with_peer(topology, at), to_string(clearing)),
              "It is tried again in each sweep. A counter that reaches its limit stops."});
    if (options_.log_transmit_wait && update.waited > options_.transmit_wait_threshold)
        warn(topology, at,
             {"W7004",
              fmt::format("{} waited {} to send since the last sweep.", name_with_peer(topology, at),
                          counted(update.waited, "tick")),
              "The link is congested, or what lies beyond it is. weft top shows where."});
}

void CounterWarnings::errors(const Topology& topology, PortRef at, const Errors& errors) {
    const bool rose = std::ranges::any_of(errors.last_sweep, std::identity{});
    if (rose && errors.over_threshold != 0)
        warn(topology, at,
             {"W7005",
              fmt::format("{} is over its error threshold, with {} in the last hour.", name_with_peer(topology, at),
                          listed(errors.over_threshold, errors.last_hour)),
              excess_of(errors, options_) > 0
                  ? "Reseat or replace the cable. Between switches, weft drain takes it out of use first."
                  : "weft errors shows which other ports count the same."});
    else if (rose && options_.log_errors)
        warn(topology, at,
             {"W7006",
              fmt::format("{} counted {} since the last sweep.", name_with_peer(topology, at),
                          listed(UINT32_MAX, errors.last_sweep)),
              "A few are usual when a link goes down or comes up. perfmgr_log_errors FALSE ends these messages."});
}

std::vector<FailingPort> CounterWarnings::sweep(const Snapshot& snapshot, const Report& report) {
    const Topology& topology = *snapshot.topology;
    std::vector<FailingPort> failing;
    for (const NodeId node : topology.nodes()) {
        const auto found = report.nodes.find(topology[node].guid);
        if (found == report.nodes.end()) continue;
        const auto& ports = found->second->ports;
        for (const PortNum port : topology[node].ports.ids()) {
            if (!ports.has(port) || !ports[port].errors) continue;
            errors(topology, {node, port}, *ports[port].errors);
            if (const double excess = excess_of(*ports[port].errors, options_); excess > 0)
                failing.push_back({excess, {node, port}});
        }
    }
    for (const SlowLink& link : slow_links(snapshot))
        warn(topology, link.end,
             {"W7007",
              fmt::format("{} runs at {}, though both ends can do {}.", name_with_peer(topology, link.end), link.active,
                          link.capable),
              "Reseat the cable, or replace it with one that is made for that rate."});
    return failing;
}

}  // namespace weft::perf
