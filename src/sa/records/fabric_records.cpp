#include "sa/records/fabric_records.hpp"

#include <algorithm>

#include "routing/multicast/mft.hpp"
#include "wire/records.hpp"

namespace weft::sa {
namespace {

using wire::mask_of;
using wire::Status;

constexpr wire::ComponentMask lid_component = mask_of(&wire::NodeRecord::lid);

// The SMPs that one query may cause: enough for the tables of a dozen switches of 36 ports.
constexpr std::size_t most_table_reads = 20'000;

// Every record of a port begins with its LID, so any record's layout serves to read that.
EndPortId port_asked_for(const Query& query) {
    return port_at(query.topology(), query.wanted<wire::LinkRecord>().from_lid);
}

// The ports whose records bear this end port's LID: all ports of a switch, or else the port itself.
NumberRange<PortNum> ports_of(const Topology& topology, EndPortId id) {
    const Node& node = topology.node_of(id);
    const std::size_t own = topology[id].at.port.value();
    return node.is_switch() ? node.ports.ids() : NumberRange<PortNum>(own, own + 1);
}

// The end port whose LID this port's records bear: on a switch, port 0.
EndPortId end_port_of(const Topology& topology, PortRef port) {
    return topology[topology[port.node].is_switch() ? PortRef{port.node, management_port} : port].end_port;
}

// Calls `visit` for each of the end port's ports that has been read, with the LID for its records and what it last
// reported.
void for_each_physical_port(const Query& query, EndPortId id, const auto& visit) {
    const EndPort& end_port = query.topology()[id];
    for (const PortNum number : ports_of(query.topology(), id)) {
        const PortRef port{end_port.at.node, number};
        const PortRecord& record = query.snapshot()[port];
        if (record.info.state != wire::PortState::no_change || number == management_port)
            visit(end_port.lid, port, record);
    }
}

void scan_physical_ports(Query& query, const std::function<void(Lid, PortRef, const PortRecord&)>& visit) {
    scan_ports(query, [&query, visit](EndPortId id) { for_each_physical_port(query, id, visit); });
}

// Records go by LID, so a virtual port has them only if it has a LID of its own.
bool has_records(const Query& query, AnyPort port) {
    return query.may_see(port) && (!port.is_virtual() || (port.virtual_port->has_own_lid() &&
                                                          query.snapshot().config->virtual_ports.listed_in_records));
}

// As scan_ports(), with the virtual ports that have records after the physical ones.
void scan_any_ports(Query& query, const std::function<void(AnyPort)>& visit) {
    query.take_over(lid_component);
    if (query.has(lid_component)) {
        const AnyPort port = any_port_at(query.snapshot(), query.wanted<wire::NodeRecord>().lid);
        if (has_records(query, port)) visit(port);
        return;
    }
    const std::size_t physical = query.topology().end_ports().size();
    query.scan(physical + query.cache().virtual_ports().size(), [&query, physical, visit](std::size_t i) {
        const AnyPort port = i < physical ? AnyPort(EndPortId{i}) : *query.cache().virtual_ports()[i - physical];
        if (has_records(query, port)) visit(port);
    });
}

wire::NodeRecord node_record(const Snapshot& snapshot, AnyPort port) {
    const Topology& topology = *snapshot.topology;
    const PortRef at = topology[port.physical].at;
    const NodeRecord& known = *snapshot.records[at.node];
    wire::NodeRecord record{lid_of(topology, port), known.info, known.description};
    record.info.port_guid = guid_of(topology, port);
    record.info.local_port = at.port;
    if (!port.is_virtual()) return record;
    const wire::VNodeInfo& own = port.virtual_port->node;
    record.info.system_guid = record.info.node_guid = own.node_guid;
    record.info.port_count = own.port_count;
    record.info.local_port = own.local_port;
    record.info.partition_capacity = own.partition_capacity;
    record.description = wire::NodeDescription::of(port.virtual_port->description);
    return record;
}

// The link is the owner's, and so are the capabilities but for those of the software behind the port.
wire::PortInfoRecord virtual_port_record(const Snapshot& snapshot, const VirtualPort& port) {
    wire::PortInfoRecord record{.lid = port.lid, .port = port.node.local_port, .info = snapshot[port.owner].info};
    wire::PortInfo& info = record.info;
    info.m_key = 0;
    info.lid = port.lid;
    info.lmc = 0;
    info.local_port = port.node.local_port;
    info.guid_capacity = port.info.guid_capacity;
    info.m_key_violations = 0;
    info.p_key_violations = port.info.p_key_violations;
    info.q_key_violations = port.info.q_key_violations;
    // The next would stand for IsSM, which no virtual machine is believed.
    constexpr std::array stands_for{16, 17, 19, 20, 23};
    info.capability_mask &= ~(1U << static_cast<unsigned>(wire::Capability::is_sm));
    for (std::size_t bit = 0; bit < stands_for.size(); ++bit) {
        info.capability_mask &= ~(1U << stands_for[bit]);
        info.capability_mask |= (port.info.capabilities >> bit & 1U) << stands_for[bit];
    }
    return record;
}

void scan_switches(Query& query, const std::function<void(Lid, SwitchId, const wire::SwitchInfo&)>& visit) {
    scan_ports(query, [&query, visit](EndPortId id) {
        const EndPort& port = query.topology()[id];
        if (const SwitchId found = query.topology().node_of(id).switch_id)
            visit(port.lid, found, query.snapshot().records[port.at.node]->switch_info);
    });
}

// The one block that the request names, if it is below `capacity`; otherwise all below `in_use`.
NumberRange<Index<struct BlockTag>> blocks_to_offer(std::optional<std::uint16_t> named, std::size_t in_use,
                                                    std::size_t capacity) {
    if (!named) return {0, in_use};
    return {*named, std::min<std::size_t>(*named + 1, capacity)};
}

constexpr std::size_t blocks_for(std::size_t entries, std::size_t per_block) {
    return (entries + per_block - 1) / per_block;
}

Status have_tables_read(SaState& state, const Query& query) {
    const Topology& topology = query.topology();
    std::vector<NodeId> unread;
    std::size_t cost = 0;
    const auto consider = [&](EndPortId id) {
        if (!query.may_see(id)) return;
        const auto& tables = query.snapshot()[id].tables;
        if (tables && tables->complete) return;
        unread.push_back(topology[id].at.node);
        const std::size_t ports = ports_of(topology, id).size();
        cost += ports * (ports + 4);
    };
    if (query.has(lid_component))
        consider(port_asked_for(query));
    else
        for (const EndPortId id : topology.end_ports())
            if (cost <= most_table_reads) consider(id);

    if (cost > most_table_reads && unread.size() > 1) return wire::sa_status::no_resources;
    for (const NodeId node : unread) state.manager.demand(TableRead{topology[node].guid});
    return unread.empty() ? Status::ok : not_yet;
}

}  // namespace

void scan_ports(Query& query, const std::function<void(EndPortId)>& visit) {
    query.take_over(lid_component);
    const bool one = query.has(lid_component);
    query.scan(one ? 1 : query.topology().end_ports().size(), [&query, one, visit](std::size_t i) {
        const EndPortId id = one ? port_asked_for(query) : EndPortId{i};
        if (query.may_see(id)) visit(id);
    });
}

Status find_nodes(Query& query) {
    const auto offer = [&query](AnyPort port) { query.offer(node_record(query.snapshot(), port)); };
    if (query.has(lid_component) || !query.has(mask_within(&wire::NodeRecord::info, &wire::NodeInfo::port_guid)))
        scan_any_ports(query, offer);
    else if (const AnyPort port = any_port_with(query.snapshot(), query.wanted<wire::NodeRecord>().info.port_guid);
             has_records(query, port))
        offer(port);
    return Status::ok;
}

Status find_ports(Query& query) {
    using wire::PortInfo, wire::PortInfoRecord;
    constexpr auto first_mask = mask_within(&PortInfoRecord::info, &PortInfo::capability_mask);
    constexpr auto second_mask = mask_within(&PortInfoRecord::info, &PortInfo::capability_mask2);

    query.take_over(mask_of(&PortInfoRecord::options));
    PortInfo needed;
    if ((query.header().mad.modifier & wire::match_capability_bits) != 0) {
        const PortInfo wanted = query.wanted<PortInfoRecord>().info;
        needed.capability_mask = query.given(first_mask, wanted.capability_mask).value_or(0);
        needed.capability_mask2 = query.given(second_mask, wanted.capability_mask2).value_or(0);
        query.take_over(first_mask | second_mask);
    }
    const auto offer = [&query, needed](PortInfoRecord record) {
        if ((needed.capability_mask & ~record.info.capability_mask) != 0) return;
        if ((needed.capability_mask2 & ~record.info.capability_mask2) != 0) return;
        if (!query.trusted()) record.info.m_key = 0;
        query.offer(record);
    };
    scan_any_ports(query, [&query, offer](AnyPort any) {
        if (any.is_virtual()) return offer(virtual_port_record(query.snapshot(), *any.virtual_port));
        for_each_physical_port(query, any.physical, [&](Lid lid, PortRef port, const PortRecord& known) {
            offer({.lid = lid, .port = port.port, .info = known.info});
        });
    });
    return Status::ok;
}

Status find_switches(Query& query) {
    scan_switches(query, [&query](Lid lid, SwitchId, const wire::SwitchInfo& info) {
        query.offer(wire::SwitchInfoRecord{lid, info});
    });
    return Status::ok;
}

Status find_links(Query& query) {
    constexpr auto far_lid = mask_of(&wire::LinkRecord::to_lid);
    const auto wanted_end = query.given(far_lid, port_at(query.topology(), query.wanted<wire::LinkRecord>().to_lid));
    query.take_over(far_lid);
    scan_physical_ports(query, [&query, wanted_end](Lid lid, PortRef port, const PortRecord&) {
        const PortRef peer = query.topology()[port].peer;
        const EndPortId far = peer ? end_port_of(query.topology(), peer) : EndPortId{};
        if (query.may_see(far) && wanted_end.value_or(far) == far)
            query.offer(wire::LinkRecord{lid, port.port, peer.port, query.topology()[far].lid});
    });
    return Status::ok;
}

Status find_managers(Query& query) {
    query.take_over(lid_component);
    for (const ManagerRecord& manager : query.snapshot().managers) {
        if (!query.may_see(manager.port) || (query.has(lid_component) && port_asked_for(query) != manager.port))
            continue;
        wire::SmInfoRecord record{query.topology()[manager.port].lid, manager.info};
        record.info.key = 0;
        query.offer(record);
    }
    return Status::ok;
}

Status find_lfts(Query& query) {
    const auto named = query.given(mask_of(&wire::LftRecord::block), query.wanted<wire::LftRecord>().block);
    scan_switches(query, [&query, named](Lid lid, SwitchId id, const wire::SwitchInfo& info) {
        const Lfts& tables = query.snapshot().routes->tables;
        if (!tables.has(id)) return;
        const std::size_t in_use = Lft::block_of(info.lft_top) + 1;
        for (const auto block : blocks_to_offer(named, in_use, in_use))
            query.offer(
                wire::LftRecord{lid, static_cast<std::uint16_t>(block.value()), {tables[id].block(block.value())}});
    });
    return Status::ok;
}

Status find_mfts(Query& query) {
    using wire::MftRecord;
    const auto named = query.given(mask_of(&MftRecord::block), query.wanted<MftRecord>().block);
    scan_switches(query, [&query, named](Lid lid, SwitchId id, const wire::SwitchInfo& info) {
        const Mft none;
        const Mft& table = query.snapshot().multicast ? (*query.snapshot().multicast)[id] : none;
        const std::size_t in_use = table.blocks().empty() ? 0 : table.blocks().back().address.block + 1;
        const std::size_t capacity = blocks_for(info.mft_capacity, Mft::lids_per_block);
        const std::uint8_t positions = Mft::positions_of(query.topology().node_of(id));
        for (const auto block : blocks_to_offer(named, in_use, capacity))
            for (Mft::Address at{static_cast<std::uint16_t>(block.value())}; at.position < positions; ++at.position)
                query.offer(MftRecord{lid, at.position, at.block, {table.block(at)}});
    });
    return Status::ok;
}

Status find_pkey_tables(SaState& state, Query& query) {
    if (!query.trusted()) return wire::sa_status::invalid_request;
    // Only the tables of switch ports that enforce no partitions need reading. If there are too many of those, the
    // query is answered without them.
    if (have_tables_read(state, query) == not_yet) return not_yet;
    scan_physical_ports(query, [&query](Lid lid, PortRef port, const PortRecord& known) {
        const NodeRecord& node = *query.snapshot().records[port.node];
        const EndPortId end_port = query.topology()[port].end_port;
        Pkeys keys = known.pkeys;
        if (keys.empty() && known.tables) keys = known.tables->idle_pkeys;
        if (keys.empty()) return;
        const std::size_t capacity =
            end_port ? node.info.partition_capacity : node.switch_info.partition_enforcement_capacity;
        wire::PkeyTableRecord record{.lid = lid, .port = port.port};
        for (const std::uint16_t blocks = blocks_for(capacity, record.table.keys.size()); record.block < blocks;
             ++record.block) {
            const Pkeys part = keys.first(std::min(keys.size(), record.table.keys.size()));
            record.table = {};
            std::ranges::copy(part, record.table.keys.begin());
            keys = keys.subspan(part.size());
            query.offer(record);
        }
    });
    return Status::ok;
}

Status find_sl2vl_tables(SaState& state, Query& query) {
    if (const Status status = have_tables_read(state, query); status != Status::ok) return status;
    scan_physical_ports(query, [&query](Lid lid, PortRef port, const PortRecord& known) {
        if (!known.tables) return;
        const PortNum output = query.topology()[port.node].is_switch() ? port.port : PortNum{};
        for (std::size_t input = 0; input < known.tables->sl2vl.size(); ++input)
            query.offer(wire::Sl2VlRecord{lid, PortNum{input}, output, known.tables->sl2vl[input]});
    });
    return Status::ok;
}

Status find_vl_arbitration_tables(SaState& state, Query& query) {
    if (const Status status = have_tables_read(state, query); status != Status::ok) return status;
    scan_physical_ports(query, [&query](Lid lid, PortRef port, const PortRecord& known) {
        if (!known.tables || known.tables->arbitration == PortTables{}.arbitration) return;
        std::uint8_t number = 0;
        for (const auto& block : known.tables->arbitration) {
            ++number;
            query.offer(wire::VlArbitrationRecord{lid, port.port, number, block.value_or(wire::VlArbitrationBlock{})});
        }
    });
    return Status::ok;
}

}  // namespace weft::sa
