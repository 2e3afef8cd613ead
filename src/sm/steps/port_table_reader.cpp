#include "sm/steps/port_table_reader.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

constexpr std::size_t most_idle_pkeys = 256;

// A refusal means that there is no such table.
bool is_answer(Failure failure) {
    return failure.kind == Failure::Kind::none || failure.kind == Failure::Kind::refusal;
}

}  // namespace

void PortTableReader::take_demand(const Demand& demand) {
    const auto* read = std::get_if<TableRead>(&demand);
    const NodeId id = read != nullptr ? fabric_.topology.find_node(read->node) : NodeId{};
    if (!id || std::ranges::count(waiting_, id) > 0) return;
    waiting_.push_back(id);
    if (reading_.done()) reading_ = read_all();
}

Task<> PortTableReader::read_all() {
    for (; !waiting_.empty(); waiting_.pop_front()) co_await read_node(waiting_.front());
}

Task<> PortTableReader::read_node(NodeId node) {
    const std::uint32_t incarnation = fabric_.incarnations[node];
    std::vector<PortRef> ports;
    for (const PortNum number : fabric_.topology[node].ports.ids()) {
        const PortRef port{node, number};
        if (devices_.is_usable(port) && !(fabric_[port].tables && fabric_[port].tables->complete))
            ports.push_back(port);
    }
    Indexed<PortNum, PortTables> found(fabric_.topology[node].ports.size());
    co_await for_each_concurrently(ports, requests_per_device,
                                   [&](PortRef port) { return read_port(port, found[port.port]); });
    if (ports.empty() || fabric_.incarnations[node] != incarnation ||
        !std::ranges::all_of(ports, [&](PortRef port) { return found[port.port].complete; }))
        co_return;

    // What a pass has written meanwhile is newer.
    for (const PortRef port : ports) {
        PortTables tables = fabric_[port].tables ? *fabric_[port].tables : PortTables{};
        if (tables.sl2vl.empty()) tables.sl2vl = std::move(found[port.port].sl2vl);
        for (std::size_t block = 0; block < tables.arbitration.size(); ++block)
            if (!tables.arbitration[block]) tables.arbitration[block] = found[port.port].arbitration[block];
        tables.idle_pkeys = std::move(found[port.port].idle_pkeys);
        tables.complete = true;
        fabric_.edit(port).tables = std::make_shared<const PortTables>(std::move(tables));
    }
    agenda_.alarm.ring();
}

Task<> PortTableReader::read_port(PortRef port, PortTables& found) {
    if (!devices_.is_usable(port)) co_return;
    const Target target = fabric_.target_of(port);
    const wire::PortInfo info = fabric_[port].info;
    const SwitchId id = fabric_.topology[port.node].switch_id;
    const bool is_base_port0 = id && port.port == management_port && !fabric_.topology[id].enhanced_port0;

    std::size_t inputs = id ? fabric_.topology[port.node].ports.size() : 1;
    if (is_base_port0 || !fabric_.capabilities(port).has(wire::Capability::sl_mapping)) inputs = 0;
    for (std::size_t input = 0; input < inputs; ++input) {
        const std::uint32_t modifier = id ? wire::Sl2VlTable::modifier(PortNum{input}, port.port) : 0;
        const auto map = co_await devices_.get<wire::Sl2VlTable>(target, modifier, Effort::background);
        if (!is_answer(map.failure)) co_return;
        found.sl2vl.push_back(*map);
    }
    for (unsigned block = 0; block < found.arbitration.size() && !is_base_port0; ++block) {
        const unsigned capacity = block < 2 ? info.vl_arbitration_low_capacity : info.vl_arbitration_high_capacity;
        if (block % 2 * wire::VlArbitrationBlock{}.entries.size() >= capacity) continue;
        const auto table = co_await devices_.get<wire::VlArbitrationBlock>(
            target, wire::VlArbitrationBlock::modifier(port.port, block + 1), Effort::background);
        if (!is_answer(table.failure)) co_return;
        if (table) found.arbitration[block] = *table;
    }
    const bool has_idle_pkeys = id && fabric_.topology[port].peer && fabric_[port].pkeys.empty();
    const std::size_t room = has_idle_pkeys ? fabric_.switch_info(id).partition_enforcement_capacity : 0;
    for (unsigned block = 0; found.idle_pkeys.size() < std::min(room, most_idle_pkeys); ++block) {
        const auto table = co_await devices_.get<wire::PkeyBlock>(target, wire::PkeyBlock::modifier(port.port, block),
                                                                  Effort::background);
        if (!is_answer(table.failure)) co_return;
        found.idle_pkeys.insert(found.idle_pkeys.end(), table->keys.begin(), table->keys.end());
    }
    found.complete = true;
}

}  // namespace weft::sm
