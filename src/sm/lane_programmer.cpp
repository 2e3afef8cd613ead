#include "sm/lane_programmer.hpp"

#include <algorithm>

#include "sm/port_settings.hpp"

namespace weft {
namespace {

using wire::ArbitrationBlock;
using wire::SlToVl;

constexpr std::size_t most_common = 32;

bool is_uniform(std::span<const SlToVl> maps) { return std::ranges::count(maps, maps.front()) == std::ssize(maps); }

bool needs_same_tables(const Lanes& a, const Lanes& b) {
    return a.first == b.first && a.count == b.count && a.multicast_level == b.multicast_level && a.maps == b.maps &&
           a.map_choices == b.map_choices;
}

}  // namespace

Task<> LaneProgrammer::program() {
    if (!context_.config->routing.qos) co_return;
    const Topology& topology = fabric_.topology;
    const Shared<Lanes>& routed = context_.routes->lanes;
    if (!routed.shares_with(lanes_) && !needs_same_tables(*routed, *lanes_))
        for (const NodeId node : topology.nodes()) fabric_.dirty.insert(node);
    lanes_ = routed;
    wanted_.emplace(*context_.config, *lanes_);
    const std::vector<NodeId> nodes(fabric_.dirty.ids().begin(), fabric_.dirty.ids().end());
    co_await for_each_concurrently(nodes, steps_at_once, [this](NodeId node) { return program_node(node); });
}

Task<> LaneProgrammer::program_node(NodeId node) {
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ports;
    for (const PortNum port : topology[node].external_ports())
        if (topology[node].ports[port].peer) ports.push_back({node, port});
    if (takes_wildcards(node) && ports.size() > 1) co_await write_all_maps(ports);
    if (const SwitchId id = topology[node].switch_id; id && topology[id].enhanced_port0)
        ports.push_back({node, management_port});
    for (const PortRef port : ports) {
        if (fabric_.capabilities(port).has(wire::Capability::sl_mapping)) co_await write_maps(port);
        if (wire::lanes_of(fabric_[port].info.vl_capacity) > 1) co_await write_arbitration(port);
    }
}

// One packet for the whole switch, where all its cables want the same.
Task<> LaneProgrammer::write_all_maps(const std::vector<PortRef>& ports) {
    const Maps maps = wanted_maps(ports.front());
    const auto lacks_it = [&](PortRef port) {
        return !fabric_[port].tables || fabric_[port].tables->lane_maps != maps;
    };
    if (!context_.is_usable(ports.front()) || !is_uniform(maps) || std::ranges::count_if(ports, lacks_it) < 2 ||
        !std::ranges::all_of(ports, [&](PortRef port) { return wanted_maps(port) == maps; }))
        co_return;
    const NodeId node = ports.front().node;
    const auto reply = co_await context_.smps.set(Target{node}, maps.front(), SlToVl::all_inputs | SlToVl::all_outputs);
    if (!accept(ports.front(), reply.failure, reply.value == maps.front())) co_return;
    // Whether port 0 counts among all is the switch's own choice.
    for (const PortNum number : fabric_.topology[node].ports.ids()) {
        const PortRef port{node, number};
        if (!fabric_[port].tables && !fabric_.topology[port].peer) continue;
        PortTables tables = known(port);
        tables.lane_maps = number == management_port ? Maps{} : maps;
        remember(port, std::move(tables));
    }
}

Task<> LaneProgrammer::write_maps(PortRef port) {
    if (!context_.is_usable(port)) co_return;
    const Maps maps = wanted_maps(port);
    Maps held = fabric_[port].tables ? fabric_[port].tables->lane_maps : Maps{};
    if (held == maps) co_return;
    const bool is_switch = fabric_.topology[port.node].is_switch();
    // Port 0 may want another table for its own packets, and does not mind a moment with the wrong one.
    if (takes_wildcards(port.node) && is_uniform(std::span(maps).subspan(port.port == management_port ? 1 : 0))) {
        const std::uint32_t modifier = SlToVl::modifier(management_port, port.port) | SlToVl::all_inputs;
        const auto reply = co_await context_.smps.set(Target{port.node}, maps.back(), modifier);
        if (!accept(port, reply.failure, reply.value == maps.back())) co_return;
        held.assign(maps.size(), maps.back());
    }
    for (std::size_t input = 0; input < maps.size(); ++input) {
        if (input < held.size() && held[input] == maps[input]) continue;
        const std::uint32_t modifier = is_switch ? SlToVl::modifier(PortNum{input}, port.port) : 0;
        const auto reply = co_await context_.smps.set(fabric_.target_of(port), maps[input], modifier);
        if (!accept(port, reply.failure, reply.value == maps[input])) co_return;
    }
    PortTables tables = known(port);
    tables.lane_maps = maps;
    remember(port, std::move(tables));
}

Task<> LaneProgrammer::write_arbitration(PortRef port) {
    if (!context_.is_usable(port)) co_return;
    const Node& node = fabric_.topology[port.node];
    const PortNum number = node.is_switch() ? port.port : management_port;
    const LaneTables::Arbitration blocks = wanted_->arbitration(node, port.port, fabric_[port].info, lane_count(port));
    const LaneTables::Arbitration held =
        fabric_[port].tables ? fabric_[port].tables->arbitration : LaneTables::Arbitration{};
    if (held == blocks) co_return;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        if (!blocks[block] || blocks[block] == held[block]) continue;
        const auto reply = co_await context_.smps.set(fabric_.target_of(port), *blocks[block],
                                                      ArbitrationBlock::modifier(number, block + 1));
        if (!accept(port, reply.failure, true)) co_return;
    }
    PortTables tables = known(port);
    tables.arbitration = blocks;
    remember(port, std::move(tables));
}

