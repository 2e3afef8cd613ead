#include "sm/steps/virtual_ports/virtual_pkeys.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t virtual_keys_per_block = wire::PkeyBlock{}.keys.size();

// A host names the capacity, and must not be able to make each of its virtual ports cost thousands of SMPs.
std::size_t capacity_of(const VirtualPort& port) {
    constexpr std::size_t most_keys = 512;
    return std::clamp<std::size_t>(port.node.partition_capacity, 1, most_keys);
}

wire::PkeyBlock block_of(std::span<const Pkey> table, std::size_t number) {
    wire::PkeyBlock block;
    const std::size_t first = std::min(table.size(), number * virtual_keys_per_block);
    std::copy_n(table.begin() + first, std::min(virtual_keys_per_block, table.size() - first), block.keys.begin());
    return block;
}

// Devices differ in what they show for an empty entry, and past the end of the table.
wire::PkeyBlock tidied(const VirtualPort& port, std::size_t number, wire::PkeyBlock block) {
    for (std::size_t offset = 0; offset < block.keys.size(); ++offset)
        if (!block.keys[offset].is_valid() || (number * virtual_keys_per_block) + offset >= capacity_of(port))
            block.keys[offset] = {};
    return block;
}

}  // namespace

std::size_t VirtualPkeys::block_count(const VirtualPort& port) {
    return (capacity_of(port) + virtual_keys_per_block - 1) / virtual_keys_per_block;
}

bool VirtualPkeys::shows(const VirtualPort& port, std::span<const Pkey> table, std::size_t number,
                         const wire::PkeyBlock& read) {
    return tidied(port, number, read) == block_of(table, number);
}

Task<Failure> VirtualPkeys::read_with_capacity(Subnet& subnet, wire::IndexPlace place, VirtualPort& port) {
    const Target target = subnet.fabric.target_of(subnet.fabric.topology[port.owner].at);
    const auto node =
        co_await subnet.devices.get<wire::VNodeInfo>(target, wire::virtual_port_modifier(place, port.index));
    if (!node) co_return node.failure;
    port.node = *node;
    co_return co_await read(subnet, place, port);
}

Task<Failure> VirtualPkeys::read(Subnet& subnet, wire::IndexPlace place, VirtualPort& port) {
    const Target target = subnet.fabric.target_of(subnet.fabric.topology[port.owner].at);
    std::vector<Pkey> table;
    for (std::size_t number = 0; number < block_count(port); ++number) {
        const auto reply = co_await subnet.devices.get<wire::VPortPkeyBlock>(
            target, wire::virtual_port_modifier(place, port.index, number));
        if (!reply) co_return reply.failure;
        const wire::PkeyBlock block = tidied(port, number, reply->block);
        table.insert(table.end(), block.keys.begin(), block.keys.end());
    }
    while (!table.empty() && !table.back().is_valid()) table.pop_back();
    port.pkeys.assign(table.begin(), table.end());
    port.pkey_state = PkeyState::acknowledged;
    co_return Failure{};
}

PkeyLayout VirtualPkeys::layout_for(const VirtualPort& port) const {
    return lay_out_pkeys(port.pkeys, policy_.entitlement_of(port), capacity_of(port), port.is_active());
}

bool VirtualPkeys::is_right(const VirtualPort& port) const {
    return port.pkey_state == PkeyState::acknowledged && layout_for(port).table == port.pkeys;
}

void VirtualPkeys::limit_grants(EndPortId owner) {
    for (const std::uint16_t index : roster_.indices_of(owner))
        roster_.edit(owner, index, [this](VirtualPort& port) {
            port.granted_pkeys = cut_down(port.pkeys, policy_.entitlement_of(port).keys);
        });
}

Task<Failure> VirtualPkeys::write(EndPortId owner) {
    Failure first;
    for (const std::uint16_t index : roster_.indices_of(owner)) {
        const VirtualPort* port = fabric_.virtual_ports.find(owner, index);
        if (port == nullptr || port->pkey_state != PkeyState::acknowledged) continue;
        std::vector<Pkey> table = layout_for(*port).table;
        if (table == port->pkeys) continue;
        const Task<Failure> replacing = replace(*port, std::move(table));
        const Failure failure = co_await replacing;
        if (first.kind == Failure::Kind::none || failure.kind == Failure::Kind::silence) first = failure;
        if (failure.kind == Failure::Kind::silence) break;
    }
    const std::map<std::uint16_t, RefusedClaim> claims = roster_.refused_claims_of(owner);
    for (const auto& [index, claim] : claims) {
        if (!claim.has_keys || first.kind == Failure::Kind::silence) continue;
        const Failure failure = co_await empty_table(owner, index);
        if (first.kind == Failure::Kind::none || failure.kind == Failure::Kind::silence) first = failure;
    }
    limit_grants(owner);
    report_overflow(owner);
    co_return first;
}

Task<Failure> VirtualPkeys::replace(VirtualPort port, std::vector<Pkey> table) {
    const Target target = fabric_.target_of(fabric_.topology[port.owner].at);
    const wire::IndexPlace place = *roster_[port.owner].place;
    roster_.edit(port.owner, port.index, [](VirtualPort& listed) { listed.pkey_state = PkeyState::in_doubt; });
    for (std::size_t number = 0; number < block_count(port); ++number) {
        const wire::VPortPkeyBlock wanted{block_of(table, number)};
        if (wanted.block == block_of(port.pkeys, number)) continue;
        const std::uint32_t modifier = wire::virtual_port_modifier(place, port.index, number);
        auto reply = co_await devices_.set(target, wanted, modifier);
        if (reply) reply = co_await devices_.get<wire::VPortPkeyBlock>(target, modifier);
        if (!reply) co_return reply.failure;
        if (!shows(port, table, number, reply->block)) co_return Failure{Failure::Kind::nonsense};
    }
    roster_.edit(port.owner, port.index, [&](VirtualPort& listed) {
        listed.pkeys = table;
        listed.pkey_state = PkeyState::acknowledged;
    });
    co_return Failure{};
}

Task<Failure> VirtualPkeys::empty_table(EndPortId owner, std::uint16_t index) {
    const std::optional<wire::IndexPlace> place = roster_[owner].place;
    if (!place) co_return Failure{};
    VirtualPort port{.owner = owner, .index = index};
    Failure failure = co_await read_with_capacity(subnet_, *place, port);
    if (failure.kind != Failure::Kind::none) co_return failure;
    const Task<Failure> replacing = replace(std::move(port), {});
    failure = co_await replacing;
    if (failure.kind == Failure::Kind::none) roster_.note_emptied(owner, index);
    co_return failure;
}

void VirtualPkeys::report_overflow(EndPortId owner) {
    for (const VirtualPort& port : fabric_.virtual_ports.of(owner))
        if (const std::size_t lacking = layout_for(port).left_out.size(); lacking > 0)
            return roster_.begin(
                VirtualPortRoster::Trouble::room, owner,
                {"W1405",
                 fmt::format("Virtual port {} of {} has room for {}, and needs {} more.", port.index,
                             fabric_.topology.name(owner), counted(capacity_of(port), "P_Key"), lacking),
                 "It cannot carry all its partitions. Put it in fewer; ALL_CAS leaves virtual ports out of one."});
    roster_.end(VirtualPortRoster::Trouble::room, owner);
}

}  // namespace weft::sm
