#include "routing/engines/port_balancer.hpp"

#include <algorithm>
#include <bitset>
#include <random>

#include "base/cancellation.hpp"
#include "base/text.hpp"
#include "routing/engines/option_checks.hpp"

namespace weft {
namespace {

constexpr std::uint64_t heaviest_hop = 255;

// Calls `apply` for each line whose GUID the fabric has, and warns of the lines for which it returns false.
void apply_lines(const Topology& topology, const GuidList& list, std::string_view expected, Diagnostics& warnings,
                 const std::function<bool(const Node&, const GuidEntry&)>& apply) {
    std::vector<const GuidEntry*> skipped;
    for (const GuidEntry& entry : list.entries)
        if (const NodeId node = find_listed_node(topology, entry.guid); node && !apply(topology[node], entry))
            skipped.push_back(&entry);
    if (skipped.empty()) return;
    warnings.push_back({"W3003",
                        fmt::format("The line for {} does not give {}.",
                                    topology.name(find_listed_node(topology, skipped.front()->guid)), expected),
                        fmt::format("Correct it. {} like this had no effect.", counted(skipped.size(), "line")),
                        {.file = list.file, .line = skipped.front()->line}});
}

bool is_switch_port(const Node& node, std::uint64_t port) {
    return node.is_switch() && port >= 1 && port < node.ports.size();
}

// The end ports that a line means: by their own GUID, by node and port, or by the switch port in front of them.
std::vector<EndPortId> listed_ports(const Topology& topology, const Node& node, const GuidEntry& entry) {
    if (!entry.numbers.empty()) {
        if (entry.numbers.front() >= node.ports.size()) return {};
        const Port& port = node.ports[PortNum{entry.numbers.front()}];
        const EndPortId id = port.end_port ? port.end_port : port.delivers_to;
        return id ? std::vector{id} : std::vector<EndPortId>{};
    }
    if (const EndPortId id = topology.find_end_port(entry.guid)) return {id};
    std::vector<EndPortId> all;
    for (const Port& port : node.ports)
        if (port.end_port) all.push_back(port.end_port);
    return all;
}

// Listed ports come first. The rest follow switch by switch, so that the hosts of one switch get different paths.
std::vector<Destination> routing_order(const SwitchGraph& graph, const GuidList& list) {
    const Topology& topology = graph.topology();
    Indexed<EndPortId, std::size_t> lines(topology.end_ports().size(), SIZE_MAX);
    for (std::size_t index = list.entries.size(); index-- > 0;)
        if (const NodeId node = find_listed_node(topology, list.entries[index].guid))
            for (const EndPortId id : listed_ports(topology, topology[node], {list.entries[index].guid}))
                lines[id] = index;

    std::vector<Destination> order;
    for (const SwitchId at : graph.switches()) std::ranges::copy(graph.destinations(at), std::back_inserter(order));
    std::ranges::stable_sort(order, {}, [&](const Destination& destination) { return lines[destination.id]; });
    return order;
}

class PortBalancer {
public:
    PortBalancer(const SwitchGraph& graph, const PortSettings& settings) : graph_(graph), settings_(settings) {}

    // An entry counts as load only if traffic from some host really reaches it. If all entries counted, each level of a
    // tree would rotate through its ports in step with the level below, and most of its links would stay idle.
    void route(const Destination& destination, const NextHops& next_hops) {
        scatter_ = settings_.scatter_seed != 0 && !settings_.unscattered[destination.id];
        const bool counts = destination.is_host && !settings_.ignored[destination.id];
        const std::span<const SwitchId> switches = next_hops.nearest_first().subspan(1);
        if (offset_loads_.size() < destination.lids().size())
            offset_loads_.resize(destination.lids().size(), Loads(loads_.size()));
        for (const SwitchId at : next_hops.nearest_first()) carries_[at].reset();
        for (const Lid lid : destination.lids()) {
            offset_ = lid.value() - destination.lid.value();
            for (const SwitchId at : switches) carries_[at][offset_] = counts && graph_.host_count(at) > 0;
            for (auto at = switches.rbegin(); at != switches.rend(); ++at) {
                const ChannelId chosen = choose(*at, unshared(next_hops.choices(*at), *at, destination.lid, lid));
                entries_[*at][lid.value()] = graph_[chosen].port;
                if (!carries_[*at][offset_]) continue;
                carries_[graph_[chosen].to][offset_] = true;
                ++offset_loads_[offset_][chosen];
                ++loads_[chosen];
                ++routed_[*at];
            }
        }
    }

    Lfts tables() && { return std::move(tables_); }

private:
    using Loads = Indexed<ChannelId, std::uint64_t>;

    // With an LMC: the choices that least often repeat the cable, then the switch, then the chassis of the port's
    // earlier LIDs. An entry that carries traffic need not avoid an earlier one that carries none.
    std::span<const ChannelId> unshared(std::span<const ChannelId> choices, SwitchId at, Lid base, Lid lid) {
        if (lid == base || choices.size() == 1) return choices;
        const auto chassis = [&](const Channel& channel) { return graph_.topology().node_of(channel.to).system_guid; };
        std::array<unsigned, 3> least{UINT_MAX};
        for (const ChannelId id : choices) {
            std::array<unsigned, 3> shared{};
            for (const Lid earlier : NumberRange<Lid>(base.value(), lid.value())) {
                if (carries_[at][offset_] && !carries_[at][earlier.value() - base.value()]) continue;
                const ChannelId taken = graph_.channel_at(at, tables_[at][earlier]);
                shared[0] += taken == id ? 1 : 0;
                shared[1] += graph_[taken].to == graph_[id].to ? 1 : 0;
                shared[2] += chassis(graph_[taken]) == chassis(graph_[id]) ? 1 : 0;
            }
            if (shared < least) unshared_.clear();
            least = std::min(least, shared);
            if (shared == least) unshared_.push_back(id);
        }
        return unshared_;
    }

