#include "sm/pkey_programmer.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.hpp"
#include "sm/found_keys.hpp"
#include "sm/kept_partitions.hpp"
#include "sm/pkey_blocks.hpp"
#include "sm/pkey_survey.hpp"
#include "sm/pkey_table.hpp"
#include "sm/port_settings.hpp"

namespace weft {
namespace {

using Table = std::vector<Pkey>;

constexpr std::size_t keys_named = 8;

// Null while there is a partitions file.
KeptPartitions* kept_partitions(const Context& context) {
    return context.config->partitions ? nullptr : context.fabric.kept_partitions.get();
}

bool is_partitioned(const Context& context) {
    const KeptPartitions* kept = kept_partitions(context);
    return kept != nullptr ? !kept->is_open() : context.config->partitions != nullptr;
}

// Without a partitions file, that takes a look at what the port holds.
bool has_entitlement(const Context& context, PortRef end_port) {
    const Topology& topology = context.fabric.topology;
    const KeptPartitions* kept = kept_partitions(context);
    return kept != nullptr ? kept->knows(topology[topology[end_port].end_port].guid)
                           : context.config->partitions != nullptr;
}

Entitlement entitlement_of(const Context& context, PortRef end_port) {
    const FabricState& fabric = context.fabric;
    const auto identity = PortIdentity::of(fabric.topology, fabric.topology[end_port].end_port, fabric.own_end_port());
    const KeptPartitions* kept = kept_partitions(context);
    return kept != nullptr
               ? kept->entitlement(identity)
               : with_found_keys(context)->partitions->entitlement(identity, context.config->allow_both_pkeys);
}

PkeyBlocks blocks_to_check(const Context& context, PortRef port) {
    const PortRecord& record = context.fabric[port];
    const bool was_disturbed = record.pkey_state == PkeyState::in_doubt && !record.pkeys.empty();
    return was_disturbed || is_partitioned(context) ? PkeyBlocks::all : PkeyBlocks::first;
}

PkeyLayout layout_for(const Context& context, PortRef end_port) {
    const PortRecord& record = context.fabric[end_port];
    return lay_out_pkeys(record.pkeys, entitlement_of(context, end_port), pkey_capacity(context.fabric, end_port),
                         record.info.state == wire::PortState::active);
}

// The host's own table, so that a change touches the same block of both. A full key lets limited packets pass too.
PkeyLayout layout_in_front_of_host(const Context& context, PortRef port) {
    const FabricState& fabric = context.fabric;
    Table table = layout_for(context, fabric.topology[port].peer).table;
    const absl::flat_hash_set<Pkey> all(table.begin(), table.end());
    std::erase_if(table, [&](Pkey key) { return key.is_valid() && !key.is_full() && all.contains(key.full()); });
    while (!table.empty() && !table.back().is_valid()) table.pop_back();
    const std::size_t capacity = pkey_capacity(fabric, port);
    if (table.size() <= capacity) return {std::move(table)};

    // Where not all fit, those that pass now go on passing.
    absl::flat_hash_set<Pkey> seen;
    Entitlement wanted{.first = table.front()};
    for (const Pkey key : table)
        if (key.is_valid() && seen.insert(key).second) wanted.keys.push_back(key);
    return lay_out_pkeys(fabric[port].pkeys, wanted, capacity, false);
}

void report_overflow(Context& context, PortRef port, std::string_view name, std::span<const Pkey> left_out) {
    std::vector<std::string> titles;
    for (const Pkey key : left_out.first(std::min(left_out.size(), keys_named))) {
        const Partition* partition = partitions_of(*with_found_keys(context)).find(key);
        titles.push_back(partition != nullptr ? abridged(partition->title()) : to_string(key.limited()));
    }
    context.warn(beyond(port),
                 {"W5130",
                  fmt::format("{} has room for {} and needs {} more. Left out: {}{}.", name,
                              counted(pkey_capacity(context.fabric, port), "P_Key"), left_out.size(),
                              fmt::join(titles, ", "), left_out.size() > keys_named ? " and others" : ""),
                  "It cannot carry those partitions. Put the port in fewer; ALL_CAS leaves switches out of one."});
}

void report_shortcomings(Context& context, PortRef end_port, const PkeyLayout& layout) {
    const Topology& topology = context.fabric.topology;
    const EndPortId id = topology[end_port].end_port;
    if (!layout.left_out.empty()) report_overflow(context, end_port, topology.name(id), layout.left_out);
    if (layout.first_is_misplaced)
        context.warn(
            beyond(end_port),
            {"W5131", fmt::format("indx0 would move a P_Key that {} may be using, so it waits.", topology.name(id)),
             "Nothing need be done. The keys take their places when its link next comes up."});
}

// Until the port has taken a new table, the SA grants it nothing new, and takes away only what the policy does.
void limit_grants(Context& context, PortRef end_port) {
    const PortRecord& record = context.fabric[end_port];
    if (record.pkeys.empty()) return;
    Table granted = cut_down(record.pkeys, entitlement_of(context, end_port).keys);
    if (!record.granted_pkeys || *record.granted_pkeys != granted)
        context.fabric.edit(end_port).granted_pkeys = std::make_shared<const Table>(std::move(granted));
}

Task<Failure> refresh_pkeys(Context& context, PortRef port) {
    Table held;
    const Failure failure = co_await read_pkeys(context, port, blocks_to_check(context, port), held);
    if (failure.kind == Failure::Kind::none) acknowledge_pkeys(context.fabric, port, std::move(held));
    co_return failure;
}

Task<Failure> replace_pkeys(Context& context, PortRef port, const Table& wanted) {
    FabricState& fabric = context.fabric;
    const Table held = fabric[port].pkeys;
    const Table* known = fabric[port].pkey_state == PkeyState::acknowledged ? &held : nullptr;
    const PkeyBlocks blocks = blocks_to_check(context, port);
    fabric.edit(port).pkey_state = PkeyState::in_doubt;
    const Failure failure = co_await write_pkeys(context, port, blocks, known, wanted);
    if (failure.kind == Failure::Kind::none) acknowledge_pkeys(fabric, port, wanted);
    co_return failure;
}

Task<> program_end_port(Context& context, PortRef port) {
    FabricState& fabric = context.fabric;
    if (!has_entitlement(context, port)) co_return;
    Failure failure;
    if (fabric[port].pkey_state != PkeyState::acknowledged && context.is_usable(port))
        failure = co_await refresh_pkeys(context, port);

    if (fabric[port].pkey_state == PkeyState::acknowledged) {
        const PkeyLayout layout = layout_for(context, port);
        report_shortcomings(context, port, layout);
        if (layout.table != fabric[port].pkeys && context.is_usable(port))
            failure = co_await replace_pkeys(context, port, layout.table);
        if (layout.table == fabric[port].pkeys) {
            if (fabric[port].granted_pkeys) fabric.edit(port).granted_pkeys = nullptr;
            co_return;
        }
    }
    limit_grants(context, port);
    if (failure.kind != Failure::Kind::none) context.failed(fabric.target_of(port), failure, "take its P_Keys");
}

// The table stays in the port, where it has no effect.
void stop_enforcing(FabricState& fabric, PortRef port) {
    if (fabric[port].pkeys.empty()) return;
    PortRecord& record = fabric.edit(port);
    if (record.tables) {
        PortTables tables = *record.tables;
        tables.idle_pkeys = record.pkeys;
        record.tables = std::make_shared<const PortTables>(std::move(tables));
    }
    record.pkeys.clear();
    record.pkey_state = PkeyState::unread;
}

Task<> program_switch_port(Context& context, PortRef port) {
    FabricState& fabric = context.fabric;
    if (!context.is_usable(port) || !fabric.topology[port.node].is_switch() || port.port == management_port) co_return;
    if (!checks_partitions(context, port)) co_return stop_enforcing(fabric, port);
    const PortRef host = fabric.topology[port].peer;
    if (!has_entitlement(context, host)) co_return;

    // No queue pair holds an index into this table, so it is read only where it is likely to be right already.
    Failure failure;
    if (fabric[port].pkey_state != PkeyState::acknowledged && fabric[port].info.state == wire::PortState::active)
        failure = co_await refresh_pkeys(context, port);
    const PkeyLayout layout = layout_in_front_of_host(context, port);
    if (!layout.left_out.empty())
        report_overflow(context, port, "The switch port of " + fabric.topology.name(fabric.topology[host].end_port),
                        layout.left_out);
    const bool is_right = fabric[port].pkey_state == PkeyState::acknowledged && fabric[port].pkeys == layout.table;
    if (failure.kind == Failure::Kind::none && !is_right) failure = co_await replace_pkeys(context, port, layout.table);

    // A refusal keeps this one port from coming up, and not its whole switch.
    if (failure.kind == Failure::Kind::refusal)
        context.failed(beyond(port), failure, "take its P_Keys", fabric.topology.name(port));
    else if (failure.kind != Failure::Kind::none)
        context.failed(fabric.target_of(port), failure, "take P_Keys");
}

// Their keys wait for a look at their switch, which did not answer before.
void add_hosts_left_behind(const Context& context, std::vector<PortRef>& ports) {
    const FabricState& fabric = context.fabric;
    for (const NodeId node : fabric.dirty.ids())
        for (const Port& port : fabric.topology[node].ports)
            if (port.delivers_to && port.peer && !fabric.dirty.contains(port.peer.node) &&
                fabric.topology[port.delivers_to].lid != Lid{} && !is_sure_of_pkeys(context, port.peer))
                ports.push_back(port.peer);
}

bool has_pkey_table(const Context& context, PortRef port) {
    const Port& known = context.fabric.topology[port];
    return known.end_port || (!known.held_out && checks_partitions(context, port));
}

}  // namespace

std::shared_ptr<const Config> config_in_force(const Context& context) {
    KeptPartitions* kept = kept_partitions(context);
    return kept != nullptr ? kept->laid_over(context.config) : with_found_keys(context);
}

bool is_sure_of_pkeys(const Context& context, PortRef port) {
    return context.fabric[port].pkey_state == PkeyState::acknowledged || !has_pkey_table(context, port);
}

bool has_acknowledged_pkeys(const Context& context, PortRef port) {
    const FabricState& fabric = context.fabric;
    if (!has_pkey_table(context, port)) return true;
    const bool is_end_port = static_cast<bool>(fabric.topology[port].end_port);
    if (!is_sure_of_pkeys(context, port) || !has_entitlement(context, is_end_port ? port : fabric.topology[port].peer))
        return false;
    return fabric[port].pkeys ==
           (is_end_port ? layout_for(context, port) : layout_in_front_of_host(context, port)).table;
}

Task<> program_pkeys(Context& context, std::vector<PortRef> ports) {
    add_hosts_left_behind(context, ports);
    co_await survey_pkeys(context, ports);
    co_await find_chosen_keys(context, ports);
    co_await for_each_concurrently(ports, steps_at_once,
                                   [&context](PortRef port) { return program_end_port(context, port); });
}

Task<> program_enforcement(Context& context, const std::vector<PortRef>& ports) {
    return for_each_concurrently(ports, steps_at_once,
                                 [&context](PortRef port) { return program_switch_port(context, port); });
}

}  // namespace weft