// A routing on several lanes is safe only if switches hold the very tables that were verified. Otherwise a table that
// a device will not take costs only that device's quality of service.
bool LaneProgrammer::accept(PortRef port, Failure failure, bool as_written) {
    if (failure.kind == Failure::Kind::none && as_written) return true;
    if (failure.kind == Failure::Kind::none) failure.kind = Failure::Kind::nonsense;
    const Target target = fabric_.target_of(port);
    const bool vital = lanes_->count > 1 && fabric_.topology[port.node].is_switch() && port.port != management_port;
    if (!vital && (failure.kind == Failure::Kind::refusal || failure.kind == Failure::Kind::nonsense)) {
        context_.warn(target,
                      {"W5230", fmt::format("{} {} when asked to take its QoS tables.", fabric_.name(target), failure),
                       "It comes up with the tables that it has. Check its firmware."});
        return true;
    }
    context_.failed(target, failure, "take its lane tables");
    // The write may have happened all the same.
    for (const PortNum number : fabric_.topology[port.node].ports.ids())
        if (fabric_.topology[port.node].is_switch() || number == port.port)
            fabric_.edit({port.node, number}).tables.reset();
    return false;
}

unsigned LaneProgrammer::lane_count(PortRef port) const {
    return port.port == management_port ? port0_lanes(context_, port.node) : fabric_.topology[port].link.lanes;
}

LaneProgrammer::Maps LaneProgrammer::wanted_maps(PortRef port) const {
    const Node& node = fabric_.topology[port.node];
    const bool differ_by_input = !lanes_->map_choices.empty() || port.port == management_port;
    Maps maps(node.is_switch() ? node.ports.size() : 1,
              wanted_->lane_map(fabric_.topology, port, management_port, lane_count(port)));
    for (std::size_t input = 1; input < maps.size() && differ_by_input; ++input)
        maps[input] = wanted_->lane_map(fabric_.topology, port, PortNum{input}, lane_count(port));
    return maps;
}

bool LaneProgrammer::takes_wildcards(NodeId node) const {
    return context_.config->optimised_lane_maps && (fabric_.records[node]->switch_info.optimised_sl_to_vl & 1) != 0 &&
           fabric_.capabilities({node, management_port}).has(wire::Capability::sl_mapping);
}

PortTables LaneProgrammer::known(PortRef port) const {
    return fabric_[port].tables ? *fabric_[port].tables : PortTables{};
}

void LaneProgrammer::remember(PortRef port, PortTables tables) {
    const auto same = std::ranges::find_if(common_, [&](const auto& other) {
        return other->lane_maps == tables.lane_maps && other->arbitration == tables.arbitration &&
               other->complete == tables.complete;
    });
    if (same != common_.end()) {
        fabric_.edit(port).tables = *same;
        return;
    }
    if (common_.size() == most_common) common_.clear();
    fabric_.edit(port).tables = common_.emplace_back(std::make_shared<const PortTables>(std::move(tables)));
}

}  // namespace weft
