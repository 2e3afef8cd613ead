#include "sm/steps/vl_tables/vl_tables_step.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

using wire::Sl2VlTable;
using wire::VlArbitrationBlock;

constexpr std::size_t most_common = 32;

bool is_rejection(Failure failure) {
    return failure.kind == Failure::Kind::refusal || failure.kind == Failure::Kind::nonsense;
}

bool is_uniform(std::span<const Sl2VlTable> maps) { return std::ranges::count(maps, maps.front()) == std::ssize(maps); }

bool needs_same_tables(const VlAssignment& a, const VlAssignment& b) {
    return a.first == b.first && a.count == b.count && a.multicast_sl == b.multicast_sl && a.maps == b.maps &&
           a.map_choices == b.map_choices;
}

}  // namespace

void VlTablesStep::follow_wanted() {
    if (!tables_ || !tables_->is_current()) tables_.emplace(subnet_);
}

std::string_view VlTablesStep::lacked_by(PortRef port) {
    follow_wanted();
    return tables_->are_acknowledged(port) ? "" : "QoS tables";
}

Task<> VlTablesStep::after_routes() {
    if (!wanted_.config->routing.qos) co_return;
    const Shared<VlAssignment>& routed = wanted_.routes->vls;
    const Shared<VlAssignment> before = std::exchange(written_for_, routed);
    if (!routed.shares_with(before) && !needs_same_tables(*routed, *before)) dirty_all_nodes();
    follow_wanted();
    const std::vector<NodeId> nodes(fabric_.dirty.ids().begin(), fabric_.dirty.ids().end());
    co_await for_each_concurrently(nodes, ports_at_once, [this](NodeId node) { return program_node(node); });
}

Task<> VlTablesStep::program_node(NodeId node) {
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ports;
    for (const PortNum port : topology[node].external_ports())
        if (topology[node].ports[port].peer) ports.push_back({node, port});
    if (takes_wildcards(node) && ports.size() > 1) co_await write_all_maps(ports);
    if (const SwitchId id = topology[node].switch_id; id && topology[id].enhanced_port0)
        ports.push_back({node, management_port});
    for (const PortRef port : ports) {
        if (tables_->has_maps(port)) co_await write_maps(port);
        if (tables_->has_arbitration(port)) co_await write_arbitration(port);
    }
}

// One SMP for the whole switch, if all its cabled ports want the same SL2VL table.
Task<> VlTablesStep::write_all_maps(const std::vector<PortRef>& ports) {
    const Maps maps = tables_->maps(ports.front());
    const auto lacks_it = [&](PortRef port) { return !fabric_[port].tables || fabric_[port].tables->sl2vl != maps; };
    if (!devices_.is_usable(ports.front()) || !is_uniform(maps) || std::ranges::count_if(ports, lacks_it) < 2 ||
        !std::ranges::all_of(ports, [&](PortRef port) { return tables_->maps(port) == maps; }))
        co_return;
    const NodeId node = ports.front().node;
    const bool is_taken =
        co_await write_wildcard(ports.front(), maps.front(), Sl2VlTable::all_inputs | Sl2VlTable::all_outputs);
    if (!is_taken) co_return;
    // Switches differ in whether "all ports" includes port 0, so its table is unknown now.
    for (const PortNum number : fabric_.topology[node].ports.ids()) {
        const PortRef port{node, number};
        if (!fabric_[port].tables && !fabric_.topology[port].peer) continue;
        PortTables tables = known(port);
        tables.sl2vl = number == management_port ? Maps{} : maps;
        tables.refused_sl2vl = false;
        remember(port, std::move(tables));
    }
}

// A switch that claims to take wildcards and does not gets its tables one by one from then on.
Task<bool> VlTablesStep::write_wildcard(PortRef port, Sl2VlTable map, std::uint32_t modifier) {
    const auto reply = co_await devices_.set(Target{port.node}, map, modifier);
    if (reply && reply.value == map) co_return true;
    refuse_wildcards_.insert(port.node);
    if (!reply && !is_rejection(reply.failure)) devices_.failed({port.node}, reply.failure, "take its SL2VL tables");
    // Part of it may have been applied.
    for (const PortNum number : fabric_.topology[port.node].ports.ids()) {
        const PortRef other{port.node, number};
        if (!fabric_[other].tables || (other != port && (modifier & Sl2VlTable::all_outputs) == 0)) continue;
        PortTables tables = known(other);
        tables.sl2vl.clear();
        tables.complete = false;
        remember(other, std::move(tables));
    }
    co_return false;
}

Task<> VlTablesStep::write_maps(PortRef port) {
    if (!devices_.is_usable(port)) co_return;
    const Maps maps = tables_->maps(port);
    Maps held = fabric_[port].tables ? fabric_[port].tables->sl2vl : Maps{};
    if (held == maps) co_return;
    if (!held.empty() && fabric_[port].tables->refused_sl2vl) held.clear();
    const bool is_switch = fabric_.topology[port.node].is_switch();
    // Port 0's own packets may need another table, which is written next. A moment with the wrong one does no harm
    // there.
    if (takes_wildcards(port.node) && is_uniform(std::span(maps).subspan(port.port == management_port ? 1 : 0))) {
        const std::uint32_t modifier = Sl2VlTable::modifier(management_port, port.port) | Sl2VlTable::all_inputs;
        const bool is_taken = co_await write_wildcard(port, maps.back(), modifier);
        if (!devices_.is_usable(port)) co_return;
        held.assign(is_taken ? maps.size() : 0, maps.back());
    }
    bool refused = false;
    for (std::size_t input = 0; input < maps.size(); ++input) {
        if (input < held.size() && held[input] == maps[input]) continue;
        const std::uint32_t modifier = is_switch ? Sl2VlTable::modifier(PortNum{input}, port.port) : 0;
        const auto reply = co_await devices_.set(fabric_.target_of(port), maps[input], modifier);
        if (!accept(port, reply.failure, reply.value == maps[input])) co_return;
        refused |= !reply || reply.value != maps[input];
    }
    PortTables tables = known(port);
    tables.sl2vl = maps;
    tables.refused_sl2vl = refused;
    remember(port, std::move(tables));
}

