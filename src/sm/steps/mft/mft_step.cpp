#include "sm/steps/mft/mft_step.hpp"

#include "base/text.hpp"
#include "sm/state/loose_ends.hpp"
#include "verify/multicast.hpp"

namespace weft::sm {
namespace {

using wire::MftBlock;
using Masks = Mft::Masks;

constexpr unsigned lids_per_block = Mft::lids_per_block;

Lid group_at(Mft::Address address, unsigned entry) {
    return first_multicast_lid + ((address.block * lids_per_block) + entry);
}

Masks common_to(Masks masks, const Masks& others) {
    std::ranges::transform(masks, others, masks.begin(), std::bit_and());
    return masks;
}

}  // namespace

void MftStep::take_change(const IntentChange& change) {
    if (!change.multicast) return;
    for (const SwitchId id : fabric_.topology.switches()) behind_settings_.insert(id);
    dirty_all_nodes();
}

std::string_view MftStep::lacked_by(PortRef port) {
    const SwitchId id = port.port == management_port ? fabric_.topology[port.node].switch_id : SwitchId{};
    return behind_settings_.contains(id) && unfinished_.contains(id) ? "multicast settings" : "";
}

void MftStep::take_demand(const Demand& demand) {
    knows_all_members_ |= std::holds_alternative<DemandsComplete>(demand);
    const auto* change = std::get_if<MembershipChange>(&demand);
    const EndPortId port = change != nullptr ? fabric_.topology.find_end_port(change->port) : EndPortId{};
    if (port && change->role == MulticastRole::none)
        trees_.leave(change->group, port);
    else if (port)
        trees_.join(change->group, port, change->role == MulticastRole::receiver);
}

void MftStep::begin_pass() {
    const Topology& topology = fabric_.topology;
    knowledge_.resize(topology.switches().size());
    for (const SwitchId id : topology.switches()) {
        const std::uint32_t incarnation = fabric_.incarnations[topology[id].node];
        if (knowledge_[id].incarnation == incarnation) {
            if (fabric_.dirty.contains(topology[id].node)) unfinished_.insert(id);
            continue;
        }
        // No manager writes an MFT before the LFT, so a switch with no LFT has an empty MFT.
        const wire::SwitchInfo& info = fabric_.switch_info(id);
        const bool clean = info.lft_top == Lid{} && info.mft_top < first_multicast_lid;
        knowledge_[id] = {incarnation, clean, clean ? blocks_up_to(id, permissive_lid) : 0};
        if (!installed_[id].blocks().empty()) installed_.edit(id) = {};
        unfinished_.insert(id);
    }
}

std::vector<Mft::Address> MftStep::acknowledged_blocks(SwitchId id) const {
    if (!knows_all_members_ || !knowledge_.has(id) || !knowledge_[id].current) return {};
    const unsigned in_force = blocks_up_to(id, uses_top(id) ? fabric_.switch_info(id).mft_top : permissive_lid);
    return addresses(id, 0, std::min(in_force, knowledge_[id].known_blocks));
}

void MftStep::doubt(SwitchId id) {
    if (!knowledge_.has(id)) return;
    knowledge_[id].current = false;
    unfinished_.insert(id);
    agenda_.alarm.ring();
}

Task<> MftStep::find_unseen_members() {
    IdSet<SwitchId> switches;
    for (const LooseEnd& end : silent_ends(fabric_))
        if (!knowledge_[end.at.id].current) switches.insert(end.at.id);
    const bool can_be_read =
        std::ranges::all_of(switches.ids(), [this](SwitchId id) { return devices_.is_usable(id); });
    if (can_be_read)
        co_await for_each_concurrently(switches.ids(), switches_at_once, [this](SwitchId id) { return read(id); });
    const bool are_read = std::ranges::all_of(switches.ids(), [this](SwitchId id) { return knowledge_[id].current; });
    unseen_ = are_read ? unseen_members(fabric_, installed_) : std::set<UnseenMember>{};
    for (const auto& [group, outlet] : *unseen_) trees_.set_outlet(group, outlet, true);
}

void MftStep::lay_trees() {
    const Topology& topology = fabric_.topology;
    if (unseen_)
        std::erase_if(*unseen_, [this](const UnseenMember& member) {
            if (is_silent_end(fabric_, member.outlet)) return false;
            trees_.set_outlet(member.group, member.outlet, false);
            return true;
        });
    const MulticastTrees::Update update = trees_.update(topology, wanted_.routes->backbones);
    for (const Lid group : update.groups) {
        const auto verdict = verify_multicast(topology, *wanted_.routes, trees_.tables(), group, trees_.members(group));
        unsafe_.erase(group);
        if (!verdict.is_safe()) {
            unsafe_.insert(group);
            reporter_.warn(
                {}, {"E2201",
                     fmt::format("The tree for multicast LID {:#x} failed verification, and is not installed.", group),
                     "This is a fault in Weft. Please report it, with the output of ibnetdiscover."});
        } else if (const auto cut = update.cut_short.find(group);
                   cut != update.cut_short.end() && verdict.missed_pairs > 0) {
            reporter_.warn(
                fabric_.target_of(cut->second),
                {"W2202",
                 fmt::format("{} has room for {}, so {} of the group at {:#x} cannot reach each other.",
                             topology.name(cut->second), counted(topology[cut->second].mft_capacity, "multicast LID"),
                             counted(verdict.missed_pairs, "pair of members", "pairs of members"), group),
                 "Unicast is not affected. Move those hosts to another switch, or cable round this one."});
        }
    }

    Mfts wanted = wanted_.config->disable_multicast ? Mfts() : trees_.tables();
    for (const SwitchId id : topology.switches()) {
        for (const Lid group : unsafe_)
            for (const PortNum port : wanted[id].ports(group)) wanted.edit(id).set(group, port, false);
        if (!wanted.shares_with(planned_, id) && wanted[id] != planned_[id]) unfinished_.insert(id);
    }
    planned_ = std::move(wanted);
    std::erase_if(unfinished_, [&](SwitchId id) { return !topology[id].present || topology[id].mft_capacity == 0; });
}

std::vector<SwitchId> MftStep::writable() const {
    std::vector<SwitchId> switches;
    for (const SwitchId id : unfinished_)
        if (devices_.is_usable(id) && (knows_all_members_ || !fabric_.is_live(id))) switches.push_back(id);
    return switches;
}

Task<> MftStep::withdraw() {
    if (knows_all_members_ && !unseen_) co_await find_unseen_members();
    lay_trees();
    const std::vector<SwitchId> switches = writable();
    co_await for_each_concurrently(switches, switches_at_once, [this](SwitchId id) { return withdraw_from(id); });
}

Task<> MftStep::after_routes() {
    const bool withdraws_everywhere = knows_all_members_;
    co_await withdraw();
    if (!withdraws_everywhere) co_return;
    const std::vector<SwitchId> switches = writable();
    const std::set<Lid> withheld = groups_that_would_loop();
    co_await for_each_concurrently(switches, switches_at_once, [&](SwitchId id) { return install_on(id, withheld); });
}

// A switch that takes no writes keeps its old entries. A group that they would close into a loop must not grow.
std::set<Lid> MftStep::groups_that_would_loop() const {
    std::set<Lid> groups;
    Mfts mixed = planned_;
    for (const SwitchId id : unfinished_)
        for (const auto& [address, held] : installed_[id].blocks()) {
            Masks both = planned_[id].block(address);
            for (unsigned entry = 0; entry < lids_per_block; ++entry) {
                if ((held[entry] & ~both[entry]) != 0) groups.insert(group_at(address, entry));
                both[entry] |= held[entry];
            }
            if (both != planned_[id].block(address)) mixed.edit(id).set_block(address, both);
        }
    std::erase_if(groups, [&](Lid group) {
        return !verify_multicast(fabric_.topology, *wanted_.routes, mixed, group, trees_.members(group)).loops;
    });
    return groups;
}

Task<> MftStep::withdraw_from(SwitchId id) {
    if (!devices_.is_usable(id)) co_return;
    if (!uses_top(id) && knowledge_[id].known_blocks < blocks_up_to(id, permissive_lid)) knowledge_[id].current = false;
    if (!knowledge_[id].current) {
        const bool is_read = co_await read(id);
        if (!is_read) co_return;
    }
    std::vector<Block> blocks;
    for (const auto& [address, held] : installed_[id].blocks())
        if (const Masks kept = common_to(held, planned_[id].block(address)); kept != held)
            blocks.push_back({address, kept});
    co_await write(id, std::move(blocks));
}

Task<> MftStep::install_on(SwitchId id, const std::set<Lid>& withheld) {
    if (!devices_.is_usable(id) || !knowledge_[id].current) co_return;
    // The top is raised by whole blocks, so that most new groups do not move it.
    const unsigned in_use = blocks_up_to(id, planned_[id].top());
    const Lid top = last_unicast_lid + std::min<unsigned>(in_use * lids_per_block, fabric_.topology[id].mft_capacity);
    const unsigned known = knowledge_[id].known_blocks;

    std::vector<Block> blocks;
    const auto consider = [&](Address address) {
        const Masks held = installed_[id].block(address);
        Masks masks = planned_[id].block(address);
        for (unsigned entry = 0; entry < lids_per_block; ++entry)
            if (withheld.contains(group_at(address, entry))) masks[entry] &= held[entry];
        if (masks != held || address.block >= known) blocks.push_back({address, masks});
    };
    for (const Block& block : planned_[id].blocks())
        if (block.address.block < known) consider(block.address);
    for (const Address address : addresses(id, known, in_use)) consider(address);

    const bool written = co_await write(id, std::move(blocks));
    if (!written) co_return;
    knowledge_[id].known_blocks = std::max(known, in_use);
    const bool topped = co_await write_top(id, top);
    if (!topped || installed_[id] != planned_[id]) co_return;
    unfinished_.erase(id);
    behind_settings_.erase(id);
}

Task<bool> MftStep::read(SwitchId id) {
    // With no top set, the whole MFT is in force, and reading it may take a thousand SMPs. Setting the top below the
    // first MLID takes one, and leaves nothing to read.
    if (uses_top(id) && fabric_.switch_info(id).mft_top < last_unicast_lid) {
        const bool hidden = co_await write_top(id, last_unicast_lid);
        if (!hidden) co_return false;
    }
    const unsigned in_force = blocks_up_to(id, uses_top(id) ? fabric_.switch_info(id).mft_top : permissive_lid);
    const std::vector<Address> all = addresses(id, 0, in_force);
    Failure failure;
    co_await for_each_concurrently(all, requests_per_device,
                                   [&](Address address) { return read_block(id, address, failure); });
    if (!succeeded(id, failure, "show its multicast table")) co_return false;
    knowledge_[id].current = true;
    knowledge_[id].known_blocks = in_force;
    co_return true;
}

Task<> MftStep::read_block(SwitchId id, Address address, Failure& failure) {
    if (failure.kind != Failure::Kind::none) co_return;
    const auto block =
        co_await devices_.get<MftBlock>(fabric_.target_of(id), MftBlock::modifier(address.position, address.block));
    if (!block)
        failure = block.failure;
    else if (block->masks != installed_[id].block(address))
        installed_.edit(id).set_block(address, block->masks);
}

Task<bool> MftStep::write(SwitchId id, std::vector<Block> blocks) {
    Failure failure;
    co_await for_each_concurrently(blocks, requests_per_device,
                                   [&](const Block& block) { return write_block(id, block, failure); });
    co_return succeeded(id, failure, "take its multicast table");
}

Task<> MftStep::write_block(SwitchId id, const Block& block, Failure& failure) {
    if (failure.kind != Failure::Kind::none) co_return;
    const MftBlock attribute{block.masks};
    const auto reply =
        co_await devices_.set(fabric_.target_of(id), attribute,
                              MftBlock::modifier(block.address.position, block.address.block), Effort::eager);
    if (reply)
        installed_.edit(id).set_block(block.address, block.masks);
    else
        failure = reply.failure;
}

Task<bool> MftStep::write_top(SwitchId id, Lid top) {
    wire::SwitchInfo info = fabric_.switch_info(id);
    if (!uses_top(id)) top = Lid{};  // no limit
    if (!has_top(id) || std::exchange(info.mft_top, top) == top) co_return true;
    const auto reply = co_await devices_.set(fabric_.target_of(id), info);
    if (!succeeded(id, reply.failure, "take the top of its multicast table")) co_return false;
    if (devices_.may_have_restarted(id, *reply)) co_return false;
    knowledge_[id].ignores_top = reply->mft_top != top;
    fabric_.records[fabric_.topology[id].node].edit().switch_info.mft_top = reply->mft_top;
    co_return true;
}

bool MftStep::succeeded(SwitchId id, Failure failure, std::string_view task) {
    if (failure.kind == Failure::Kind::none) return true;
    knowledge_[id].current = false;
    devices_.failed(fabric_.target_of(id), failure, task);
    return false;
}

bool MftStep::has_top(SwitchId id) const {
    return !knowledge_[id].ignores_top &&
           fabric_.capabilities(fabric_.topology.port_of({id, management_port})).has(wire::Capability::mft_top);
}

unsigned MftStep::blocks_up_to(SwitchId id, Lid top) const {
    const int lids = std::clamp<int>(top.value() - last_unicast_lid.value(), 0, fabric_.topology[id].mft_capacity);
    return (lids + lids_per_block - 1) / lids_per_block;
}

std::vector<Mft::Address> MftStep::addresses(SwitchId id, unsigned first_block, unsigned end_block) const {
    std::vector<Address> all;
    const unsigned positions = Mft::positions_of(fabric_.topology.node_of(id));
    for (unsigned block = first_block; block < end_block; ++block)
        for (unsigned position = 0; position < positions; ++position)
            all.push_back({static_cast<std::uint16_t>(block), static_cast<std::uint8_t>(position)});
    return all;
}

Task<> MftStep::audit_switch(NodeAudit& audit, SwitchId id) {
    const PortRef self{audit.node, management_port};
    if (audit.switch_info_differs) doubt(id);
    const std::vector<Mft::Address> blocks = acknowledged_blocks(id);
    for (const Mft::Address address : blocks) {
        const auto is_right = [this, id, address](const wire::MftBlock& read) {
            return read.masks == installed_[id].block(address) || acknowledged_blocks(id).empty();
        };
        const std::uint32_t modifier = wire::MftBlock::modifier(address.position, address.block);
        const auto wrong = co_await audit.read_if_wrong<wire::MftBlock>(self, modifier, is_right);
        if (!wrong) continue;
        doubt(id);
        co_return audit.note("MFT", self);
    }
}

}  // namespace weft::sm
