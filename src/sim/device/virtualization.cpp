// The SMA's attributes for virtual ports, and how their states follow the host, the link and the manager.
#include "sim/device/smp_exchange.hpp"

namespace weft::sim {
namespace {

using wire::PortState;

constexpr std::size_t virtual_pkeys_per_block = wire::PkeyBlock{}.keys.size();

void raise_virtual_port_trap(World& world, PortRef at, wire::VPortTrapDetails details) {
    const Virtualization& virtualization = world[at].virtualization;
    if (!virtualization.raises_traps) return;
    details.lid = world[at].info.lid;
    wire::Notice notice{.number = static_cast<wire::TrapNumber>(world[at.node].node_info.device_id)};
    if (virtualization.numbers_traps_in_header)
        notice = {.generic = true, .number = static_cast<wire::TrapNumber>(std::exchange(details.number, {}))};
    wire::encode(details, notice.details);
    raise_trap(world, at, notice);
}

void announce_virtual_change(World& world, PortRef at) {
    world[at].virtualization.state_changed = true;
    raise_virtual_port_trap(world, at, {.number = wire::VPortTrap::state_changed});
}

// What a request's modifier names, as this device reads it.
struct Addressed {
    std::uint16_t index = 0;
    std::size_t block = 0;
    VirtualDevicePort* port = nullptr;  // null for the physical port, and where no virtual function is
};

Addressed read_modifier(ModifierReading reading, std::uint32_t modifier) {
    const auto half = [](std::uint32_t bits) { return static_cast<std::uint16_t>(bits); };
    switch (reading) {
        case ModifierReading::high_half: return {half(modifier >> 16), half(modifier)};
        case ModifierReading::low_half: return {half(modifier), half(modifier >> 16)};
        case ModifierReading::second_byte: return {half(modifier >> 8), modifier & 0xFFU};
        case ModifierReading::from_one: return {half((modifier >> 16) + 1), half(modifier)};
        case ModifierReading::ignored: break;
    }
    return {};
}

bool is_refused_as_disabled(SmpExchange& exchange) {
    const Virtualization& virtualization = exchange.self().virtualization;
    if (virtualization.enabled || !virtualization.refuses_while_disabled) return false;
    exchange.excused = !exchange.is_set();
    exchange.refuse("virtual ports are disabled");
    return true;
}

// None if the request has been refused. A Get is always excused, since only Gets can show how a device reads the
// modifier. So is a Set that comes after a change of state which the manager has yet to look at.
std::optional<Addressed> find_addressed(SmpExchange& exchange) {
    if (is_refused_as_disabled(exchange)) return std::nullopt;
    Virtualization& virtualization = exchange.self().virtualization;
    Addressed found = read_modifier(virtualization.reading, exchange.modifier());
    if (const auto port = virtualization.ports.find(found.index); port != virtualization.ports.end())
        found.port = &port->second;
    exchange.excused = !exchange.is_set() || virtualization.state_changed;
    if (found.index >= Virtualization::capacity)
        exchange.refuse("the index is beyond the capacity for virtual ports");
    else if (exchange.is_set() && (found.port == nullptr || found.port->info.state == PortState::down))
        exchange.refuse("no virtual port is up at that index");
    return exchange.status == wire::Status::ok ? std::optional(found) : std::nullopt;
}

PortState state_of_index_zero(const DevicePort& port) {
    return port.info.state == PortState::armed ? PortState::init : port.info.state;
}

void set_virtual_port_info(SmpExchange& exchange, std::uint16_t index, VirtualDevicePort& port) {
    const auto wanted = exchange.wanted<wire::VPortInfo>();
    if (wanted.lid != Lid{} && !(port.info.needs_lid && wanted.lid.is_unicast()))
        return exchange.refuse("it cannot have that LID");
    if (wanted.state != PortState::no_change) {
        // A retry after a lost reply finds it Active.
        exchange.excused |= port.is_active() && port.activation_known_at > exchange.datagram.first_sent;
        if (wanted.state != PortState::active || port.is_active())
            return exchange.refuse("a virtual port goes only from Init to Active");
        if (!exchange.self().is_active()) {
            exchange.excused |= exchange.world.history(exchange.in).interrupted || !knew_state(exchange, exchange.in);
            return exchange.refuse("the physical port is not Active");
        }
        if (port.info.needs_lid && wanted.lid == Lid{}) return exchange.refuse("it needs a LID first");
        if (port.has_unread_pkeys) exchange.objection = "its P_Keys were written, and not read back";
        port.info.state = PortState::active;
        port.activation_known_at = Instant::max();
        exchange.activated_index = index;
    }
    port.info.lid = wanted.lid;
    port.reregistrations += wanted.client_reregister ? 1 : 0;
}

}  // namespace

std::uint16_t Virtualization::addressee(Lid lid, Guid guid) const {
    std::uint16_t by_lid = 0;
    for (const auto& [index, port] : ports) {
        if (guid && port.info.guid == guid && port.is_active()) return index;
        if (lid != Lid{} && port.info.lid == lid && port.is_active()) by_lid = index;
    }
    return by_lid;
}

Lid Virtualization::own_or_borrowed_lid(std::uint16_t index) const {
    const wire::VPortInfo& info = ports.at(index).info;
    const auto lender = ports.find(info.lid_of);
    return info.needs_lid || lender == ports.end() ? info.lid : lender->second.info.lid;
}

const VirtualDevicePort* Virtualization::active(std::uint16_t index) const {
    const auto found = ports.find(index);
    return found != ports.end() && found->second.is_active() ? &found->second : nullptr;
}

void Virtualization::reset() {
    enabled = false;
    state_changed = !ports.empty();
    for (auto& [index, port] : ports) {
        port.info.state = PortState::down;
        port.info.lid = {};
        port.pkeys = {default_pkey};
        port.has_unread_pkeys = false;
    }
}

void update_virtual_ports(World& world, PortRef at) {
    Virtualization& virtualization = world[at].virtualization;
    const bool are_up = virtualization.enabled && world[at].info.link_is_up();
    bool has_changed = false;
    for (auto& [index, port] : virtualization.ports) {
        if (are_up != (port.info.state == PortState::down)) continue;
        port.info.state = are_up ? PortState::init : PortState::down;
        has_changed = true;
    }
    if (has_changed) announce_virtual_change(world, at);
}

void serve_vendor_capabilities(SmpExchange& exchange) {
    if (exchange.modifier() != wire::VendorCapabilities::modifier) return exchange.refuse("it has no such part");
    const bool has_them = !exchange.device.is_switch() && exchange.self().virtualization.has_vendor_capability;
    exchange.answer(wire::VendorCapabilities{{has_them ? wire::VendorCapabilities::virtual_ports : 0}});
}

void serve_virtualization_info(SmpExchange& exchange) {
    Virtualization& virtualization = exchange.self().virtualization;
    if (exchange.modifier() != 0) return exchange.refuse("the modifier is not 0");
    if (exchange.is_set()) {
        const auto wanted = exchange.wanted<wire::VirtualizationInfo>();
        if (wanted.revision != 0) return exchange.refuse("the revision is not 0");
        if (wanted.state_changed) virtualization.state_changed = false;
        for (auto& [index, port] : virtualization.ports)
            port.reregistrations += wanted.reregister_all && port.is_active() ? 1 : 0;
        virtualization.enabled = wanted.enabled;
        update_virtual_ports(exchange.world, exchange.in);
    }
    exchange.answer(wire::VirtualizationInfo{
        .capacity = Virtualization::capacity,
        .highest_index = virtualization.ports.empty() ? std::uint16_t{0} : virtualization.ports.rbegin()->first,
        .enabled = virtualization.enabled,
        .state_changed = virtualization.state_changed});
}

void serve_virtual_port_states(SmpExchange& exchange) {
    if (is_refused_as_disabled(exchange)) return;
    wire::VPortStateBlock block;
    const std::size_t first = exchange.modifier() * block.states.size();
    if (first >= Virtualization::capacity) return exchange.refuse("the block is beyond the capacity");
    block.states.fill(PortState::down);
    if (first == 0) block.states[0] = state_of_index_zero(exchange.self());
    for (const auto& [index, port] : exchange.self().virtualization.ports)
        if (index >= first && index < first + block.states.size()) block.states.at(index - first) = port.info.state;
    exchange.answer(block);
}

void serve_virtual_port_info(SmpExchange& exchange) {
    const auto found = find_addressed(exchange);
    if (!found) return;
    if (exchange.is_set()) set_virtual_port_info(exchange, found->index, *found->port);
    const DevicePort& self = exchange.self();
    if (found->index == 0)
        exchange.answer(wire::VPortInfo{.state = state_of_index_zero(self), .lid = self.info.lid, .guid = self.guid});
    else
        exchange.answer(found->port != nullptr ? found->port->info : wire::VPortInfo{.state = PortState::down});
}

void serve_virtual_node_info(SmpExchange& exchange) {
    if (const auto found = find_addressed(exchange); found && found->port != nullptr)
        exchange.answer(found->port->node);
}

void serve_virtual_description(SmpExchange& exchange) {
    if (const auto found = find_addressed(exchange); found && found->port != nullptr)
        exchange.answer(found->port->description);
}

void serve_virtual_pkey_block(SmpExchange& exchange) {
    const auto found = find_addressed(exchange);
    if (!found) return;
    if (found->port == nullptr) return exchange.refuse("no virtual port is at that index");
    VirtualDevicePort& port = *found->port;
    const std::size_t first = found->block * virtual_pkeys_per_block, capacity = port.node.partition_capacity;
    if (first >= capacity) return exchange.refuse("the block is beyond the virtual port's P_Key table");

    wire::PkeyBlock block;
    const std::size_t count = std::min(virtual_pkeys_per_block, capacity - first);
    port.pkeys.resize(capacity);
    const auto place = std::span(port.pkeys).subspan(first, count);
    if (exchange.is_set() && exchange.self().virtualization.keeps_pkeys) {
        const std::vector<Pkey> before = port.pkeys;
        std::copy_n(exchange.wanted<wire::PkeyBlock>().keys.begin(), count, place.begin());
        if (port.is_active() && moves_a_pkey(before, port.pkeys))
            exchange.objection = "a P_Key that is in use moves to another index";
    }
    port.has_unread_pkeys = exchange.is_set();
    std::ranges::copy(place, block.keys.begin());
    while (!port.pkeys.empty() && port.pkeys.back() == Pkey{}) port.pkeys.pop_back();
    exchange.answer(exchange.is_set() ? exchange.wanted<wire::PkeyBlock>() : block);
}

void note_virtual_pkey_violation(World& world, PortRef at, std::uint16_t index) {
    std::uint16_t& count = world[at].virtualization.ports.at(index).info.p_key_violations;
    if (count < UINT16_MAX) ++count;
    raise_virtual_port_trap(world, at, {.violated_index = index, .number = wire::VPortTrap::bad_p_key});
}

void Fabric::add_virtual_port(PortRef at, std::uint16_t index, const VirtualFunction& function) {
    World& world = *world_;
    remove_virtual_port(at, index);
    world[at].virtualization.ports[index] = {.info = {.state = PortState::down,
                                                      .needs_lid = function.needs_lid,
                                                      .guid_capacity = 1,
                                                      .lid_of = function.lid_of,
                                                      .guid = function.guid},
                                             .node = {.partition_capacity = world[at.node].node_info.partition_capacity,
                                                      .local_port = PortNum{1},
                                                      .port_count = 1,
                                                      .node_guid = function.guid},
                                             .description = wire::NodeDescription::of(function.description)};
    update_virtual_ports(world, at);
}

void Fabric::remove_virtual_port(PortRef at, std::uint16_t index) {
    const auto removed = (*world_)[at].virtualization.ports.extract(index);
    if (removed && removed.mapped().info.state != PortState::down) announce_virtual_change(*world_, at);
}

void Fabric::describe_virtual_port(PortRef at, std::uint16_t index, std::string_view text) {
    (*world_)[at].virtualization.ports.at(index).description = wire::NodeDescription::of(text);
    raise_virtual_port_trap(*world_, at,
                            {.other_changes = true,
                             .description_changed = true,
                             .changed_index = index,
                             .number = wire::VPortTrap::local_change});
}

}  // namespace weft::sim