    // A job uses the same LID offset at every port, mostly the first. So each offset is balanced by itself, and the sum
    // over all offsets only breaks ties.
    ChannelId choose(SwitchId at, std::span<const ChannelId> choices) {
        if (choices.size() == 1) return choices.front();
        ties_.clear();
        for (const ChannelId id : choices) {
            const auto weighed = [&](ChannelId a, ChannelId b) {
                return std::pair((offset_loads_[offset_][a] + 1) * graph_[b].megabits,
                                 (loads_[a] + 1) * graph_[b].megabits);
            };
            const auto order =
                ties_.empty() ? std::strong_ordering::equal : weighed(id, ties_.front()) <=> weighed(ties_.front(), id);
            if (std::is_lt(order)) ties_.clear();
            if (std::is_lteq(order)) ties_.push_back(id);
        }
        if (scatter_) return ties_[random_() % ties_.size()];
        const auto position = [&](ChannelId id) { return settings_.search_positions[id]; };
        if (!settings_.port_shifting) return std::ranges::min(ties_, {}, position);
        // Each round over the ports begins one port later than the last.
        const std::uint16_t first = position(choices[routed_[at] / choices.size() % choices.size()]);
        return std::ranges::min(ties_, {}, [&](ChannelId id) { return std::pair(position(id) < first, position(id)); });
    }

    const SwitchGraph& graph_;
    const PortSettings& settings_;
    Lfts tables_ = graph_.delivery_tables();
    Indexed<SwitchId, std::span<PortNum>> entries_ = edit_all_entries(tables_);
    PerChannel<std::uint64_t> loads_{graph_};
    std::vector<Loads> offset_loads_;  // by a LID's offset from its port's first
    PerSwitch<std::size_t> routed_{graph_};
    PerSwitch<std::bitset<128>> carries_{graph_};  // by offset: whether traffic to this destination passes
    std::mt19937 random_{settings_.scatter_seed};
    std::size_t offset_ = 0;  // of the LID being routed
    bool scatter_ = false;    // for the destination being routed
    std::vector<ChannelId> unshared_, ties_;
};

}  // namespace

PortSettings::PortSettings(const SwitchGraph& graph, const RoutingOptions& options)
    : order(routing_order(graph, options.routing_order)),
      ignored(graph.topology().end_ports().size()),
      weights(graph.channel_count(), 1),
      scatter_seed(options.scatter_seed),
      unscattered(graph.topology().end_ports().size()),
      port_shifting(options.port_shifting),
      stop(options.stop) {
    const Topology& topology = graph.topology();
    for (const ChannelId id : graph.channels()) search_positions.add(no_port.value() + graph[id].port.value());

    for (const GuidEntry& entry : options.routing_order.entries)
        if (const NodeId node = find_listed_node(topology, entry.guid); node && options.scatter_spares_ordered)
            for (const EndPortId id : listed_ports(topology, topology[node], {entry.guid})) unscattered[id] = true;
    apply_lines(topology, options.ignored_ports, "an end port, or a switch port in front of one", warnings,
                [&](const Node& node, const GuidEntry& entry) {
                    const std::vector<EndPortId> ports = listed_ports(topology, node, entry);
                    for (const EndPortId id : ports) ignored[id] = true;
                    return !ports.empty();
                });
    apply_lines(topology, options.hop_weights, "a port of a switch and a weight from 1 to 255", warnings,
                [&](const Node& node, const GuidEntry& entry) {
                    const std::vector<std::uint64_t>& numbers = entry.numbers;
                    if (numbers.size() != 2 || !is_switch_port(node, numbers[0]) || numbers[1] - 1 >= heaviest_hop)
                        return false;
                    if (const ChannelId id = graph.channel_at(node.switch_id, PortNum{numbers[0]}))
                        weights[id] = numbers[1];
                    return true;
                });
    apply_lines(topology, options.port_search_orders, "only ports of a switch", warnings,
                [&](const Node& node, const GuidEntry& entry) {
                    if (!std::ranges::all_of(entry.numbers, [&](auto port) { return is_switch_port(node, port); }))
                        return false;
                    for (std::size_t index = std::min(entry.numbers.size(), node.ports.size()); index-- > 0;)
                        if (const ChannelId id = graph.channel_at(node.switch_id, PortNum{entry.numbers[index]}))
                            search_positions[id] = index;
                    return true;
                });
}

Lfts balance_ports(const SwitchGraph& graph, const PortSettings& settings, const NextHopFinder& find_next_hops) {
    PortBalancer balancer(graph, settings);
    NextHops next_hops(graph);
    SwitchId target;
    for (const Destination& destination : settings.order) {
        throw_if_stopped(settings.stop);
        if (std::exchange(target, destination.at.id) != destination.at.id) find_next_hops(target, next_hops);
        balancer.route(destination, next_hops);
    }
    return std::move(balancer).tables();
}

}  // namespace weft
