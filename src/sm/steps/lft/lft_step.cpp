#include "sm/steps/lft/lft_step.hpp"

#include <map>

#include "sm/planning/unseen_routes.hpp"
#include "sm/state/loose_ends.hpp"
#include "sm/steps/lft/virtual_waves.hpp"
#include "sm/steps/port_info/port_settings.hpp"

namespace weft::sm {
namespace {

using wire::LftBlock;
using wire::SwitchInfo;

// How long a repair may be kept waiting by a transition.
constexpr Duration agenda_check_interval = 2ms;
// A transition that is interrupted and planned again may start its wait anew. So that it ends at all, it is no longer
// interrupted after this many times.
constexpr unsigned most_interruptions = 6;

using BlockView = std::span<const PortNum, Lft::block_size>;

std::size_t differing_entries(BlockView one, BlockView other) {
    std::size_t count = 0;
    for (std::size_t offset = 0; offset < one.size(); ++offset) count += one[offset] != other[offset] ? 1 : 0;
    return count;
}

std::size_t blocks_up_to(Lid top) { return Lft::block_of(top) + 1; }

SwitchInfo wanted_info(const Subnet& subnet, SwitchId id, Lid top) {
    SwitchInfo info = subnet.fabric.switch_info(id);
    apply_settings(*subnet.wanted.config, info);
    info.lft_top = top;
    return info;
}

}  // namespace

bool is_the_same_up_to(Lid top, std::size_t index, const Lft::Block& read, const Lft::Block& known) {
    const std::size_t first = index * Lft::block_size;
    const std::size_t count =
        std::min(Lft::block_size, top.value() + 1 - std::min<std::size_t>(first, top.value() + 1));
    return std::ranges::equal(std::span(read).first(count), std::span(known).first(count));
}

Lid LftStep::wanted_top(SwitchId id) const {
    const Lid highest = std::max({fabric_.topology.highest_lid(), highest_unseen_, fabric_.virtual_routes.top()});
    return std::min(highest, Lid{fabric_.topology[id].lft_capacity - 1});
}

// Hosts that are away may have the highest LIDs, so a LinearFDBTop above all known LIDs is believed. But one far above
// them is a leftover: lowering it costs one SMP, while reading the blocks below it may cost hundreds.
Lid LftStep::top_to_read(SwitchId id) const {
    const Lid found = std::min(fabric_.switch_info(id).lft_top, Lid{fabric_.topology[id].lft_capacity - 1});
    if (found <= wanted_top(id) || wanted_.routes) return std::min(found, wanted_top(id));
    const bool is_plausible =
        blocks_up_to(found) <= 2 * blocks_up_to(wanted_top(id)) ||
        std::ranges::any_of(subnet_.storage.lids(), [&](const LidEntry& entry) { return entry.last >= found; });
    return is_plausible ? found : wanted_top(id);
}

// How long a wait between waves lasts. A switch drops a packet that it has held for SwitchInfo.LifeTimeValue.
Duration LftStep::packet_lifetime() const {
    constexpr unsigned longest_finite = 19;
    return 4096ns * (1U << std::min<unsigned>(wanted_.config->switch_lifetime, longest_finite));
}

void LftStep::lose_track(SwitchId id, Failure failure, std::string_view task) {
    fabric_.doubt_lft(id);
    devices_.failed(fabric_.target_of(id), failure, task);
}

Task<bool> LftStep::read_unknown_tables() {
    std::vector<SwitchId> unknown;
    for (const SwitchId id : fabric_.topology.switches())
        if (!fabric_.lft_knowledge[id].current && devices_.is_usable(id)) unknown.push_back(id);
    if (fabric_.needs_plan || !unknown.empty()) highest_unseen_ = UnseenRoutes(fabric_).highest_lid();
    co_await for_each_concurrently(unknown, switches_at_once, [this](SwitchId id) { return read_table(id); });
    co_return !unknown.empty();
}

Task<> LftStep::read_table(SwitchId id) {
    fabric_.needs_plan = true;
    const Lid top = top_to_read(id);
    // Nothing above LinearFDBTop is forwarded, so at 0 there is nothing to read.
    Lft table = top == Lid{} ? Lft() : Lft(top);
    Transfer transfer;
    std::array<Task<>, requests_per_device> workers;
    for (Task<>& worker : workers) worker = read_blocks(id, table, transfer);
    for (const Task<>& worker : workers) co_await worker;
    if (transfer.failure.kind != Failure::Kind::none) {
        lose_track(id, transfer.failure, "show its forwarding table");
        co_return;
    }
    // With adaptive routing on, a switch forwards by other tables, and this one reads as invalid until it is written.
    const Lid own = fabric_[{fabric_.topology[id].node, management_port}].info.lid;
    transfer.is_doubtful |= own != Lid{} && own <= top && table[own] != management_port;
    fabric_.lft_knowledge[id] = {.current = true, .known_blocks = transfer.is_doubtful ? 0 : table.block_count()};
    fabric_.virtual_routes.remove_from(id, table);
    // The SA may still hold the same table, and a second copy of each would take tens of megabytes.
    if (const auto& recalled = wanted_.recalled_routes; recalled && recalled->tables.has(id))
        if (const Lft& same = recalled->tables[id]; same.block_count() == table.block_count() && same == table)
            table = same;
    fabric_.lfts[id] = table;
    // Blocks that were not read must not stay in use, so LinearFDBTop is lowered.
    if (blocks_up_to(top) < blocks_up_to(fabric_.switch_info(id).lft_top)) co_await write_switch_info(id, top);
}

Task<> LftStep::read_blocks(SwitchId id, Lft& table, Transfer& transfer) {
    while (transfer.next < table.block_count() && transfer.failure.kind == Failure::Kind::none) {
        const std::size_t index = transfer.next++;
        const auto block = co_await devices_.get<LftBlock>(fabric_.target_of(id), index);
        const auto& ports = fabric_.topology.node_of(id).ports;
        if (block &&
            std::ranges::all_of(block->ports, [&](PortNum port) { return port == no_port || ports.has(port); }))
            table.set_block(index, block->ports);
        else if (block || block.failure.kind == Failure::Kind::refusal)
            transfer.is_doubtful = true;
        else
            transfer.failure = block.failure;
    }
}

Task<bool> LftStep::block_routes_through_silent_switches() {
    const std::vector<LooseEnd> ends = silent_ends(fabric_);
    const std::set<Lid> passing = lids_that_may_pass_through(fabric_, ends);
    std::map<SwitchId, Lft> tables;
    for (const LooseEnd& end : ends) {
        const SwitchId id = end.at.id;
        if (!fabric_.lft_knowledge[id].current || !devices_.is_usable(id)) continue;
        Lft& table = tables.try_emplace(id, fabric_.lfts[id]).first->second;
        for (const Lid lid : end.foreign) table.set(lid, no_port);
        for (const Lid lid : end.unowned)
            if (passing.contains(lid)) table.set(lid, no_port);
    }
    Transition transition(1);
    for (const auto& [id, table] : tables)
        for (const std::size_t index : table.differing_blocks(fabric_.lfts[id]))
            transition[0].writes.push_back({id, static_cast<decltype(BlockWrite::index)>(index), table.block(index)});
    // To blank an entry is safe whatever is in flight.
    const bool blocked = co_await write_waves(transition);
    record_acknowledged_blocks();
    co_return blocked;
}

// The usable switches whose LFT or SwitchInfo is not yet the wanted one.
std::vector<SwitchId> LftStep::unfinished() const {
    std::vector<SwitchId> switches;
    for (const SwitchId id : fabric_.topology.switches()) {
        if (!fabric_.topology[id].present) continue;
        const SwitchInfo info = wanted_info(subnet_, id, wanted_top(id));
        const bool finished = fabric_.lfts[id].shares_with(wanted_.routes->tables[id]) &&
                              info == fabric_.switch_info(id) &&
                              fabric_.lft_knowledge[id].known_blocks >= blocks_up_to(info.lft_top);
        if (!finished && devices_.is_usable(id)) switches.push_back(id);
    }
    return switches;
}

Task<bool> LftStep::follow(const Transition& transition) {
    // A repair does not wait for packets on old routes. The LFTs are free of loops at every moment, and a credit loop
    // that only such packets close ends when the switches drop them.
    if (loop_.now() < old_packets_gone_ && !has_broken_entries()) {
        const bool gone = co_await await_old_packets();
        if (!gone) co_return false;
    }
    const bool followed = co_await write_waves(transition);
    interruptions_ = followed ? 0 : interruptions_ + 1;
    record_acknowledged_blocks();
    co_return followed;
}

Task<bool> LftStep::write_virtual_routes() {
    const Transition none;
    const bool is_whole = co_await write_waves(none);
    record_acknowledged_blocks();
    co_await finish();
    co_return is_whole && !fabric_.needs_plan;
}

Task<bool> LftStep::write_waves(const Transition& transition) {
    const bool has_virtual_routes = fabric_.virtual_routes.was_ever_used();
    if (has_virtual_routes) with_virtual_routes_ = add_virtual_routes(subnet_, transition);
    const Transition& waves = has_virtual_routes ? with_virtual_routes_ : transition;
    for (const Wave& wave : waves) {
        bool whole = true;
        co_await for_each_concurrently(wave.writes, ports_at_once,
                                       [&](const BlockWrite& write) { return write_wave_block(write, whole); });
        if (!whole) co_return false;
        if (!wave.then_wait) continue;
        old_packets_gone_ = loop_.now() + packet_lifetime();
        const bool gone = co_await await_old_packets();
        if (!gone) co_return false;
    }
    co_return true;
}

// False if the agenda has work. The end of the wait stays where it is, so a stream of traps cannot put it off.
Task<bool> LftStep::await_old_packets() {
    while (loop_.now() < old_packets_gone_) {
        if (!agenda_.empty() && interruptions_ < most_interruptions) co_return false;
        co_await sleep_for(loop_, std::min(agenda_check_interval, old_packets_gone_ - loop_.now()));
    }
    co_return co_await own_cable_is_in_place();
}

// Whether some entry leads into a port without a cable, and the wanted routes have another way.
bool LftStep::has_broken_entries() const {
    const Topology& topology = fabric_.topology;
    for (const SwitchId id : topology.switches()) {
        if (!devices_.is_usable(id)) continue;
        const auto& ports = topology.node_of(id).ports;
        const Lft &installed = fabric_.lfts[id], &wanted = wanted_.routes->tables[id];
        for (const std::size_t index : installed.differing_blocks(wanted)) {
            const BlockView before = installed.view(index), after = wanted.view(index);
            for (std::size_t offset = 0; offset < before.size(); ++offset) {
                const PortNum port = before[offset];
                const bool is_dead_end = port != management_port && ports.has(port) && !ports[port].peer;
                if (is_dead_end && after[offset] != port && after[offset] != no_port) return true;
            }
        }
    }
    return false;
}

// Editing an LFT copies it. So this is done after the last SMP and one switch at a time, and each LFT that is complete
// goes back to sharing its memory with the wanted one.
void LftStep::record_acknowledged_blocks() {
    std::vector<const BlockWrite*> writes = std::exchange(acknowledged_, {});
    std::ranges::stable_sort(writes, {}, &BlockWrite::at);
    for (std::size_t next = 0; next < writes.size();) {
        const SwitchId id = writes[next]->at;
        Lft& table = fabric_.lfts[id];
        for (; next < writes.size() && writes[next]->at == id; ++next) {
            const std::size_t index = writes[next]->index;
            const Lft::Block block = fabric_.virtual_routes.removed_from(writes[next]->ports, index);
            const std::size_t moved = differing_entries(table.view(index), block);
            moved_entries_ += moved;
            if (moved > 0) table.amend_block(index, block);
        }
        if (!wanted_.routes || !wanted_.routes->tables.has(id)) continue;
        const Lft& wanted = wanted_.routes->tables[id];
        const LftKnowledge& known = fabric_.lft_knowledge[id];
        if (known.current && known.known_blocks >= blocks_up_to(wanted_top(id)) && table == wanted) table = wanted;
    }
    with_virtual_routes_ = {};
}

// Had the manager's own cable been moved during a long wait, every directed route would end at another switch.
Task<bool> LftStep::own_cable_is_in_place() {
    const PortRef peer = fabric_.topology[fabric_.own].peer;
    if (!peer) co_return true;
    const auto info = co_await devices_.get<wire::NodeInfo>(beyond(fabric_.own));
    if (info && info->node_guid == fabric_.topology[peer.node].guid) co_return true;
    agenda_.look_at({fabric_.own.node});
    agenda_.look_at(beyond(fabric_.own));
    co_return false;
}

Task<> LftStep::write_wave_block(const BlockWrite& write, bool& whole) {
    const Target target = fabric_.target_of(write.at);
    if (devices_.quarantine.holds(target)) {
        // A switch that is known to be faulty was allowed for when the routing was accepted.
        whole &= devices_.quarantine.is_faulty(target);
        fabric_.virtual_routes.mark_stale(write.at, write.index);
        co_return;
    }
    const LftBlock block{write.ports};
    const auto reply = co_await devices_.set(target, block, write.index, Effort::eager);
    if (reply) {
        acknowledged_.push_back(&write);
    } else {
        whole = false;
        lose_track(write.at, reply.failure, "take its forwarding table");
    }
}

Task<bool> LftStep::load_new_switches() {
    std::vector<SwitchId> idle = unfinished();
    if (std::erase_if(idle, [this](SwitchId id) { return fabric_.is_live(id); }) == 0 || idle.empty()) co_return false;
    co_await for_each_concurrently(idle, switches_at_once, [this](SwitchId id) { return finish_switch(id); });
    co_return true;
}

Task<> LftStep::finish() {
    const std::vector<SwitchId> switches = unfinished();
    co_await for_each_concurrently(switches, switches_at_once, [this](SwitchId id) { return finish_switch(id); });
}

Task<> LftStep::finish_switch(SwitchId id) {
    if (!devices_.is_usable(id)) co_return;
    const Lid top = wanted_top(id);
    const std::size_t known = fabric_.lft_knowledge[id].known_blocks;
    std::vector<std::size_t> blocks =
        blocks_to_write(fabric_.virtual_routes, fabric_.lfts[id], wanted_.routes->tables[id]);
    std::erase_if(blocks, [&](std::size_t index) { return index >= std::min(known, blocks_up_to(top)); });
    for (std::size_t index = known; index < blocks_up_to(top); ++index) blocks.push_back(index);

    Transfer transfer;
    std::array<Task<>, requests_per_device> workers;
    for (Task<>& worker : workers) worker = write_blocks(id, blocks, transfer);
    for (const Task<>& worker : workers) co_await worker;
    if (transfer.failure.kind != Failure::Kind::none) {
        lose_track(id, transfer.failure, "take its forwarding table");
        co_return;
    }
    const bool has_top = co_await write_switch_info(id, top);
    if (!has_top) co_return;
    fabric_.lfts[id] = wanted_.routes->tables[id];
    fabric_.lft_knowledge[id].known_blocks = blocks_up_to(top);
}

Task<> LftStep::write_blocks(SwitchId id, const std::vector<std::size_t>& blocks, Transfer& transfer) {
    while (transfer.next < blocks.size() && transfer.failure.kind == Failure::Kind::none) {
        const std::size_t index = blocks[transfer.next++];
        const LftBlock block{fabric_.virtual_routes.added_to(wanted_.routes->tables[id], index)};
        const auto reply = co_await devices_.set(fabric_.target_of(id), block, index, Effort::eager);
        if (reply)
            moved_entries_ += differing_entries(fabric_.lfts[id].view(index), wanted_.routes->tables[id].view(index));
        else
            transfer.failure = reply.failure;
    }
}

Task<bool> LftStep::write_switch_info(SwitchId id, Lid top) {
    const NodeId node = fabric_.topology[id].node;
    const SwitchInfo info = wanted_info(subnet_, id, top);
    if (info == fabric_.switch_info(id)) co_return true;

    auto reply = co_await devices_.set(Target{node}, info);
    if (reply && reply->lft_top != top) reply.failure = {Failure::Kind::nonsense};
    if (!reply) {
        lose_track(id, reply.failure, "take its switch settings");
        co_return false;
    }
    // Recorded in any case, or the next look at the switch would take the new top for someone else's.
    fabric_.records[node].edit().switch_info = info;
    co_return !devices_.may_have_restarted(id, *reply);
}

// Only for SwitchInfo. An LFT that is behind is a matter of the routing, not of the settings.
std::string_view LftStep::lacked_by(PortRef port) {
    const SwitchId id = port.port == management_port ? fabric_.topology[port.node].switch_id : SwitchId{};
    if (!id) return {};
    const SwitchInfo& held = fabric_.switch_info(id);
    return wanted_info(subnet_, id, held.lft_top) == held ? "" : "switch settings";
}

Task<> LftStep::audit_switch_info(NodeAudit& audit, SwitchId id) {
    const PortRef self{audit.node, management_port};
    const auto is_right = [this, id](const wire::SwitchInfo& read) {
        const wire::SwitchInfo& known = fabric_.switch_info(id);
        return read.lft_top == known.lft_top && read.lifetime == known.lifetime && read.mft_top == known.mft_top;
    };
    const auto wrong = co_await audit.read_if_wrong<wire::SwitchInfo>(self, 0, is_right);
    if (!wrong) co_return;
    // It may have restarted, which discovery knows how to tell.
    agenda_.look_at({audit.node});
    audit.switch_info_differs = true;
    if (!wrong->port_state_changed) audit.note("SwitchInfo", self);
}

Task<> LftStep::audit_switch(NodeAudit& audit, SwitchId id) {
    const PortRef self{audit.node, management_port};
    co_await audit_switch_info(audit, id);
    for (std::size_t index = 0; index < fabric_.lft_knowledge[id].known_blocks; ++index) {
        const auto is_right = [this, id, index](const wire::LftBlock& read) {
            const VirtualRoutes& virtual_routes = fabric_.virtual_routes;
            return !fabric_.lft_knowledge[id].current || virtual_routes.is_stale(id, index) ||
                   is_the_same_up_to(fabric_.switch_info(id).lft_top, index, read.ports,
                                     virtual_routes.added_to(fabric_.lfts[id], index));
        };
        const auto wrong = co_await audit.read_if_wrong<wire::LftBlock>(self, index, is_right);
        if (!wrong) continue;
        fabric_.lft_knowledge[id].current = false;
        co_return audit.note("LFT", self);
    }
}

}  // namespace weft::sm
