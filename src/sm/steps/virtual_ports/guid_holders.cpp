#include "sm/steps/virtual_ports/guid_holders.hpp"

#include <algorithm>

#include "sm/state/loose_ends.hpp"
#include "store/virtual_ports.hpp"

namespace weft::sm {

std::vector<Guid> unseen_hosts(const Subnet& subnet) {
    const Quarantine& quarantine = subnet.devices.quarantine;
    if (quarantine.faulty().empty() && !quarantine.awaits_a_retry()) return {};
    std::set<Lid> lids;
    for (const LooseEnd& end : silent_ends(subnet.fabric)) lids.insert(end.unowned.begin(), end.unowned.end());
    std::vector<Guid> unseen;
    for (const LidEntry& entry : subnet.storage.lids())
        if (lids.contains(entry.first)) unseen.push_back(entry.port);
    return unseen;
}

void GuidHolders::recall() {
    recalled_owners_ = store::read_virtual_port_owners(subnet_.storage.journal());
    for (const store::Alias& alias : store::read_granted_aliases(subnet_.storage.journal())) {
        take_alias(alias);
        recalled_slots_.emplace(alias.port, alias.index);
    }
}

void GuidHolders::take_alias(const store::Alias& alias) {
    const Slot slot{alias.port, alias.index};
    recalled_slots_.erase(slot);
    if (const auto old = aliases_.extract(slot))
        if (const auto found = slots_.find(old.mapped()); found != slots_.end() && found->second == slot)
            slots_.erase(found);
    if (alias.alias) {
        aliases_[slot] = alias.alias;
        slots_[alias.alias] = slot;
    }
    if (wanted_.config->virtual_ports.are_managed()) store::write_granted_alias(subnet_.storage.journal(), alias);
}

void GuidHolders::forget_recalled_aliases() {
    for (const auto& [port, index] : std::exchange(recalled_slots_, {})) take_alias({port, index, Guid{}});
}

void GuidHolders::store_aliases() {
    for (const auto& [slot, alias] : aliases_)
        store::write_granted_alias(subnet_.storage.journal(), {slot.first, slot.second, alias});
}

void GuidHolders::recall_physical_ports() {
    const auto& latest = subnet_.storage.latest().lids;
    if (guid2lid_ == latest) return;
    guid2lid_ = latest;
    remembered_guids_.clear();
    remembered_lids_.clear();
    for (const LidEntry& entry : *guid2lid_) {
        remembered_guids_.insert(entry.port);
        for (unsigned lid = entry.first.value(); lid <= entry.last.value(); ++lid) remembered_lids_.insert(Lid{lid});
    }
}

bool GuidHolders::is_remembered(Lid lid) {
    recall_physical_ports();
    return remembered_lids_.contains(lid);
}

// Ports that are away count too, since their partitions go by their GUIDs.
bool GuidHolders::is_physical(Guid guid) {
    recall_physical_ports();
    return guid == wire::well_known_sa_guid || fabric_.topology.find_end_port(guid) ||
           fabric_.topology.find_node(guid) || remembered_guids_.contains(guid);
}

Guid GuidHolders::port_with_alias(Guid guid, EndPortId claimant) const {
    const auto found = slots_.find(guid);
    const Guid own = fabric_.topology[claimant].guid;
    if (found == slots_.end() || found->second.first == own) return {};
    // An alias that was granted while this adapter could not be read does not stop a virtual port that it had.
    return was_recalled_at(guid, own) && is_stored_at(guid, own) ? Guid{} : found->second.first;
}

Guid GuidHolders::unread_owner_of(Guid guid, EndPortId claimant) const {
    const auto found = recalled_owners_.find(guid);
    if (found == recalled_owners_.end() || !is_stored_at(guid, found->second)) return {};
    const Guid owner = found->second;
    const EndPortId id = fabric_.topology.find_end_port(owner);
    const bool is_unread =
        id ? id != claimant && fabric_.unsurveyed.contains(id) : std::ranges::count(unseen_hosts(subnet_), owner) > 0;
    return is_unread ? owner : Guid{};
}

bool GuidHolders::is_stored_at(Guid port, Guid owner) const {
    return std::ranges::count(store::read_virtual_ports(subnet_.storage.journal(), owner), port) > 0;
}

bool GuidHolders::was_recalled_at(Guid port, Guid owner) const {
    const auto found = recalled_owners_.find(port);
    return found != recalled_owners_.end() && found->second == owner;
}

}  // namespace weft::sm
