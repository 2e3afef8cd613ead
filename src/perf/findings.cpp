#include "perf/findings.hpp"

#include "base/text.hpp"
#include "fabric/connectivity.hpp"
#include "perf/slow_links.hpp"

namespace weft::perf {
namespace {

constexpr Duration time_to_drain = 10s;
constexpr std::size_t most_considered = 16;

PortKey key_of(const Topology& topology, PortRef at) { return {topology[at.node].guid, at.port}; }

PortKey cable_key(const Topology& topology, PortRef end) {
    return std::min(key_of(topology, end), key_of(topology, topology[end].peer));
}

std::string name_with_peer(const Topology& topology, PortRef at) {
    const PortRef peer = topology[at].peer;
    return peer ? fmt::format("{} (to {})", topology.name(at), topology.name(peer)) : topology.name(at);
}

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

// How many times over its threshold the worst count is that blames the cable and is still rising.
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

void Findings::warn(const Topology& topology, PortRef at, Diagnostic diagnostic) {
    warnings_.report(loop_.now(), key_of(topology, at).subject(), std::move(diagnostic));
}

void Findings::no_reading(const Snapshot& snapshot, PortRef at, std::string_view clause) {
    const Topology& topology = *snapshot.topology;
    const std::string name = at.port == management_port ? topology.name(at.node) : name_with_peer(topology, at);
    warn(topology, at,
         {"W7001", fmt::format("The counters of {} cannot be read: its performance agent {}.", name, clause),
          "Its totals are kept, and it is asked again in each sweep. Try perfquery on it."});
}

void Findings::reading(const Snapshot& snapshot, PortRef at, const Ledger::Entry& entry, const Failure& clearing) {
    const Topology& topology = *snapshot.topology;
    if (entry.newly_saturated != 0)
        warn(topology, at,
             {"W7002",
              fmt::format("{} has stopped counting {} at the counter's limit, so the total is too low.",
                          name_with_peer(topology, at), listed(entry.newly_saturated)),
              options_.clear_counters ? "It is cleared now. If it fills again, shorten perfmgr_sweep_time_s."
                                      : "Clear it with perfquery -R, or set perfmgr_clear_counters."});
    if (clearing.kind != Failure::Kind::none)
        warn(topology, at,
             {"W7003",
              fmt::format("{} cannot be cleared on {}: its performance agent {}.", listed(entry.nearly_full),
                          name_with_peer(topology, at), to_string(clearing)),
              "It is tried again in each sweep. A counter that reaches its limit stops."});
    if (options_.log_transmit_wait && entry.waited > options_.transmit_wait_threshold)
        warn(topology, at,
             {"W7004",
              fmt::format("{} waited {} to send since the last sweep.", name_with_peer(topology, at),
                          counted(entry.waited, "tick")),
              "The link is congested, or what lies beyond it is. weft top shows where."});
}

void Findings::errors(const Topology& topology, PortRef at, const Errors& errors) {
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

void Findings::sweep(const Snapshot& snapshot, const Report& report) {
    const Topology& topology = *snapshot.topology;
    std::vector<std::pair<double, PortRef>> failing;
    for (const NodeId node : topology.nodes()) {
        const auto found = report.nodes.find(topology[node].guid);
        if (found == report.nodes.end()) continue;
        const auto& ports = found->second->ports;
        for (const PortNum port : topology[node].ports.ids()) {
            if (!ports.has(port) || !ports[port].errors) continue;
            errors(topology, {node, port}, *ports[port].errors);
            const SwitchPort end{topology[node].switch_id, port};
            const double excess = excess_of(*ports[port].errors, options_);
            if (excess > 0 && end && topology.far_switch(end) && !topology[end].held_out)
                failing.emplace_back(excess, PortRef{node, port});
        }
    }
    if (options_.most_drained > 0 && !awaits_drain_) drain_one_of(topology, std::move(failing));

    for (const SlowLink& link : slow_links(snapshot))
        warn(topology, link.end,
             {"W7007",
              fmt::format("{} runs at {}, though both ends can do {}.", name_with_peer(topology, link.end), link.active,
                          link.capable),
              "Reseat the cable, or replace it with one that is made for that rate."});
}

// Those that are held out, by anyone, and those of ours that are down or about to be.
std::size_t Findings::count_drained(const Topology& topology) {
    std::size_t ends = 0, cables = 0;
    for (const SwitchId id : topology.switches())
        ends += std::ranges::count_if(topology.node_of(id).ports,
                                      [](const Port& port) { return port.peer && port.held_out; });
    std::erase_if(drained_, [&](const auto& drained) {
        const PortRef end{topology.find_node(drained.first.node), drained.first.port};
        if (!end || !topology[end.node].ports.has(end.port)) return true;
        if (topology[end].peer && topology[end].held_out) return false;
        // It was refused, or an operator has put it back, and the errors that it was drained for have left the hour.
        if (topology[end].peer && loop_.now() - drained.second >= 1h) return true;
        cables += !topology[end].peer || loop_.now() - drained.second < time_to_drain;
        return false;
    });
    return cables + (ends / 2);
}

// The worst only, so that the next sweep sees what that has changed.
void Findings::drain_one_of(const Topology& topology, std::vector<std::pair<double, PortRef>> failing) {
    const std::size_t drained = count_drained(topology);
    std::erase_if(failing, [&](const auto& one) { return drained_.contains(cable_key(topology, one.second)); });
    std::ranges::sort(failing, std::greater{});
    failing.resize(std::min(failing.size(), most_considered));
    const auto is_held_out = [&](PortRef cable) { return topology[cable].held_out; };
    for (const auto& [excess, end] : failing) {
        const bool has_room = drained < options_.most_drained;
        if (has_room && !parted_by(topology, {end}, is_held_out)) return order_drain(topology, end);
        report_undrained(key_of(topology, end), name_with_peer(topology, end),
                         has_room ? "there is no other way between its switches." : "perfmgr_drain_limit is reached.");
    }
}

// A cable that was refused is not asked for again within the hour, since each try costs a plan.
void Findings::order_drain(const Topology& topology, PortRef end) {
    drained_[cable_key(topology, end)] = loop_.now();
    awaits_drain_ = true;
    drain_({topology[end.node].guid, end.port},
           [this, key = key_of(topology, end), name = name_with_peer(topology, end)](const Diagnostics& refusals) {
               awaits_drain_ = false;
               if (!refusals.empty()) return report_undrained(key, name, refusals.front().cause);
               warnings_.report(loop_.now(), key.subject(),
                                {"W7009", fmt::format("The cable at {} is drained, because of its errors.", name),
                                 "Replace it, then put it back with weft undrain."});
           });
}

void Findings::report_undrained(PortKey end, std::string_view name, std::string_view reason) {
    warnings_.report(loop_.now(), end.subject(),
                     {"W7008", fmt::format("The failing cable at {} stays in use: {}", name, reason),
                      "First mend the cables that are down or drained. Before you pull this one, see what that costs "
                      "with weft plan --without."});
}

}  // namespace weft::perf
