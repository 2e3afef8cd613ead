#include "sm/steps/pkeys/pkey_step.hpp"

#include <absl/container/flat_hash_set.h>
#include <algorithm>

#include "base/text.hpp"
#include "sm/steps/port_info/port_settings.hpp"

namespace weft::sm {
namespace {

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

}  // namespace

void PkeyStep::take_change(const IntentChange& change) {
    // A host reads a group's parameters when it joins, so the members must join again.
    const auto is_regrouped = [&](Pkey key) { return std::ranges::count(change.regrouped, key.limited()) > 0; };
    if (!change.regrouped.empty())
        for (const EndPortId id : fabric_.topology.end_ports())
            if (std::ranges::any_of(fabric_[fabric_.topology[id].at].pkeys, is_regrouped))
                fabric_.reregister.insert(id);
    take_tenants(change.tenants);
    if (!change.partitions) return;
    for (const auto& [port, keys] : left_out_) fabric_.dirty.insert(port.node);
    policy_.log_changes(change.before);
    for (const NodeId node : fabric_.topology.nodes())
        for (const PortNum number : fabric_.topology[node].ports.ids()) {
            const PortRef port{node, number};
            // An open fabric's tables were read only in part.
            if (change.first_partitions) fabric_.doubt_pkeys(port);
            // Its table may stay the same, while what the SA may grant or the operator must be told does not.
            const auto layout = fabric_.is_present(port) ? wanted_layout(port) : std::nullopt;
            if (fabric_[port].granted_pkeys || (layout && (!layout->left_out.empty() || layout->first_is_misplaced)))
                fabric_.dirty.insert(node);
        }
}

// A dirty host brings the switch port in front of it into the pass.
void PkeyStep::take_tenants(const std::vector<TenantChange>& tenants) {
    const Topology& topology = fabric_.topology;
    if (policy_.yield_to(tenants)) return dirty_all_nodes();
    for (const TenantChange change : tenants)
        for (const MemberChange& member : member_changes(change))
            if (const EndPortId id = topology.find_end_port(member.port); id && topology[id].present)
                fabric_.dirty.insert(topology[id].at.node);
}

void PkeyStep::after_next_pass(std::function<void()> review) {
    reviews_.emplace_back(subnet_.progress.passes_begun + 1, std::move(review));
}

void PkeyStep::end_pass() {
    has_ended_a_pass_ = true;
    std::erase_if(reviews_, [this](const auto& review) {
        const bool is_due = review.first <= subnet_.progress.passes_begun;
        if (is_due) review.second();
        return is_due;
    });
}

PortRef PkeyStep::lacks_room_under(const Tenants& tenants, PortRef end_port) {
    const Entitlement wanted = policy_.entitlement_of(end_port, tenants);
    if (!layout_for(end_port, wanted).left_out.empty()) return end_port;
    const PortRef peer = fabric_.topology[end_port].peer;
    if (!peer || !checks_partitions(subnet_, peer)) return {};
    return layout_in_front_of_host(peer, wanted).left_out.empty() ? PortRef{} : peer;
}

std::vector<PortRef> PkeyStep::revoked_holders_of(Pkey partition) const {
    const auto has_it = [&](const Table& table) { return std::ranges::count(table, partition, &Pkey::limited) > 0; };
    std::vector<PortRef> holders;
    for (const PortRef port : behind_) {
        const PortRecord& record = fabric_[port];
        if (fabric_.is_present(port) && has_it(record.pkeys) && record.granted_pkeys && !has_it(*record.granted_pkeys))
            holders.push_back(port);
    }
    return holders;
}

void PkeyStep::note_left_out(PortRef port, PortRef end_port, const Table& keys) {
    const Guid guid = fabric_.topology[fabric_.topology[end_port].end_port].guid;
    if (keys.empty() || tenants_of(*wanted_.config).grants_of(guid).empty())
        left_out_.erase(port);
    else
        left_out_[port] = keys;
}

Task<> PkeyStep::prepare_ports(const DirtyPorts& ports) {
    std::vector<PortRef> end_ports = ports.end_ports;
    add_hosts_left_behind(end_ports);
    co_await policy_.learn(end_ports);
    co_await for_each_concurrently(end_ports, ports_at_once, [this](PortRef port) { return program_end_port(port); });
    co_await for_each_concurrently(ports.linked_ports, ports_at_once,
                                   [this](PortRef port) { return program_switch_port(port); });
}

bool PkeyStep::is_sure_of(PortRef port) const {
    return fabric_[port].pkey_state == PkeyState::acknowledged || !has_pkey_table(port);
}

std::string_view PkeyStep::lacked_by(PortRef port) {
    if (!has_pkey_table(port)) return {};
    const auto layout = wanted_layout(port);
    return layout && layout->table == fabric_[port].pkeys ? "" : "P_Keys";
}

// None if the port has no table, or if what it holds or is entitled to is not known.
std::optional<PkeyLayout> PkeyStep::wanted_layout(PortRef port) {
    const Port& known = fabric_.topology[port];
    if (!has_pkey_table(port) || !is_sure_of(port) || !policy_.knows(known.end_port ? port : known.peer))
        return std::nullopt;
    return known.end_port ? layout_for(port, policy_.entitlement_of(port))
                          : layout_in_front_of_host(port, policy_.entitlement_of(known.peer));
}

PkeyBlocks PkeyStep::blocks_to_check(PortRef port) const {
    const PortRecord& record = fabric_[port];
    const bool was_disturbed = record.pkey_state == PkeyState::in_doubt && !record.pkeys.empty();
    return was_disturbed || policy_.is_partitioned() ? PkeyBlocks::all : PkeyBlocks::first;
}

PkeyLayout PkeyStep::layout_for(PortRef end_port, const Entitlement& wanted) const {
    const PortRecord& record = fabric_[end_port];
    return lay_out_pkeys(record.pkeys, wanted, pkey_capacity(fabric_, end_port),
                         record.info.state == wire::PortState::active);
}

// The same layout as the host's, so that a change touches the same block of both. A limited key is left out where the
// full one is there, since that lets limited packets pass too. The keys of its virtual ports follow.
PkeyLayout PkeyStep::layout_in_front_of_host(PortRef port, const Entitlement& hosts) {
    const PortRef host = fabric_.topology[port].peer;
    Table table = layout_for(host, hosts).table;
    Table others = policy_.keys_of_virtual_ports(host);
    std::erase_if(others, [&](Pkey key) { return std::ranges::count(table, key) > 0; });
    table.insert(table.end(), others.begin(), others.end());
    const absl::flat_hash_set<Pkey> all(table.begin(), table.end());
    std::erase_if(table, [&](Pkey key) { return key.is_valid() && !key.is_full() && all.contains(key.full()); });
    while (!table.empty() && !table.back().is_valid()) table.pop_back();
    const std::size_t capacity = pkey_capacity(fabric_, port);
    if (table.size() <= capacity && others.empty()) return {std::move(table)};

    // Where not all fit, or virtual ports come and go, the keys that the switch port holds now keep their places.
    absl::flat_hash_set<Pkey> seen;
    Entitlement wanted{.first = table.front()};
    for (const Pkey key : table)
        if (key.is_valid() && seen.insert(key).second) wanted.keys.push_back(key);
    return lay_out_pkeys(fabric_[port].pkeys, wanted, capacity, false);
}

void PkeyStep::report_overflow(PortRef port, std::string_view name, std::span<const Pkey> left_out) {
    constexpr std::size_t keys_named = 8;
    std::vector<std::string> titles;
    for (const Pkey key : left_out.first(std::min(left_out.size(), keys_named))) {
        const auto partition = find_partition(*policy_.config_in_force(), key);
        titles.push_back(partition ? abridged(partition->title()) : to_string(key.limited()));
    }
    reporter_.warn(beyond(port),
                   {"W5130",
                    fmt::format("{} has room for {} and needs {} more. Left out: {}{}.", name,
                                counted(pkey_capacity(fabric_, port), "P_Key"), left_out.size(),
                                fmt::join(titles, ", "), left_out.size() > keys_named ? " and others" : ""),
                    "It cannot carry those partitions. Put the port in fewer; ALL_CAS leaves switches out of one."});
}

void PkeyStep::report_shortcomings(PortRef end_port, const PkeyLayout& layout) {
    const Topology& topology = fabric_.topology;
    const EndPortId id = topology[end_port].end_port;
    if (!layout.left_out.empty()) report_overflow(end_port, topology.name(id), layout.left_out);
    if (layout.first_is_misplaced)
        reporter_.warn(
            beyond(end_port),
            {"W5131", fmt::format("indx0 would move a P_Key that {} may be using, so it waits.", topology.name(id)),
             "Nothing need be done. The keys take their places when its link next comes up."});
}

// Until the port has taken a new table, the SA grants it nothing new, and takes away only what the policy does.
void PkeyStep::limit_grants(PortRef end_port) {
    const PortRecord& record = fabric_[end_port];
    if (record.pkeys.empty()) return;
    behind_.insert(end_port);
    Table granted = cut_down(record.pkeys, policy_.entitlement_of(end_port).keys);
    if (!record.granted_pkeys || *record.granted_pkeys != granted)
        fabric_.edit(end_port).granted_pkeys = std::make_shared<const Table>(std::move(granted));
}

Task<Failure> PkeyStep::replace_pkeys(PortRef port, const Table& wanted) {
    const Table held = fabric_[port].pkeys;
    const Table* known = fabric_[port].pkey_state == PkeyState::acknowledged ? &held : nullptr;
    const PkeyBlocks blocks = blocks_to_check(port);
    fabric_.edit(port).pkey_state = PkeyState::in_doubt;
    const Failure failure = co_await write_pkeys(subnet_, port, blocks, known, wanted);
    if (failure.kind == Failure::Kind::none) acknowledge_pkeys(fabric_, port, wanted);
    co_return failure;
}

Task<> PkeyStep::program_end_port(PortRef port) {
    if (!policy_.knows(port)) co_return;
    Failure failure;
    if (fabric_[port].pkey_state != PkeyState::acknowledged && devices_.is_usable(port))
        failure = co_await refresh_pkeys(subnet_, port, blocks_to_check(port));

    if (fabric_[port].pkey_state == PkeyState::acknowledged) {
        const PkeyLayout layout = layout_for(port, policy_.entitlement_of(port));
        note_left_out(port, port, layout.left_out);
        report_shortcomings(port, layout);
        if (layout.table != fabric_[port].pkeys && devices_.is_usable(port))
            failure = co_await replace_pkeys(port, layout.table);
        if (layout.table == fabric_[port].pkeys) {
            if (fabric_[port].granted_pkeys) fabric_.edit(port).granted_pkeys = nullptr;
            behind_.erase(port);
            co_return;
        }
    }
    limit_grants(port);
    if (failure.kind != Failure::Kind::none) devices_.failed(fabric_.target_of(port), failure, "take its P_Keys");
}

Task<> PkeyStep::program_switch_port(PortRef port) {
    if (!devices_.is_usable(port) || !fabric_.topology[port.node].is_switch() || port.port == management_port)
        co_return;
    if (!checks_partitions(subnet_, port)) {
        left_out_.erase(port);
        co_return stop_enforcing(fabric_, port);
    }
    const PortRef host = fabric_.topology[port].peer;
    if (!policy_.knows(host)) co_return;

    // No queue pair holds an index into this table, so it is read only where it is likely to be right already.
    Failure failure;
    if (fabric_[port].pkey_state != PkeyState::acknowledged && fabric_[port].info.state == wire::PortState::active)
        failure = co_await refresh_pkeys(subnet_, port, blocks_to_check(port));
    const PkeyLayout layout = layout_in_front_of_host(port, policy_.entitlement_of(host));
    note_left_out(port, host, layout.left_out);
    if (!layout.left_out.empty())
        report_overflow(port, "The switch port of " + fabric_.topology.name(fabric_.topology[host].end_port),
                        layout.left_out);
    const bool is_right = fabric_[port].pkey_state == PkeyState::acknowledged && fabric_[port].pkeys == layout.table;
    if (failure.kind == Failure::Kind::none && !is_right) failure = co_await replace_pkeys(port, layout.table);

    // A refusal keeps this one port from coming up, and not its whole switch.
    if (failure.kind == Failure::Kind::refusal)
        devices_.failed(beyond(port), failure, "take its P_Keys", fabric_.topology.name(port));
    else if (failure.kind != Failure::Kind::none)
        devices_.failed(fabric_.target_of(port), failure, "take P_Keys");
}

// Hosts that are not dirty, but could not be given their P_Keys while their switch was silent.
void PkeyStep::add_hosts_left_behind(std::vector<PortRef>& ports) const {
    for (const NodeId node : fabric_.dirty.ids())
        for (const Port& port : fabric_.topology[node].ports)
            if (port.delivers_to && port.peer && !fabric_.dirty.contains(port.peer.node) &&
                fabric_.topology[port.delivers_to].lid != Lid{} && !is_sure_of(port.peer))
                ports.push_back(port.peer);
}

bool PkeyStep::has_pkey_table(PortRef port) const {
    const Port& known = fabric_.topology[port];
    return known.end_port || (!known.held_out && checks_partitions(subnet_, port));
}

Task<> PkeyStep::audit_port(NodeAudit& audit, PortRef port) {
    constexpr std::size_t per_block = wire::PkeyBlock{}.keys.size();
    const std::size_t capacity = pkey_capacity(fabric_, port);
    const auto is_known = [this, port] {
        return fabric_[port].pkey_state == PkeyState::acknowledged && !fabric_[port].pkeys.empty();
    };
    for (std::size_t first = 0; first < capacity && is_known(); first += per_block) {
        const auto is_right = [&](const wire::PkeyBlock& read) {
            const std::vector<Pkey>& known = fabric_[port].pkeys;
            for (std::size_t index = first; index < std::min(capacity, first + per_block); ++index) {
                const Pkey held = read.keys[index - first], wanted = index < known.size() ? known[index] : Pkey{};
                if (held != wanted && (held.is_valid() || wanted.is_valid())) return !is_known();
            }
            return true;
        };
        const std::uint32_t modifier = pkey_block_modifier(fabric_, port, first / per_block);
        const auto wrong = co_await audit.read_if_wrong<wire::PkeyBlock>(port, modifier, is_right);
        if (!wrong) continue;
        fabric_.doubt_pkeys(port);
        co_return audit.note("P_Key table", port);
    }
}

}  // namespace weft::sm
