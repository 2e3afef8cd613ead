#include "sm/steps/virtual_ports/virtual_lids.hpp"

#include "base/text.hpp"
#include "sm/addresses/lid_assigner.hpp"
#include "sm/state/loose_ends.hpp"
#include "store/virtual_ports.hpp"

namespace weft::sm {

void VirtualLids::recall() {
    for (const store::VirtualLid& stored : store::read_virtual_lids(subnet_.storage.journal()))
        enter(stored.lid, {stored.port, stored.owner}, stored.routed_as);
}

void VirtualLids::clear() {
    while (!entries_.empty()) {
        fabric_.virtual_routes.remove(entries_.begin()->first);
        remove(entries_.begin()->first);
    }
    subnet_.storage.journal().replace(store::Topic::virtual_ports, {});
}

void VirtualLids::enter(Lid lid, const Entry& entry, Lid model) {
    remove(lid);
    entries_[lid] = entry;
    by_owner_.emplace(entry.owner, lid);
    if (entry.departure == 0) by_port_[entry.port] = lid;
    if (entry.departure != 0) vacant_.emplace(entry.departure, lid);
    by_port_.try_emplace(entry.port, lid);
    fabric_.virtual_routes.route_as(lid, model);
    store::write_virtual_lid(subnet_.storage.journal(), {lid, entry.port, entry.owner, model});
}

// Its routes and its record stay.
void VirtualLids::remove(Lid lid) {
    const auto old = entries_.extract(lid);
    if (!old) return;
    const Entry& entry = old.mapped();
    by_owner_.erase({entry.owner, lid});
    vacant_.erase({entry.departure, lid});
    if (lid_of(entry.port) == lid) by_port_.erase(entry.port);
}

void VirtualLids::take_from_holder(Lid lid) {
    const VirtualPort* holder = fabric_.virtual_ports.with_own_lid(lid);
    if (holder == nullptr) return;
    roster_.due.insert(holder->owner);
    roster_.edit(holder->owner, holder->index, [](VirtualPort& port) { port.lid = {}; });
}

Lid VirtualLids::lid_of(Guid port) const {
    const auto found = by_port_.find(port);
    return found == by_port_.end() ? Lid{} : found->second;
}

std::vector<Lid> VirtualLids::lids_at(EndPortId owner) const {
    const Guid guid = fabric_.topology[owner].guid;
    std::vector<Lid> lids;
    for (auto next = by_owner_.lower_bound({guid, Lid{}}); next != by_owner_.end() && next->first == guid; ++next)
        lids.push_back(next->second);
    return lids;
}

void VirtualLids::keep_held(EndPortId owner) {
    const Topology& topology = fabric_.topology;
    for (const VirtualPort& port : fabric_.virtual_ports.of(owner)) {
        const Lid lid = port.info.lid;
        if (!port.is_active() || !port.info.needs_lid || port.lid != Lid{} || !lid.is_unicast() ||
            topology.owner_of(lid) || lid.value() >= LidAssigner::limit(topology))
            continue;
        Lid model = fabric_[topology[owner].at].info.lid;
        if (const auto found = entries_.find(lid); found != entries_.end()) {
            // What is stored may be a moment old, so it counts against this port only while the other holds the LID
            // too.
            const VirtualPort* other = fabric_.virtual_ports.find(found->second.port);
            if (other != nullptr && other != &port && (other->info.lid == lid || other->lid == lid)) continue;
            const bool is_out_of_date = !wanted_.routes && found->second.owner != topology[owner].guid;
            if (!is_out_of_date) model = model_of(lid);
        }
        if (model != lid) enter(lid, {port.guid(), topology[owner].guid}, model);
    }
}

void VirtualLids::yield_to_physical_ports() {
    if (entries_.empty()) return;
    const std::uint32_t limit = LidAssigner::limit(fabric_.topology);
    std::vector<Lid> taken;
    for (const auto& [lid, entry] : entries_)
        if (fabric_.topology.owner_of(lid) || lid.value() >= limit) taken.push_back(lid);
    for (const Lid lid : taken) {
        take_from_holder(lid);
        remove(lid);
        fabric_.virtual_routes.remove(lid);
        store::erase_virtual_lid(subnet_.storage.journal(), lid);
    }
}

bool VirtualLids::assign(const std::vector<EndPortId>& owners) {
    const Topology& topology = fabric_.topology;
    Search search{.may_move = true, .limit = LidAssigner::limit(topology)};
    for (const SwitchId id : topology.switches())
        search.may_move &= !topology[id].present || (devices_.is_usable(id) && fabric_.lft_knowledge[id].current);
    for (const EndPortId owner : owners) {
        keep_held(owner);
        note_departures(owner);
    }
    // An adapter's vacant LIDs go to its own newcomers first, since that writes no LFT.
    std::vector<EndPortId> sorted = owners;
    std::ranges::stable_partition(sorted, [this](EndPortId owner) {
        return std::ranges::any_of(lids_at(owner), [this](Lid lid) { return entries_.at(lid).departure != 0; });
    });
    for (const EndPortId owner : sorted) assign_at(owner, search);
    return !moves_.empty();
}

void VirtualLids::note_departures(EndPortId owner) {
    if (fabric_.unsurveyed.contains(owner)) return;
    std::set<Lid> held;  // by those that are Active, and not listed
    for (const auto& [index, claim] : roster_.refused_claims_of(owner)) held.insert(claim.lid);
    for (const Lid lid : lids_at(owner)) {
        Entry entry = entries_.at(lid);
        if (held.contains(lid) && fabric_.virtual_ports.with_own_lid(lid) == nullptr) {
            enter(lid, {Guid{}, entry.owner}, model_of(lid));
            continue;
        }
        const VirtualPort* port = fabric_.virtual_ports.find(entry.port);
        const bool is_there = port != nullptr && port->info.needs_lid && lid_of(entry.port) == lid;
        if (is_there == (entry.departure == 0)) continue;
        entry.departure = is_there ? 0 : ++departures_;
        if (!is_there) take_from_holder(lid);
        enter(lid, entry, model_of(lid));
    }
}

void VirtualLids::assign_at(EndPortId owner, Search& search) {
    const EndPort& physical = fabric_.topology[owner];
    std::size_t unserved = 0;
    for (const std::uint16_t index : roster_.indices_of(owner)) {
        const VirtualPort* port = fabric_.virtual_ports.find(owner, index);
        if (port == nullptr || !port->info.needs_lid) continue;
        const Guid guid = port->guid();
        const Lid lid = choose(*port, search);
        if (lid == Lid{}) {
            ++unserved;
            continue;
        }
        const bool moves = entries_.contains(lid) && model_of(lid) != physical.lid;
        if (moves) moves_[lid] = physical.lid;
        if (moves || lid_of(guid) != lid) take_from_holder(lid);
        const Entry entry{guid, physical.guid};
        if (moves || lid_of(guid) != lid || entries_.at(lid).departure != 0 || entries_.at(lid).owner != physical.guid)
            enter(lid, entry, moves ? Lid{} : physical.lid);
    }
    if (unserved == 0) return roster_.end(VirtualPortRoster::Trouble::lid, owner);
    roster_.due.insert(owner);
    roster_.begin(
        VirtualPortRoster::Trouble::lid, owner,
        {"W1403",
         fmt::format("No LID is left for {} of {}: the switches forward {}.", counted(unserved, "virtual port"),
                     fabric_.topology.name(owner), counted(search.limit - 1, "LID")),
         "Such a port comes up as soon as another leaves. Let virtual functions share their adapter's LID, or "
         "lower lmc."});
}

// 0 if there is none.
Lid VirtualLids::choose(const VirtualPort& port, Search& search) {
    const Lid model = fabric_.topology[port.owner].lid;
    const auto fits = [&](Lid lid) { return search.may_move || model_of(lid) == model; };
    if (const Lid had = lid_of(port.guid()); had != Lid{} && fits(had)) return had;

    std::optional<std::pair<std::uint64_t, Lid>> oldest;
    for (const Lid lid : lids_at(port.owner))
        if (const std::pair one(entries_.at(lid).departure, lid);
            one.first != 0 && fits(lid) && (!oldest || one < *oldest))
            oldest = one;
    if (oldest) return oldest->second;
    if (search.may_move && !vacant_.empty()) return vacant_.begin()->second;
    const Lid unused = find_unused(search);
    return unused == Lid{} && search.may_move ? find_of_absent_owner(search) : unused;
}

Lid VirtualLids::find_unused(Search& search) {
    if (!search.unseen) {
        search.unseen.emplace();
        for (const LooseEnd& end : silent_ends(fabric_)) search.unseen->insert(end.unowned.begin(), end.unowned.end());
    }
    for (; search.next_unused < search.limit; ++search.next_unused)
        if (const Lid lid{search.next_unused}; !entries_.contains(lid) && !fabric_.topology.owner_of(lid) &&
                                               !roster_.holders.is_remembered(lid) && !search.unseen->contains(lid))
            return lid;
    return {};
}

// An adapter that is out of sight may still have its virtual machines, so their LIDs are the last to be taken.
Lid VirtualLids::find_of_absent_owner(Search& search) {
    for (auto next = entries_.lower_bound(Lid{search.next_absent}); next != entries_.end(); ++next) {
        search.next_absent = next->first.value() + 1;
        const EndPortId owner = fabric_.topology.find_end_port(next->second.owner);
        const bool is_absent = owner ? !fabric_.topology[owner].present : devices_.quarantine.faulty().empty();
        if (is_absent && fabric_.virtual_ports.find(next->second.port) == nullptr) return next->first;
    }
    search.next_absent = search.limit;
    return {};
}

void VirtualLids::finish_moves(bool are_unrouted) {
    for (const auto& [lid, model] : std::exchange(moves_, {}))
        if (const Entry entry = entries_.at(lid); are_unrouted) enter(lid, entry, model);
}

void VirtualLids::enter_in_roster(EndPortId owner) {
    const Lid base = fabric_.topology[owner].lid;
    const std::vector<std::uint16_t> indices = roster_.indices_of(owner);
    for (const std::uint16_t index : indices)
        roster_.edit(owner, index, [&](VirtualPort& port) {
            if (!port.info.needs_lid) return;
            const Lid own = lid_of(port.guid());
            const VirtualPort* holder = fabric_.virtual_ports.with_own_lid(own);
            const bool is_free = holder == nullptr || holder->guid() == port.guid();
            port.lid = own != Lid{} && base != Lid{} && model_of(own) == base && is_free ? own : Lid{};
        });
    for (const std::uint16_t index : indices)
        roster_.edit(owner, index, [&](VirtualPort& port) {
            if (port.info.needs_lid) return;
            const VirtualPort* lender = fabric_.virtual_ports.find(owner, port.info.lid_of);
            port.lid = lender != nullptr && lender->info.needs_lid ? lender->lid : base;
        });
}

}  // namespace weft::sm
