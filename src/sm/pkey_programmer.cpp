#include "sm/pkey_programmer.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.hpp"
#include "sm/pkey_table.hpp"
#include "sm/port_settings.hpp"

namespace weft {
namespace {

using wire::PkeyBlock;
using Table = std::vector<Pkey>;

constexpr std::size_t keys_per_block = 32;
constexpr std::size_t keys_named = 8;

std::size_t pkey_blocks_for(std::size_t entries) { return (entries + keys_per_block - 1) / keys_per_block; }

PkeyBlock pkey_block(const Table& table, std::size_t block) {
    PkeyBlock part;
    for (std::size_t at = block * keys_per_block; at < std::min(table.size(), (block + 1) * keys_per_block); ++at)
        part.keys[at % keys_per_block] = table[at];
    return part;
}

std::size_t pkey_capacity(const FabricState& fabric, PortRef port) {
    const NodeRecord& record = *fabric.records[port.node];
    return fabric.topology[port].end_port ? std::max<std::size_t>(record.info.partition_capacity, 1)
                                          : record.switch_info.partition_enforcement_capacity;
}

// Without a policy there is no isolation for a stale key in a later block to break, so only the first is looked at.
std::size_t blocks_to_check(const Context& context, PortRef port) {
    return context.config->partitions ? pkey_blocks_for(pkey_capacity(context.fabric, port)) : 1;
}

std::uint32_t modifier_for(const FabricState& fabric, PortRef port, std::size_t block) {
    return PkeyBlock::modifier(fabric.topology[port].end_port ? management_port : port.port, block);
}

PkeyLayout layout_for(const Context& context, PortRef port, const Table& held) {
    const FabricState& fabric = context.fabric;
    const auto identity = PortIdentity::of(fabric.topology, fabric.topology[port].end_port, fabric.own_end_port());
    return lay_out_pkeys(held, partitions_of(*context.config).entitlement(identity, context.config->allow_both_pkeys),
                         pkey_capacity(fabric, port), fabric[port].info.state == wire::PortState::active);
}

void report_overflow(Context& context, PortRef port, std::string_view name, std::span<const Pkey> left_out) {
    std::vector<std::string> titles;
    for (const Pkey key : left_out.first(std::min(left_out.size(), keys_named)))
        titles.push_back(partitions_of(*context.config).find(key)->title());
    context.warn(beyond(port),
                 {"W5130",
                  fmt::format("{} has room for {} and needs {} more. Left out: {}{}.", name,
                              counted(pkey_capacity(context.fabric, port), "P_Key"), left_out.size(),
                              fmt::join(titles, ", "), left_out.size() > keys_named ? ", ..." : ""),
                  "It cannot carry those partitions. Put the port in fewer; ALL_CAS leaves switches out of one."});
}

Task<Failure> read_pkeys(Context& context, PortRef port, Table& table) {
    for (std::size_t block = 0; block < blocks_to_check(context, port); ++block) {
        const auto reply = co_await context.smps.get<PkeyBlock>(context.fabric.target_of(port),
                                                                modifier_for(context.fabric, port, block));
        if (!reply) co_return reply.failure;
        table.insert(table.end(), reply->keys.begin(), reply->keys.end());
    }
    table.resize(std::min(table.size(), pkey_capacity(context.fabric, port)));
    co_return Failure{};
}

// If nothing is known of what it holds, every block is written.
Task<Failure> write_pkeys(Context& context, PortRef port, const Table* held, const Table& wanted) {
    const std::size_t blocks =
        std::max(pkey_blocks_for(wanted.size()),
                 held != nullptr ? pkey_blocks_for(held->size()) : blocks_to_check(context, port));
    for (std::size_t block = 0; block < blocks; ++block) {
        const PkeyBlock keys = pkey_block(wanted, block);
        if (held != nullptr && keys == pkey_block(*held, block)) continue;
        const auto reply =
            co_await context.smps.set(context.fabric.target_of(port), keys, modifier_for(context.fabric, port, block));
        if (!reply) co_return reply.failure;
    }
    co_return Failure{};
}

Task<> program_end_port(Context& context, PortRef port) {
    FabricState& fabric = context.fabric;
    Table held = fabric[port].pkeys;
    Failure failure;
    if (held.empty() && !context.is_usable(port)) co_return;
    if (held.empty()) failure = co_await read_pkeys(context, port, held);

    if (failure.kind == Failure::Kind::none) {
        const PkeyLayout layout = layout_for(context, port, held);
        const EndPortId id = fabric.topology[port].end_port;
        if (!layout.left_out.empty()) report_overflow(context, port, fabric.topology.name(id), layout.left_out);
        if (layout.first_is_misplaced)
            context.warn(
                beyond(port),
                {"W5131",
                 fmt::format("indx0 would move a P_Key that {} may be using, so it waits.", fabric.topology.name(id)),
                 "The port has all its keys. They take their places when its link next comes up."});
        if (layout.table == fabric[port].pkeys) co_return;
        // Until it has acknowledged the new table, the SA treats the port as a member of nothing but the default.
        fabric.edit(port).pkeys.clear();
        if (!context.is_usable(port)) co_return;
        failure = co_await write_pkeys(context, port, &held, layout.table);
        if (failure.kind == Failure::Kind::none) fabric.edit(port).pkeys = layout.table;
    }
    if (failure.kind != Failure::Kind::none) context.failed(fabric.target_of(port), failure, "take its P_Keys");
}

// The host's own table, so that a change touches the same block of both. A full key lets limited packets pass too.
Table table_in_front_of(Context& context, PortRef port) {
    const FabricState& fabric = context.fabric;
    const PortRef host = fabric.topology[port].peer;
    Table table = layout_for(context, host, fabric[host].pkeys).table;
    if (context.config->allow_both_pkeys) {
        const absl::flat_hash_set<Pkey> all(table.begin(), table.end());
        std::erase_if(table, [&](Pkey key) { return !key.is_full() && all.contains(key.full()); });
    }
    const std::size_t capacity = pkey_capacity(fabric, port);
    if (table.size() <= capacity) return table;
    std::erase_if(table, [](Pkey key) { return !key.is_valid(); });
    PkeyLayout layout = lay_out_pkeys({}, {table}, capacity, false);
    if (!layout.left_out.empty())
        report_overflow(context, port, "The switch port of " + fabric.topology.name(fabric.topology[host].end_port),
                        layout.left_out);
    return std::move(layout.table);
}

Task<> program_switch_port(Context& context, PortRef port) {
    FabricState& fabric = context.fabric;
    if (!context.is_usable(port) || !fabric.topology[port.node].is_switch() || port.port == management_port) co_return;
    if (!checks_partitions(context, port)) {
        if (!fabric[port].pkeys.empty()) fabric.edit(port).pkeys.clear();
        co_return;
    }
    const Table wanted = table_in_front_of(context, port);
    Table held = fabric[port].pkeys;
    if (wanted == held) co_return;

    // No queue pair holds an index into this table, so it is read only where it is likely to be right already.
    Failure failure;
    if (held.empty() && fabric[port].info.state == wire::PortState::active)
        failure = co_await read_pkeys(context, port, held);
    const Table* known = held.empty() ? nullptr : &held;
    if (failure.kind == Failure::Kind::none) failure = co_await write_pkeys(context, port, known, wanted);
    fabric.edit(port).pkeys = failure.kind == Failure::Kind::none ? wanted : Table{};
    // A refusal keeps this one port from coming up, and not its whole switch.
    if (failure.kind == Failure::Kind::refusal)
        context.failed(beyond(port), failure, "take its P_Keys", fabric.topology.name(port));
    else if (failure.kind != Failure::Kind::none)
        context.failed(fabric.target_of(port), failure, "take P_Keys");
}

}  // namespace

bool has_acknowledged_pkeys(const Context& context, PortRef port) {
    const FabricState& fabric = context.fabric;
    const bool has_table = fabric.topology[port].end_port || checks_partitions(context, port);
    return !has_table || !fabric[port].pkeys.empty();
}

Task<> program_pkeys(Context& context, const std::vector<PortRef>& ports) {
    return for_each_concurrently(ports, steps_at_once,
                                 [&context](PortRef port) { return program_end_port(context, port); });
}

Task<> program_enforcement(Context& context, const std::vector<PortRef>& ports) {
    return for_each_concurrently(ports, steps_at_once,
                                 [&context](PortRef port) { return program_switch_port(context, port); });
}

}  // namespace weft
