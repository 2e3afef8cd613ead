#include "sm/table_programmer.hpp"

#include <map>

#include "sm/loose_ends.hpp"
#include "sm/port_settings.hpp"
#include "sm/unseen_routes.hpp"

namespace weft {
namespace {

using wire::LinearBlock;
using wire::SwitchInfo;

// How long a repair may be kept waiting by a transition.
constexpr Duration agenda_check_interval = 2ms;
// A transition that is planned again may begin with new waves and a new wait. After so many such beginnings it is
// followed to its end.
constexpr unsigned most_new_beginnings = 6;

using BlockView = std::span<const PortNum, ForwardingTable::block_size>;

std::size_t differing_entries(BlockView one, BlockView other) {
    std::size_t count = 0;
    for (std::size_t offset = 0; offset < one.size(); ++offset) count += one[offset] != other[offset] ? 1 : 0;
    return count;
}

std::size_t blocks_up_to(Lid top) { return ForwardingTable::block_of(top) + 1; }

SwitchInfo wanted_info(const Context& context, SwitchId id, Lid top) {
    SwitchInfo info = context.fabric.switch_info(id);
    apply_settings(*context.config, info);
    info.linear_top = top;
    return info;
}

}  // namespace

Lid TableProgrammer::wanted_top(SwitchId id) const {
    const Lid highest = std::max(fabric_.topology.highest_lid(), highest_unseen_);
    return std::min(highest, Lid{fabric_.topology[id].linear_capacity - 1});
}

// Hosts that are away may have the highest LIDs. But a top far above all that are known is a leftover: to hide those
// blocks costs one packet, and to read them may cost hundreds.
Lid TableProgrammer::top_to_read(SwitchId id) const {
    const Lid found = std::min(fabric_.switch_info(id).linear_top, Lid{fabric_.topology[id].linear_capacity - 1});
    if (found <= wanted_top(id) || context_.routes) return std::min(found, wanted_top(id));
    const bool is_plausible =
        blocks_up_to(found) <= 2 * blocks_up_to(wanted_top(id)) ||
        std::ranges::any_of(context_.storage.lids(), [&](const LidEntry& entry) { return entry.last >= found; });
    return is_plausible ? found : wanted_top(id);
}

// A switch drops a packet that it has held for its lifetime, so none survives that at every hop of a long path.
Duration TableProgrammer::packet_lifetime() const {
    constexpr unsigned longest_finite = 19;
    return 4096ns * (1U << std::min<unsigned>(context_.config->switch_lifetime, longest_finite));
}

void TableProgrammer::lose_track(SwitchId id, Failure failure, std::string_view task) {
    fabric_.knowledge[id].current = false;
    fabric_.needs_plan = true;
    context_.failed(fabric_.target_of(id), failure, task);
}

Task<> TableProgrammer::read_unknown_tables() {
    std::vector<SwitchId> unknown;
    for (const SwitchId id : fabric_.topology.switches())
        if (!fabric_.knowledge[id].current && context_.is_usable(id)) unknown.push_back(id);
    if (fabric_.needs_plan || !unknown.empty()) highest_unseen_ = UnseenRoutes(fabric_).highest_lid();
    co_await for_each_concurrently(unknown, switches_at_once, [this](SwitchId id) { return read_table(id); });
    if (!unknown.empty() && !context_.routes)
        add_stand_ins(fabric_, context_.config->lmc, !context_.config->reassign_lids);
}

Task<> TableProgrammer::read_table(SwitchId id) {
    fabric_.needs_plan = true;
    const Lid top = top_to_read(id);
    // Nothing above the top is forwarded, so with none there is nothing to read.
    ForwardingTable table = top == Lid{} ? ForwardingTable() : ForwardingTable(top);
    Progress progress;
    std::array<Task<>, steps_per_device> lanes;
    for (Task<>& lane : lanes) lane = read_blocks(id, table, progress);
    for (const Task<>& lane : lanes) co_await lane;
    if (progress.failure.kind != Failure::Kind::none) {
        lose_track(id, progress.failure, "show its forwarding table");
        co_return;
    }
    // With adaptive routing on, a switch forwards by other tables, and this one reads as invalid until it is written.
    const Lid own = fabric_[{fabric_.topology[id].node, management_port}].info.lid;
    progress.is_doubtful |= own != Lid{} && own <= top && table[own] != management_port;
    fabric_.knowledge[id] = {.current = true, .known_blocks = progress.is_doubtful ? 0 : table.block_count()};
    fabric_.installed[id] = table;
    // Blocks that were not read must not stay in use.
    if (blocks_up_to(top) < blocks_up_to(fabric_.switch_info(id).linear_top)) co_await write_switch_info(id, top);
}

Task<> TableProgrammer::read_blocks(SwitchId id, ForwardingTable& table, Progress& progress) {
    while (progress.next < table.block_count() && progress.failure.kind == Failure::Kind::none) {
        const std::size_t index = progress.next++;
        const auto block = co_await context_.smps.get<LinearBlock>(fabric_.target_of(id), index);
        const auto& ports = fabric_.topology.node_of(id).ports;
        if (block &&
            std::ranges::all_of(block->ports, [&](PortNum port) { return port == no_port || ports.has(port); }))
            table.set_block(index, block->ports);
        else if (block || block.failure.kind == Failure::Kind::refusal)
            progress.is_doubtful = true;
        else
            progress.failure = block.failure;
    }
}

Task<bool> TableProgrammer::block_routes_to_strangers() {
    const std::vector<LooseEnd> ends = silent_ends(fabric_);
    const std::set<Lid> passing = lids_that_may_pass_through(fabric_, ends);
    std::map<SwitchId, ForwardingTable> tables;
    for (const LooseEnd& end : ends) {
        const SwitchId id = end.at.id;
        if (!fabric_.knowledge[id].current || !context_.is_usable(id)) continue;
        ForwardingTable& table = tables.try_emplace(id, fabric_.installed[id]).first->second;
        for (const Lid lid : end.foreign) table.set(lid, no_port);
        for (const Lid lid : end.unowned)
            if (passing.contains(lid)) table.set(lid, no_port);
    }
    Transition transition(1);
    for (const auto& [id, table] : tables)
        for (const std::size_t index : table.differing_blocks(fabric_.installed[id]))
            transition[0].writes.push_back({id, static_cast<decltype(BlockWrite::index)>(index), table.block(index)});
    // To blank an entry is safe whatever is in flight.
    const bool blocked = co_await write_waves(transition);
    record_acknowledged_blocks();
    co_return blocked;
}

std::vector<SwitchId> TableProgrammer::unfinished() const {
    std::vector<SwitchId> switches;
    for (const SwitchId id : fabric_.topology.switches()) {
        if (!fabric_.topology[id].present) continue;
        const SwitchInfo info = wanted_info(context_, id, wanted_top(id));
        const bool finished = fabric_.installed[id].shares_with(context_.routes->tables[id]) &&
                              info == fabric_.switch_info(id) &&
                              fabric_.knowledge[id].known_blocks >= blocks_up_to(info.linear_top);
        if (!finished && context_.is_usable(id)) switches.push_back(id);
    }
    return switches;
}

Task<bool> TableProgrammer::follow(const Transition& transition) {
    // A repair does not wait, as in plan_transition: the tables are safe at every moment, and a cycle that only old
    // packets close ends when the switches drop them.
    if (context_.loop.now() < old_packets_gone_ && !has_broken_entries()) {
        const bool gone = co_await await_old_packets();
        if (!gone) co_return false;
    }
    const bool followed = co_await write_waves(transition);
    new_beginnings_ = followed ? 0 : new_beginnings_ + 1;
    record_acknowledged_blocks();
    co_return followed;
}

Task<bool> TableProgrammer::write_waves(const Transition& transition) {
    for (const Wave& wave : transition) {
        bool whole = true;
        co_await for_each_concurrently(wave.writes, steps_at_once,
                                       [&](const BlockWrite& write) { return write_wave_block(write, whole); });
        if (!whole) co_return false;
        if (!wave.then_drain) continue;
        old_packets_gone_ = context_.loop.now() + packet_lifetime();
        const bool gone = co_await await_old_packets();
        if (!gone) co_return false;
    }
    co_return true;
}

// False if the agenda has work. The end of the wait stays where it is, so a stream of traps cannot put it off.
Task<bool> TableProgrammer::await_old_packets() {
    while (context_.loop.now() < old_packets_gone_) {
        if (!context_.agenda.empty() && new_beginnings_ < most_new_beginnings) co_return false;
        co_await sleep_for(context_.loop, std::min(agenda_check_interval, old_packets_gone_ - context_.loop.now()));
    }
    co_return co_await own_cable_is_in_place();
}

// Whether some entry leads into a port without a cable, and the wanted routes have another way.
bool TableProgrammer::has_broken_entries() const {
    const Topology& topology = fabric_.topology;
    for (const SwitchId id : topology.switches()) {
        if (!context_.is_usable(id)) continue;
        const auto& ports = topology.node_of(id).ports;
        const ForwardingTable &installed = fabric_.installed[id], &wanted = context_.routes->tables[id];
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

// Done after the last packet, and a switch at a time: to edit a table copies it, unless it can share the wanted one.
void TableProgrammer::record_acknowledged_blocks() {
    std::vector<const BlockWrite*> writes = std::exchange(acknowledged_, {});
    std::ranges::stable_sort(writes, {}, &BlockWrite::at);
    for (std::size_t next = 0; next < writes.size();) {
        const SwitchId id = writes[next]->at;
        ForwardingTable& table = fabric_.installed[id];
        for (; next < writes.size() && writes[next]->at == id; ++next) {
            moved_entries_ += differing_entries(table.view(writes[next]->index), writes[next]->ports);
            table.amend_block(writes[next]->index, writes[next]->ports);
        }
        if (!context_.routes || !context_.routes->tables.has(id)) continue;
        const ForwardingTable& wanted = context_.routes->tables[id];
        const TableKnowledge& known = fabric_.knowledge[id];
        if (known.current && known.known_blocks >= blocks_up_to(wanted_top(id)) && table == wanted) table = wanted;
    }
}

// Had it been moved during a long wait, every directed route would end at another switch.
Task<bool> TableProgrammer::own_cable_is_in_place() {
    const PortRef peer = fabric_.topology[fabric_.own].peer;
    if (!peer) co_return true;
    const auto info = co_await context_.smps.get<wire::NodeInfo>(beyond(fabric_.own));
    if (info && info->node_guid == fabric_.topology[peer.node].guid) co_return true;
    context_.agenda.look_at({fabric_.own.node});
    context_.agenda.look_at(beyond(fabric_.own));
    co_return false;
}

Task<> TableProgrammer::write_wave_block(const BlockWrite& write, bool& whole) {
    const Target target = fabric_.target_of(write.at);
    if (context_.quarantine.holds(target)) {
        // A switch that is known to be faulty was allowed for when the routing was accepted.
        whole &= context_.quarantine.is_faulty(target);
        co_return;
    }
    const LinearBlock block{write.ports};
    const auto reply = co_await context_.smps.set(target, block, write.index);
    if (reply) {
        acknowledged_.push_back(&write);
    } else {
        whole = false;
        lose_track(write.at, reply.failure, "take its forwarding table");
    }
}

Task<> TableProgrammer::finish(const std::vector<SwitchId>& switches) {
    return for_each_concurrently(switches, switches_at_once, [this](SwitchId id) { return finish_switch(id); });
}

Task<> TableProgrammer::finish_switch(SwitchId id) {
    if (!context_.is_usable(id)) co_return;
    const Lid top = wanted_top(id);
    const std::size_t known = fabric_.knowledge[id].known_blocks;
    std::vector<std::size_t> blocks = context_.routes->tables[id].differing_blocks(fabric_.installed[id]);
    std::erase_if(blocks, [&](std::size_t index) { return index >= std::min(known, blocks_up_to(top)); });
    for (std::size_t index = known; index < blocks_up_to(top); ++index) blocks.push_back(index);

    Progress progress;
    std::array<Task<>, steps_per_device> lanes;
    for (Task<>& lane : lanes) lane = write_blocks(id, blocks, progress);
    for (const Task<>& lane : lanes) co_await lane;
    if (progress.failure.kind != Failure::Kind::none) {
        lose_track(id, progress.failure, "take its forwarding table");
        co_return;
    }
    if (!co_await write_switch_info(id, top)) co_return;
    fabric_.installed[id] = context_.routes->tables[id];
    fabric_.knowledge[id].known_blocks = blocks_up_to(top);
}

Task<> TableProgrammer::write_blocks(SwitchId id, const std::vector<std::size_t>& blocks, Progress& progress) {
    while (progress.next < blocks.size() && progress.failure.kind == Failure::Kind::none) {
        const std::size_t index = blocks[progress.next++];
        const LinearBlock block{context_.routes->tables[id].block(index)};
        const auto reply = co_await context_.smps.set(fabric_.target_of(id), block, index);
        if (reply)
            moved_entries_ += differing_entries(fabric_.installed[id].view(index), block.ports);
        else
            progress.failure = reply.failure;
    }
}

Task<bool> TableProgrammer::write_switch_info(SwitchId id, Lid top) {
    const NodeId node = fabric_.topology[id].node;
    const SwitchInfo info = wanted_info(context_, id, top);
    if (info == fabric_.switch_info(id)) co_return true;

    auto reply = co_await context_.smps.set(Target{node}, info);
    if (reply && reply->linear_top != top) reply.failure = {Failure::Kind::nonsense};
    if (!reply) {
        lose_track(id, reply.failure, "take its switch settings");
        co_return false;
    }
    // Recorded in any case, or the next look at the switch would take the new top for someone else's.
    fabric_.records[node].edit().switch_info = info;
    co_return !context_.may_have_restarted(id, *reply);
}

}  // namespace weft
