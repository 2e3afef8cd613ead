#include "perf/alerts/auto_drain.hpp"

#include "fabric/connectivity.hpp"
#include "fabric/mentions.hpp"

namespace weft::perf {
namespace {

constexpr Duration time_to_drain = 10s;
constexpr std::size_t most_considered = 16;

PortKey cable_key(const Topology& topology, PortRef end) {
    return std::min(PortKey::of(topology, end), PortKey::of(topology, topology[end].peer));
}

}  // namespace

void AutoDrain::drain_one_of(const Topology& topology, std::vector<FailingPort> failing, unsigned limit) {
    if (limit == 0 || awaited_) return;
    const bool has_room = count_out_of_use(topology) < limit;
    const auto is_held_out = [&](PortRef end) { return topology[end].held_out; };
    std::erase_if(failing, [&](const FailingPort& port) {
        const SwitchPort end{topology[port.at.node].switch_id, port.at.port};
        return !end || !topology.far_switch(end) || is_held_out(port.at) ||
               ordered_.contains(cable_key(topology, port.at));
    });
    std::ranges::sort(failing, std::greater{});
    failing.resize(std::min(failing.size(), most_considered));

    for (const FailingPort& port : failing) {
        const NamedPort end{PortKey::of(topology, port.at), name_with_peer(topology, port.at),
                            mentions_at(topology, port.at)};
        if (has_room && !parted_by(topology, {port.at}, is_held_out)) {
            awaited_ = end;
            ordered_[cable_key(topology, port.at)] = loop_.now();
            const OrderNote note{.reason = fmt::format("its errors are {:.1f} times the threshold", port.excess),
                                 .by = "weftd",
                                 .time = clock_(),
                                 .is_automatic = true};
            return manager_.order_drain({Drain{end.key.node, end.key.port}, note},
                                        [this](OrderOutcome outcome) { outcomes_.post(std::move(outcome)); });
        }
        report_undrained(end,
                         has_room ? "there is no other way between its switches." : "perfmgr_drain_limit is reached.");
    }
}

// Counts the cables that are held out for any reason, and those drained here that are down or not yet held out.
std::size_t AutoDrain::count_out_of_use(const Topology& topology) {
    std::size_t ends = 0, cables = 0;
    for (const SwitchId id : topology.switches())
        ends += std::ranges::count_if(topology.node_of(id).ports,
                                      [](const Port& port) { return port.peer && port.held_out; });
    std::erase_if(ordered_, [&](const auto& order) {
        const PortRef end{topology.find_node(order.first.node), order.first.port};
        if (!end || !topology[end.node].ports.has(end.port)) return true;
        if (topology[end].peer && topology[end].held_out) return false;
        // The drain was refused, or an operator has undone it. It is not ordered again for an hour: each try costs a
        // routing, and until then the old errors still count against the threshold.
        if (topology[end].peer && loop_.now() - order.second >= 1h) return true;
        cables += !topology[end].peer || loop_.now() - order.second < time_to_drain;
        return false;
    });
    return cables + (ends / 2);
}

void AutoDrain::take_outcome(const OrderOutcome& outcome) {
    const NamedPort end = *std::exchange(awaited_, std::nullopt);
    if (!outcome) return report_undrained(end, (outcome.left.empty() ? outcome.error() : outcome.left.front()).cause);
    log_.report(loop_.now(), end.key.subject(),
                {"W7009", fmt::format("The cable at {} is drained, because of its errors.", end.name),
                 "Replace it, then put it back with weft undrain."},
                end.about);
}

void AutoDrain::report_undrained(const NamedPort& end, std::string_view reason) {
    log_.report(loop_.now(), end.key.subject(),
                {"W7008", fmt::format("The failing cable at {} stays in use: {}", end.name, reason),
                 "First mend the cables that are down or drained. Before you pull this one, see what that costs "
                 "with weft plan --without."},
                end.about);
}

}  // namespace weft::perf