Task<> VlTablesStep::write_arbitration(PortRef port) {
    if (!devices_.is_usable(port)) co_return;
    const PortNum number = fabric_.topology[port.node].is_switch() ? port.port : management_port;
    const VlPolicy::Arbitration blocks = tables_->arbitration(port);
    VlPolicy::Arbitration held = fabric_[port].tables ? fabric_[port].tables->arbitration : VlPolicy::Arbitration{};
    if (held == blocks) co_return;
    if (fabric_[port].tables && fabric_[port].tables->refused_arbitration) held = {};
    bool refused = false;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        if (!blocks[block] || blocks[block] == held[block]) continue;
        const auto reply = co_await devices_.set(fabric_.target_of(port), *blocks[block],
                                                 VlArbitrationBlock::modifier(number, block + 1));
        if (!accept(port, reply.failure, true)) co_return;
        refused |= !reply;
    }
    PortTables tables = known(port);
    tables.arbitration = blocks;
    tables.refused_arbitration = refused;
    remember(port, std::move(tables));
}

// A routing on several VLs is safe only if switches hold the very tables that were verified. Otherwise a table that
// a device will not take costs only that device's quality of service.
bool VlTablesStep::accept(PortRef port, Failure failure, bool as_written) {
    if (failure.kind == Failure::Kind::none && as_written) return true;
    if (failure.kind == Failure::Kind::none) failure.kind = Failure::Kind::nonsense;
    const Target target = fabric_.target_of(port);
    const bool vital =
        tables_->routed()->count > 1 && fabric_.topology[port.node].is_switch() && port.port != management_port;
    if (!vital && is_rejection(failure)) {
        reporter_.warn(
            target,
            {"W5230", fmt::format("{} {} when asked to take its SL2VL or VLArb tables.", fabric_.name(target), failure),
             "It comes up with the tables that it has. Check its firmware."});
        return true;
    }
    devices_.failed(target, failure, "take its SL2VL or VLArb tables");
    // The write may have happened all the same.
    for (const PortNum number : fabric_.topology[port.node].ports.ids())
        if (fabric_.topology[port.node].is_switch() || number == port.port)
            fabric_.edit({port.node, number}).tables.reset();
    return false;
}

bool VlTablesStep::takes_wildcards(NodeId node) const {
    return wanted_.config->use_optimised_sl2vl && !refuse_wildcards_.contains(node) &&
           (fabric_.records[node]->switch_info.optimised_sl2vl & 1) != 0 &&
           fabric_.capabilities({node, management_port}).has(wire::Capability::sl_mapping);
}

PortTables VlTablesStep::known(PortRef port) const {
    return fabric_[port].tables ? *fabric_[port].tables : PortTables{};
}

void VlTablesStep::remember(PortRef port, PortTables tables) {
    const auto same = std::ranges::find_if(common_, [&](const auto& other) { return *other == tables; });
    if (same != common_.end()) {
        fabric_.edit(port).tables = *same;
        return;
    }
    if (common_.size() == most_common) common_.clear();
    fabric_.edit(port).tables = common_.emplace_back(std::make_shared<const PortTables>(std::move(tables)));
}

Task<> VlTablesStep::audit_port(NodeAudit& audit, PortRef port) {
    const auto known = [this, port] {
        const PortTables* tables = fabric_[port].tables.get();
        const bool is_ours = wanted_.config->routing.qos && tables != nullptr && !tables->refused_sl2vl;
        return is_ours ? std::span<const wire::Sl2VlTable>(tables->sl2vl) : std::span<const wire::Sl2VlTable>();
    };
    const bool is_switch = fabric_.topology[port.node].is_switch();
    for (std::size_t input = 0; input < known().size(); ++input) {
        const auto is_right = [&](const wire::Sl2VlTable& read) {
            return input >= known().size() || read == known()[input];
        };
        const std::uint32_t modifier = is_switch ? wire::Sl2VlTable::modifier(PortNum{input}, port.port) : 0;
        const auto wrong = co_await audit.read_if_wrong<wire::Sl2VlTable>(port, modifier, is_right);
        if (!wrong) continue;
        fabric_.edit(port).tables.reset();
        co_return audit.note("SL2VL table", port);
    }
    co_await audit_vl_arbitration(audit, port);
}

Task<> VlTablesStep::audit_vl_arbitration(NodeAudit& audit, PortRef port) {
    const PortNum number = fabric_.topology[port.node].is_switch() ? port.port : management_port;
    for (std::size_t block = 0; block < PortTables{}.arbitration.size(); ++block) {
        const auto known = [this, port, block] {
            const PortTables* tables = fabric_[port].tables.get();
            const bool is_ours = wanted_.config->routing.qos && tables != nullptr && !tables->refused_arbitration;
            return is_ours ? tables->arbitration[block] : std::nullopt;
        };
        if (!known()) continue;
        const auto is_right = [&](const wire::VlArbitrationBlock& read) { return read == known().value_or(read); };
        const std::uint32_t modifier = wire::VlArbitrationBlock::modifier(number, block + 1);
        const auto wrong = co_await audit.read_if_wrong<wire::VlArbitrationBlock>(port, modifier, is_right);
        if (!wrong) continue;
        fabric_.edit(port).tables.reset();
        co_return audit.note("VL arbitration table", port);
    }
}

}  // namespace weft::sm
