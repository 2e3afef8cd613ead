// The SMA (subnet management agent) of every simulated device: its queue, its M_Key check, and all attributes but
// PortInfo and those of virtual ports.
#include "sim/device/smp_exchange.hpp"
#include "wire/vendor_port_info.hpp"

namespace weft::sim {
namespace {

using wire::Capability;
using wire::Method;
using wire::Status;

// For this long after a cable was moved, refusals are excused: a directed route that was right may now lead to another
// device.
constexpr Duration recabling_grace = 30s;

// Copies one block out of a table that is only as long as what has been written.
template <class Entry, std::size_t Size>
void read_block(const std::vector<Entry>& table, std::size_t block, std::array<Entry, Size>& to, Entry blank = {}) {
    for (std::size_t i = 0, at = block * Size; i < Size; ++i, ++at) to[i] = at < table.size() ? table[at] : blank;
}

template <class Entry, std::size_t Size>
void write_block(std::vector<Entry>& table, std::size_t block, const std::array<Entry, Size>& from,
                 std::size_t capacity, Entry blank = {}) {
    const std::size_t first = block * Size, count = std::min(Size, capacity - first);
    if (table.size() < first + count) table.resize(first + count, blank);
    std::copy_n(from.begin(), count, table.begin() + first);
}

void serve_description(SmpExchange& exchange) { exchange.answer(exchange.device.description); }

void serve_node_info(SmpExchange& exchange) {
    wire::NodeInfo info = exchange.device.node_info;
    info.port_guid = exchange.self().guid;
    info.local_port = exchange.in.port;
    exchange.answer(info);
}

void set_switch_info(SmpExchange& exchange) {
    wire::SwitchInfo& now = exchange.device.switch_info;
    const auto wanted = exchange.wanted<wire::SwitchInfo>();
    const bool has_top = exchange.has(Capability::mft_top);
    if (wanted.lft_top != Lid{} && wanted.lft_top.value() >= now.lft_capacity)
        return exchange.refuse("LinearFDBTop is beyond LinearFDBCap");
    if (has_top && wanted.mft_top != Lid{} &&
        (wanted.mft_top < last_unicast_lid || wanted.mft_top > last_unicast_lid + now.mft_capacity))
        return exchange.refuse("MulticastFDBTop is outside the table");

    const bool uncovers_routes = wanted.lft_top > now.lft_top;
    now.lft_top = wanted.lft_top;
    now.lifetime = wanted.lifetime;
    now.default_port = wanted.default_port;
    now.default_multicast_primary_port = wanted.default_multicast_primary_port;
    now.default_multicast_other_port = wanted.default_multicast_other_port;
    if (has_top) now.mft_top = wanted.mft_top;
    if (wanted.port_state_changed) now.port_state_changed = false;
    if (uncovers_routes) watch_table_write(exchange.world, exchange.in.node);
}

void serve_switch_info(SmpExchange& exchange) {
    if (exchange.is_set()) set_switch_info(exchange);
    exchange.answer(exchange.device.switch_info);
}

void serve_lft_block(SmpExchange& exchange) {
    Device& device = exchange.device;
    const std::size_t block = exchange.modifier(), capacity = device.switch_info.lft_capacity;
    if (block * 64 >= capacity) return exchange.refuse("the block is beyond LinearFDBCap");
    wire::LftBlock present;
    read_block(device.lft, block, present.ports, no_port);
    if (const auto wanted = exchange.wanted<wire::LftBlock>(); exchange.is_set() && wanted != present) {
        if (std::ranges::any_of(wanted.ports, [&](PortNum port) { return port != no_port && !device.ports.has(port); }))
            return exchange.refuse("an entry names a port that the switch does not have");
        write_block(device.lft, block, wanted.ports, capacity, no_port);
        read_block(device.lft, block, present.ports, no_port);
        watch_table_write(exchange.world, exchange.in.node);
    }
    exchange.answer(present);
}

void serve_mft_block(SmpExchange& exchange) {
    Device& device = exchange.device;
    const std::size_t position = exchange.modifier() >> 28, block = exchange.modifier() & 0x0FFF'FFFF;
    const std::size_t capacity = device.switch_info.mft_capacity;
    if (block * 32 >= capacity) return exchange.refuse("the block is beyond MulticastFDBCap");
    if (position * 16 >= device.ports.size()) return exchange.refuse("the switch has no ports at that position");
    if (exchange.is_set()) {
        auto wanted = exchange.wanted<wire::MftBlock>();
        const unsigned real_ports = (1U << std::min<std::size_t>(16, device.ports.size() - (position * 16))) - 1;
        for (std::size_t i = 0; i < 32; ++i) wanted.masks[i] &= (block * 32) + i < capacity ? real_ports : 0;
        device.mft[exchange.modifier()] = wanted;
    }
    if (const auto found = device.mft.find(exchange.modifier()); found != device.mft.end())
        exchange.answer(found->second);
}

void serve_pkey_block(SmpExchange& exchange) {
    Device& device = exchange.device;
    const std::size_t number = device.is_switch() ? exchange.modifier() >> 16 : exchange.in.port.value();
    const std::size_t block = exchange.modifier() & 0xFFFF;
    if (number >= device.ports.size()) return exchange.refuse("there is no such port");
    const bool external = device.is_switch() && number != 0;
    const std::size_t capacity =
        external ? device.switch_info.partition_enforcement_capacity : device.node_info.partition_capacity;
    if (block * 32 >= capacity) return exchange.refuse("the block is beyond the port's P_Key table");

    DevicePort& port = device.ports[PortNum{number}];
    if (exchange.is_set()) {
        const auto wanted = exchange.wanted<wire::PkeyBlock>();
        const std::vector<Pkey> before = port.pkeys;
        write_block(port.pkeys, block, wanted.keys, capacity);
        if (!external && port.is_active() && moves_a_pkey(before, port.pkeys))
            exchange.objection = "a P_Key that is in use moves to another index";
        for (std::size_t i = capacity - (block * 32); i < 32; ++i)
            if (wanted.keys[i].is_valid()) exchange.objection = "a P_Key beyond the port's table is lost";
        while (!port.pkeys.empty() && port.pkeys.back() == Pkey{}) port.pkeys.pop_back();
    }
    wire::PkeyBlock present;
    read_block(port.pkeys, block, present.keys);
    exchange.answer(present);
}

void serve_guid_block(SmpExchange& exchange) {
    DevicePort& port = exchange.self();
    const std::size_t block = exchange.modifier();
    if (block * 8 >= port.info.guid_capacity) return exchange.refuse("the block is beyond GUIDCap");
    if (exchange.is_set())
        write_block(port.aliases, block, exchange.wanted<wire::GuidBlock>().guids, port.info.guid_capacity);
    wire::GuidBlock present;
    read_block(port.aliases, block, present.guids);
    if (block == 0) present.guids[0] = port.guid;
    exchange.answer(present);
}

void serve_sl2vl(SmpExchange& exchange) {
    Device& device = exchange.device;
    const std::uint32_t modifier = device.is_switch() ? exchange.modifier() : exchange.in.port.value();
    const PortNum input{modifier >> 8}, output{modifier};
    const bool all_inputs = (modifier & wire::Sl2VlTable::all_inputs) != 0;
    const bool all_outputs = (modifier & wire::Sl2VlTable::all_outputs) != 0;
    if (!exchange.has(Capability::sl_mapping))
        return exchange.refuse("it has no such table", Status::unsupported_attribute);
    if (!device.ports.has(input) || !device.ports.has(output)) return exchange.refuse("there is no such port");
    if ((all_inputs || all_outputs) && device.switch_info.optimised_sl2vl == 0)
        return exchange.refuse("the switch has no optimised SL2VL programming");
    if (!all_outputs && exchange.is_base_port0(output)) return exchange.refuse("a base port 0 has no such table");

    if (exchange.is_set()) {
        const auto wanted = exchange.wanted<wire::Sl2VlTable>();
        const unsigned vls = wire::decode_vl_count(device.ports[output].info.vl_capacity);
        if (!all_outputs &&
            std::ranges::any_of(wanted.vls, [&](Vl vl) { return vl != discard_vl && vl.value() >= vls; }))
            return exchange.refuse("an SL is mapped to a VL that the port does not have");
        const auto chosen = [&](bool all, PortNum one) {
            return all ? device.ports.ids() : NumberRange<PortNum>(one.value(), one.value() + 1U);
        };
        for (const PortNum from : chosen(all_inputs, input))
            for (const PortNum to : chosen(all_outputs, output)) device.set_sl2vl(from, to, wanted);
    }
    exchange.answer(device.sl2vl(input, output));
}

void serve_vl_arbitration(SmpExchange& exchange) {
    Device& device = exchange.device;
    const std::size_t number = device.is_switch() ? exchange.modifier() & 0xFFFF : exchange.in.port.value();
    const std::size_t block = (exchange.modifier() >> 16) - std::size_t{1};
    if (number >= device.ports.size() || exchange.is_base_port0(PortNum{number}))
        return exchange.refuse("no such port has a VL arbitration table");
    DevicePort& port = device.ports[PortNum{number}];
    const std::size_t capacity =
        block < 2 ? port.info.vl_arbitration_low_capacity : port.info.vl_arbitration_high_capacity;
    if (block > 3 || block % 2 * 32 >= capacity) return exchange.refuse("the block is beyond the port's table");
    if (exchange.is_set()) {
        auto wanted = exchange.wanted<wire::VlArbitrationBlock>();
        for (std::size_t i = capacity - (block % 2 * 32); i < 32; ++i) wanted.entries[i] = {};
        if (port.arbitration.size() <= block) port.arbitration.resize(block + 1);
        port.arbitration[block] = wanted;
    }
    if (block < port.arbitration.size()) exchange.answer(port.arbitration[block]);
}

void serve_vendor_port_info(SmpExchange& exchange) {
    if (exchange.modifier() >= exchange.device.ports.size()) return exchange.refuse("there is no such port");
    const PortNum number =
        exchange.modifier() == 0 ? exchange.device.end_port(exchange.in.port) : PortNum{exchange.modifier()};
    DevicePort& port = exchange.device.ports[number];
    if (port.rate.speed != Speed::fdr10) return;
    if (const auto asked = exchange.wanted<wire::VendorPortInfo>(); exchange.is_set() && asked.change_speeds != 0)
        port.fdr10_enabled = asked.fdr10_enabled != 0;
    exchange.answer(wire::VendorPortInfo{.fdr10_supported = 1,
                                         .fdr10_enabled = port.fdr10_enabled,
                                         .fdr10_active = port.info.link_is_up() && port.info.speed_active == 4});
}

struct Attribute {
    wire::AttributeId id;
    std::string_view name;
    void (*serve)(SmpExchange&);
    bool writable = true;
    bool switches_only = false;
};
constexpr std::array attributes{
    Attribute{wire::LftBlock::id, "LinearForwardingTable", serve_lft_block, true, true},
    Attribute{wire::PortInfo::id, "PortInfo", serve_port_info},
    Attribute{wire::NodeInfo::id, "NodeInfo", serve_node_info, false},
    Attribute{wire::NodeDescription::id, "NodeDescription", serve_description, false},
    Attribute{wire::SwitchInfo::id, "SwitchInfo", serve_switch_info, true, true},
    Attribute{wire::MftBlock::id, "MulticastForwardingTable", serve_mft_block, true, true},
    Attribute{wire::PkeyBlock::id, "P_KeyTable", serve_pkey_block},
    Attribute{wire::GuidBlock::id, "GUIDInfo", serve_guid_block},
    Attribute{wire::Sl2VlTable::id, "SLtoVLMappingTable", serve_sl2vl},
    Attribute{wire::VlArbitrationBlock::id, "VLArbitrationTable", serve_vl_arbitration},
    Attribute{wire::VendorPortInfo::id, "ExtendedPortInfo", serve_vendor_port_info},
    Attribute{wire::VendorCapabilities::id, "GeneralInfo", serve_vendor_capabilities, false},
    Attribute{wire::VirtualizationInfo::id, "VirtualizationInfo", serve_virtualization_info},
    Attribute{wire::VPortStateBlock::id, "VPortState", serve_virtual_port_states, false},
    Attribute{wire::VPortInfo::id, "VPortInfo", serve_virtual_port_info},
    Attribute{wire::VNodeInfo::id, "VNodeInfo", serve_virtual_node_info, false},
    Attribute{wire::VNodeDescription::id, "VNodeDescription", serve_virtual_description, false},
    Attribute{wire::VPortPkeyBlock::id, "VPortPKeyTable", serve_virtual_pkey_block}};

const Attribute* find_attribute(wire::AttributeId id) {
    const auto* found = std::ranges::find(attributes, id, &Attribute::id);
    return found == attributes.end() ? nullptr : found;
}

bool is_served(const SmpExchange& exchange, const Attribute& attribute) {
    if (attribute.id < wire::VirtualizationInfo::id) return !attribute.switches_only || exchange.device.is_switch();
    return !exchange.device.is_switch() &&
           (exchange.has(Capability::virtual_ports) || exchange.self().virtualization.has_vendor_capability);
}

void dispatch(SmpExchange& exchange) {
    const wire::MadHeader& header = exchange.request.header;
    const Attribute* attribute = find_attribute(header.attribute);
    if (header.base_version != 1 || header.class_version != 1)
        return exchange.refuse("the version is not 1", Status::bad_version);
    if (header.method != Method::get && header.method != Method::set)
        return exchange.refuse("an SMA has no such method", Status::unsupported_method);
    if (attribute == nullptr || !is_served(exchange, *attribute))
        return exchange.refuse("it has no such attribute", Status::unsupported_attribute);
    if (exchange.is_set() && !attribute->writable)
        return exchange.refuse("the attribute is read-only", Status::unsupported_attribute);
    attribute->serve(exchange);
}

// A wrong M_Key is counted, raises trap 256 and starts the lease. If the lease runs out before the right key is seen,
// the protection is lifted.
bool passes_key_check(SmpExchange& exchange) {
    World& world = exchange.world;
    const PortRef at = world.end_port(exchange.in);
    wire::PortInfo& port = world[at].info;
    std::optional<Instant>& lease_ends = world.history(at).lease_ends;
    if (lease_ends && world.events.now() >= *lease_ends) {
        port.m_key_protection = 0;
        lease_ends.reset();
    }
    if (port.m_key == 0 || port.m_key == exchange.request.m_key) return lease_ends.reset(), true;
    const wire::MadHeader& header = exchange.request.header;
    if (header.method == Method::get && port.m_key_protection < 2) return true;

    if (port.m_key_violations < UINT16_MAX) ++port.m_key_violations;
    if (!lease_ends && port.m_key_lease_seconds != 0)
        lease_ends = world.events.now() + std::chrono::seconds(port.m_key_lease_seconds);
    // No trap for a TrapRepress: the manager would repress that trap too, without end.
    if (header.method != Method::trap_repress)
        raise_trap(world, at, wire::TrapNumber::bad_m_key,
                   wire::BadMKeyDetails{exchange.datagram.source, header.method, header.attribute, header.modifier,
                                        exchange.request.m_key});
    exchange.objection = "the M_Key is wrong";
    // Excuse a Get, which is the only way to learn which key a port holds. Also excuse a request that was sent before
    // the key changed.
    exchange.excused = header.method == Method::get || world.history(at).rekeyed_at >= exchange.datagram.first_sent;
    return false;
}

void record_objection(const SmpExchange& exchange) {
    World& world = exchange.world;
    if (exchange.objection.empty()) return;
    if (exchange.excused || world.events.now() - recabling_grace < world.recabled_at)
        return void(++world.statistics.excused);
    const wire::MadHeader& header = exchange.request.header;
    const Attribute* attribute = find_attribute(header.attribute);
    world.refuse(fmt::format(
        "{}, {}({}) with modifier {:#x}: {}", world.topology.name(exchange.in.node),
        header.method == Method::trap_repress ? "TrapRepress"
        : exchange.is_set()                   ? "Set"
                                              : "Get",
        attribute != nullptr ? std::string(attribute->name) : fmt::format("{:#06x}", header.attribute.value()),
        header.modifier, exchange.objection));
}

void serve(World& world, PortRef in, const Datagram& datagram) {
    const auto request = wire::decode<wire::Smp>(datagram.bytes);
    SmpExchange exchange{world, in, world[in.node], datagram, request};
    if (!passes_key_check(exchange)) return record_objection(exchange);
    if (request.header.method == Method::trap_repress) {
        const auto is_meant = [&](const OpenTrap& trap) { return trap.transaction == request.header.transaction; };
        return void(std::erase_if(world.traps[world.end_port(in)], is_meant));
    }

    const std::uint64_t key = exchange.self().info.m_key;
    dispatch(exchange);
    if (key != exchange.self().info.m_key) world.history(world.end_port(in)).rekeyed_at = world.events.now();
    record_objection(exchange);

    const wire::Mad answer = wire::to_mad(wire::response_to(request, exchange.status, exchange.payload));
    Datagram reply = datagram.reply(answer);
    reply.describes = exchange.describes;
    reply.activated = {in, exchange.activated_index};
    if (reply.describes) reply.described_changes = world.history(reply.describes).changes;
    if (const auto& rewriter = world.histories[in.node].rewriter) {
        // Route the reply by its true bytes, and hand over the rewritten ones on arrival.
        reply.forged = reply.bytes;
        if (request.header.mad_class == wire::MadClass::directed_route) reply.forged->at(6) = 0;  // the hop pointer
        rewriter(request, *reply.forged);
        if (reply.forged->empty()) return;
    }
    transmit(world, world.end_port(in), std::move(reply));
}

}  // namespace

bool moves_a_pkey(const std::vector<Pkey>& before, const std::vector<Pkey>& after) {
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (!before[i].is_valid() || after[i].limited() == before[i].limited()) continue;
        for (std::size_t j = 0; j < after.size(); ++j)
            if (after[j].limited() == before[i].limited() &&
                (j >= before.size() || before[j].limited() != after[j].limited()))
                return true;
    }
    return false;
}

void serve_smp(World& world, PortRef at, Datagram request) {
    DeviceHistory& history = world.histories[at.node];
    if (history.waiting_smps >= world.settings.vl15_buffer) {
        ++world.statistics.overflows;
        ++world[at][wire::Counter::vl15_dropped];
        return;
    }
    ++history.waiting_smps;
    history.busy_until = std::max(history.busy_until, world.events.now()) +
                         world[at.node].latency.value_or(world.settings.device_latency);
    world.events.at(history.busy_until, [&world, at, boots = history.boots, waiting = std::move(request)] {
        --world.histories[at.node].waiting_smps;
        if (world.histories[at.node].boots == boots) serve(world, at, waiting);
    });
}

}  // namespace weft::sim
