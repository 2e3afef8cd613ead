#include "sa/registrations/aliases.hpp"

#include "config/partitions/tenants.hpp"
#include "sa/records/fabric_records.hpp"
#include "wire/records.hpp"

namespace weft::sa {
namespace {

using wire::GuidInfoRecord;
using wire::mask_of;
using wire::Status;

constexpr unsigned guids_per_block = wire::GuidBlock{}.guids.size();
constexpr unsigned first_guid_component = std::countr_zero(mask_of(&GuidInfoRecord::table));

// The OpenFabrics company ID, under which subnet managers assign GUIDs.
constexpr std::uint64_t assigned_prefix = std::uint64_t{0x001405} << 40;

// A port has room for its own GUID, even if its GUIDCap is 0.
unsigned capacity_of(const Snapshot& snapshot, EndPortId port) {
    return std::max<unsigned>(snapshot[port].info.guid_capacity, 1);
}

}  // namespace

Status Aliases::change(Query& query) {
    if (!query.has(mask_of(&GuidInfoRecord::lid, &GuidInfoRecord::block)))
        return wire::sa_status::insufficient_components;
    GuidInfoRecord record = query.wanted<GuidInfoRecord>();
    const EndPortId port = port_at(query.topology(), record.lid);
    if (!query.may_see(port)) return wire::sa_status::no_records;
    if (AnyPort(port) != query.caller() && !query.trusted()) return wire::sa_status::denied;

    const unsigned first = record.block * guids_per_block;
    const unsigned chosen = query.header().components >> first_guid_component & 0xFF;
    if (chosen == 0) return wire::sa_status::insufficient_components;
    if (first + std::bit_width(chosen) > capacity_of(query.snapshot(), port) || (first == 0 && (chosen & 1) != 0))
        return wire::sa_status::invalid_request;

    for (unsigned entry = 0; entry < guids_per_block; ++entry) {
        const Slot slot{query.topology()[port].guid, first + entry};
        Guid& guid = record.table.guids[entry];
        const Guid held = at(slot);
        if ((chosen >> entry & 1) == 0) {
            guid = held;
        } else if (query.method() == wire::Method::delete_record) {
            guid = {};
            assign(slot, guid, pkeys_of(query.snapshot(), port));
        } else if (guid && guid != held && is_taken(guid)) {
            guid = {};  // the protocol's way to refuse one entry
        } else {
            if (!guid) guid = held ? held : unused_guid(slot);
            assign(slot, guid, pkeys_of(query.snapshot(), port));
        }
    }
    query.add(record);
    return Status::ok;
}

Status Aliases::list(Query& query) const {
    scan_ports(query, [this, &query](EndPortId id) {
        const EndPort& port = query.topology()[id];
        for (GuidInfoRecord record{.lid = port.lid}; record.block * guids_per_block < capacity_of(query.snapshot(), id);
             ++record.block) {
            for (unsigned entry = 0; entry < guids_per_block; ++entry)
                record.table.guids[entry] = at({port.guid, (record.block * guids_per_block) + entry});
            query.offer(record);
        }
    });
    return Status::ok;
}

Guid Aliases::at(Slot slot) const {
    if (slot.second == 0) return slot.first;
    const auto found = aliases_.find(slot);
    return found == aliases_.end() ? Guid{} : found->second;
}

// Absent ports count, so that nobody can take a host's name while it reboots. Of an absent virtual port, all that is
// known is that a tenant lists it.
bool Aliases::is_taken(Guid guid) const {
    const Config& config = state_.config();
    return guid == wire::well_known_sa_guid || state_.topology().find_end_port(guid) ||
           state_.alias_owners.contains(guid) || virtual_ports_of(*state_.snapshot).find(guid) != nullptr ||
           (config.virtual_ports.are_managed() && !tenants_of(config).grants_of(guid).empty());
}

// The GUID is derived from the slot, so that a virtual function usually gets the same one every time.
Guid Aliases::unused_guid(Slot slot) const {
    constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
    std::uint32_t serial = slot.first.value() * golden_ratio >> 32;
    const std::uint64_t prefix = assigned_prefix | std::uint64_t{state_.config().alias_guid_byte} << 32;
    const auto candidate = [&] { return Guid{prefix | ((serial + slot.second) & 0xFF'FFFF)}; };
    while (is_taken(candidate())) ++serial;
    return candidate();
}

void Aliases::assign(Slot slot, Guid alias, Pkeys audience) {
    const Guid old = at(slot);
    if (old == alias) return;
    state_.listed_aliases = nullptr;
    if (old) {
        aliases_.erase(slot);
        state_.alias_owners.erase(old);
        state_.drop(store::Alias{slot.first, slot.second, old});
        state_.announce(wire::TrapNumber::gid_down, state_.gid_of(old), audience);
    }
    if (alias) {
        aliases_[slot] = alias;
        state_.alias_owners[alias] = slot.first;
        state_.keep(store::Alias{slot.first, slot.second, alias});
        state_.announce(wire::TrapNumber::gid_up, state_.gid_of(alias), audience);
    }
    state_.manager.demand(AliasChange{slot.first, slot.second, alias});
}

void Aliases::forget(Guid port, Pkeys audience) {
    for (auto next = aliases_.lower_bound({port, 0}); next != aliases_.end() && next->first.first == port;)
        assign((next++)->first, {}, audience);
}

Guid Aliases::withdraw(Guid alias) {
    const auto owner = state_.alias_owners.find(alias);
    if (owner == state_.alias_owners.end()) return {};
    const Guid port = owner->second;
    const auto holds_it = [alias](const auto& entry) { return entry.second == alias; };
    assign(std::find_if(aliases_.lower_bound({port, 0}), aliases_.end(), holds_it)->first, {}, {});
    return port;
}

void Aliases::repeat_demands() const {
    for (const auto& [slot, alias] : aliases_) state_.manager.demand(AliasChange{slot.first, slot.second, alias});
}

bool Aliases::restore(const store::Alias& saved) {
    const EndPortId port = port_with(state_.topology(), saved.port);
    if (!port || saved.index == 0 || saved.index >= capacity_of(*state_.snapshot, port) || !saved.alias ||
        is_taken(saved.alias))
        return false;
    assign({saved.port, saved.index}, saved.alias, {});
    return true;
}

void Aliases::save_to(store::Registrations& all) const {
    for (const auto& [slot, alias] : aliases_) all.emplace_back(store::Alias{slot.first, slot.second, alias});
}

}  // namespace weft::sa
