#include "sm/steps/virtual_ports/roster.hpp"

#include "base/text.hpp"
#include "store/virtual_ports.hpp"

namespace weft::sm {

const VirtualPortOwner* VirtualPortRoster::find(EndPortId id) const {
    const auto found = owners_.find(id);
    return found == owners_.end() ? nullptr : &found->second;
}

void VirtualPortRoster::follow(EndPortId id) {
    const EndPort& port = fabric_.topology[id];
    // A physical port always has its GUID, even if a virtual port came first.
    if (const VirtualPort* impostor = fabric_.virtual_ports.find(port.guid)) evict(*impostor);
    if (!may_have_virtual_ports(fabric_.topology, id)) return;

    const PortRecord& record = fabric_[port.at];
    const bool is_active = port.present && record.info.state == wire::PortState::active;
    const auto [entry, is_new] = owners_.try_emplace(id);
    if (is_new || entry->second.resets != record.resets || !is_active) {
        entry->second = {.resets = record.resets};
        for (const std::uint16_t index : indices_of(id)) is_active ? doubt(id, index) : erase(id, index);
        if (is_active && wanted_.config->virtual_ports.are_managed())
            fabric_.unsurveyed.insert(id);
        else
            surveyed(id);
    }
    if (port.present) {
        due.insert(id);
        return;
    }
    due.erase(id);
    if (fabric_.virtual_ports.failed_guards().contains(id) || fabric_.virtual_ports.passed_guards().contains(id))
        copy_ = nullptr;
    fabric_.virtual_ports.set_failed_guard(id, "");
}

void VirtualPortRoster::surveyed(EndPortId id) {
    if (owners_[id].has_unread_ports && wanted_.config->virtual_ports.are_managed()) {
        fabric_.unsurveyed.insert(id);
    } else if (fabric_.unsurveyed.erase(id) > 0 || !owners_[id].is_set_up) {
        unstored_.insert(id);
    }
}

bool VirtualPortRoster::had_virtual_ports(EndPortId id) const {
    return !store::read_virtual_ports(subnet_.storage.journal(), fabric_.topology[id].guid).empty();
}

void VirtualPortRoster::doubt(EndPortId id, std::uint16_t index) {
    if (!owners_.contains(id)) return;
    owners_[id].needs_scan = true;
    due.insert(id);
    edit(id, index, [](VirtualPort& port) { port.pkey_state = PkeyState::in_doubt; });
}

void VirtualPortRoster::failed(EndPortId id, Failure failure, std::string_view task) {
    constexpr unsigned most_retries = 2;
    VirtualPortOwner& owner = owners_[id];
    owner.needs_scan = true;
    const PortRef port = fabric_.topology[id].at;
    if (failure.kind != Failure::Kind::refusal && failure.kind != Failure::Kind::nonsense) {
        due.insert(id);
        return devices_.failed(fabric_.target_of(port), failure, task);
    }
    if (refusing_.insert(id).second) ++owner.refusals;
    if (owner.refusals <= most_retries) return;
    begin(Trouble::refusal, id,
          {"W1404", fmt::format("{} {} when asked to {}.", fabric_.topology.name(id), failure, task),
           "A virtual port stays in Init until it has shown its P_Keys back. Each sweep tries again, and the physical "
           "port is not affected. Check the adapter's firmware."});
}

void VirtualPortRoster::clear() {
    owners_.clear();
    due.clear();
    refused_claims_.clear();
    troubles_.clear();
    unstored_.clear();
    refusing_.clear();
    copy_ = nullptr;
    fabric_.virtual_ports = {};
    fabric_.unsurveyed.clear();
}

// The first to come keeps a GUID. But a new term reads them in no order, so it goes by who is at work, and then by
// where the last master had it.
bool VirtualPortRoster::has_better_claim(EndPortId id, const wire::VPortInfo& info, const VirtualPort& holder) const {
    const Guid claimant = fabric_.topology[id].guid;
    if (info.state != wire::PortState::active) return false;
    if (holder.owner != id && fabric_.unsurveyed.contains(id) && holders.was_recalled_at(info.guid, claimant))
        return true;
    return !holders.is_stored_at(info.guid, fabric_.topology[holder.owner].guid) &&
           (!holder.is_active() || holders.is_stored_at(info.guid, claimant));
}

// In words, and empty if there is none. A record may be out of date, so it does not count against a port at work.
std::string VirtualPortRoster::other_holder_of(Guid guid, EndPortId claimant, bool is_active) {
    const auto name = [this](Guid port, const std::string& otherwise) {
        const EndPortId id = fabric_.topology.find_end_port(port);
        return id ? fabric_.topology.name(id) : otherwise;
    };
    if (holders.is_physical(guid)) return name(guid, "a physical port, a node or the SA");
    if (const Guid port = holders.port_with_alias(guid, claimant)) return "an alias of " + name(port, to_string(port));
    const Guid owner = is_active ? Guid{} : holders.unread_owner_of(guid, claimant);
    return owner ? fmt::format("a virtual port of {} that cannot be read", name(owner, to_string(owner))) : "";
}

bool VirtualPortRoster::admits(EndPortId id, std::uint16_t index, const wire::VPortInfo& info) {
    const VirtualPort* holder = fabric_.virtual_ports.find(info.guid);
    const bool is_listed = holder != nullptr && holder->owner == id && holder->index == index;
    if (is_listed && !holders.port_with_alias(info.guid, id)) return true;
    const bool is_free = info.guid && other_holder_of(info.guid, id, info.state == wire::PortState::active).empty();
    if (!is_free || (holder != nullptr && !has_better_claim(id, info, *holder))) {
        refuse({id, index}, info);
        return false;
    }
    if (holder != nullptr) evict(*holder);
    erase(id, index);
    return true;
}

void VirtualPortRoster::refuse(Index index, const wire::VPortInfo& info) {
    const auto earlier = refused_claims_.extract(index);
    RefusedClaim claim = earlier ? earlier.mapped() : RefusedClaim{};
    if (const VirtualPort* listed = fabric_.virtual_ports.find(index.first, index.second)) {
        claim.former_guid = listed->guid();
        claim.former_pkeys = listed->pkeys;
    }
    const bool is_active = info.state == wire::PortState::active;
    if (claim.guid != info.guid) claim.has_asked_holder = false;
    if (claim.is_active != is_active) claim.has_keys = is_active;
    claim.guid = info.guid;
    claim.is_active = is_active;
    claim.lid = is_active && info.needs_lid ? info.lid : Lid{};
    erase(index.first, index.second);
    refused_claims_[index] = std::move(claim);
    owners_[index.first].has_unlisted_ports = true;
}

void VirtualPortRoster::evict(const VirtualPort& port) {
    const wire::VPortInfo info = port.info;
    doubt(port.owner);
    refuse({port.owner, port.index}, info);
}

std::map<std::uint16_t, RefusedClaim> VirtualPortRoster::refused_claims_of(EndPortId id) const {
    std::map<std::uint16_t, RefusedClaim> claims;
    for (auto next = refused_claims_.lower_bound({id, 0}); next != refused_claims_.end() && next->first.first == id;
         ++next)
        claims.emplace(next->first.second, next->second);
    return claims;
}

bool VirtualPortRoster::has_keys_without_a_guid(EndPortId id) const {
    return std::ranges::any_of(refused_claims_of(id), [](const auto& entry) { return entry.second.has_keys; });
}

void VirtualPortRoster::note_emptied(EndPortId id, std::uint16_t index) {
    if (const auto found = refused_claims_.find({id, index}); found != refused_claims_.end())
        found->second.has_keys = false;
}

void VirtualPortRoster::put(VirtualPort port) {
    const VirtualPort* old = fabric_.virtual_ports.find(port.owner, port.index);
    if (old != nullptr && *old == port) return;
    if (old == nullptr || old->guid() != port.guid()) unstored_.insert(port.owner);
    fabric_.virtual_ports.put(std::move(port));
    copy_ = nullptr;
}

void VirtualPortRoster::edit(EndPortId id, std::uint16_t index, const std::function<void(VirtualPort&)>& change) {
    const VirtualPort* old = fabric_.virtual_ports.find(id, index);
    if (old == nullptr) return;
    VirtualPort port = *old;
    change(port);
    put(std::move(port));
}

void VirtualPortRoster::erase(EndPortId id, std::uint16_t index) {
    refused_claims_.erase({id, index});
    if (fabric_.virtual_ports.find(id, index) == nullptr) return;
    fabric_.virtual_ports.erase(id, index);
    unstored_.insert(id);
    copy_ = nullptr;
}

std::vector<std::uint16_t> VirtualPortRoster::indices_of(EndPortId id) const {
    std::vector<std::uint16_t> indices;
    for (const VirtualPort& port : fabric_.virtual_ports.of(id)) indices.push_back(port.index);
    for (const auto& [index, claim] : refused_claims_of(id)) indices.push_back(index);
    return indices;
}

void VirtualPortRoster::conclude(const std::vector<EndPortId>& tended) {
    count_refusals(tended);
    const auto shows_a_guid = [](const auto& entry) { return entry.second.guid != Guid{}; };
    std::erase_if(troubles_, [&](const auto& entry) {
        const auto [trouble, id] = entry.first;
        return trouble == Trouble::guid && std::ranges::none_of(refused_claims_of(id), shows_a_guid);
    });
    for (auto& [index, claim] : refused_claims_)
        if (claim.guid) review(index, claim);
    for (const EndPortId id : std::exchange(unstored_, {})) store_ports_of(id);
}

// A read that goes well later in the same pass does not make up for a refusal.
void VirtualPortRoster::count_refusals(const std::vector<EndPortId>& tended) {
    for (const EndPortId id : tended)
        if (VirtualPortOwner& owner = owners_[id]; !owner.needs_scan && !refusing_.contains(id)) {
            owner.refusals = 0;
            end(Trouble::refusal, id);
        }
    for (const EndPortId id : std::exchange(refusing_, {})) {
        owners_[id].needs_scan = true;
        if (has(Trouble::refusal, id)) continue;
        due.insert(id);
        wants_retry = true;
    }
}

void VirtualPortRoster::store_ports_of(EndPortId id) {
    store::Journal& journal = subnet_.storage.journal();
    const Guid owner = fabric_.topology[id].guid;
    std::vector<Guid> ports;
    if (fabric_.unsurveyed.contains(id)) ports = store::read_virtual_ports(journal, owner);
    std::erase_if(ports, [this](Guid port) { return fabric_.virtual_ports.find(port) != nullptr; });
    for (const VirtualPort& port : fabric_.virtual_ports.of(id)) ports.push_back(port.guid());
    store::write_virtual_ports(journal, owner, ports);
}

// A virtual machine that moves may be seen at its new place before it is missed at the old one.
void VirtualPortRoster::review(Index index, RefusedClaim& claim) {
    const Topology& topology = fabric_.topology;
    const VirtualPort* holder = fabric_.virtual_ports.find(claim.guid);
    if (holder != nullptr && !std::exchange(claim.has_asked_holder, true))
        return agenda_.look_at_virtual_ports(holder->owner, holder->index);
    const std::string whose = holder != nullptr
                                  ? fmt::format("virtual port {} of {}", holder->index, topology.name(holder->owner))
                                  : other_holder_of(claim.guid, index.first, claim.is_active);
    if (whose.empty()) {
        if (!owners_[index.first].needs_scan) agenda_.look_at_virtual_ports(index.first);
        return;
    }
    begin(Trouble::guid, index.first,
          {"W1402",
           fmt::format("Virtual port {} of {} shows GUID {}, which belongs to {}. It is left without P_Keys.",
                       index.second, topology.name(index.first), claim.guid, whose),
           "Give it a GUID of its own on its host. If a virtual machine is moving, it comes up once the other has "
           "gone."});
}

std::shared_ptr<const VirtualPorts> VirtualPortRoster::copy() {
    if (!copy_) copy_ = std::make_shared<const VirtualPorts>(fabric_.virtual_ports);
    return copy_;
}

void VirtualPortRoster::set_passed_guard(EndPortId id) {
    const auto& passed = fabric_.virtual_ports.passed_guards();
    if (passed.contains(id) && passed.at(id) == owners_[id].place) return;
    fabric_.virtual_ports.set_passed_guard(id, owners_[id].place);
    copy_ = nullptr;
    end(Trouble::guard, id);
}

void VirtualPortRoster::set_failed_guard(EndPortId id, const std::string& objection) {
    const auto& failed = fabric_.virtual_ports.failed_guards();
    if (!failed.contains(id) || failed.at(id) != objection) copy_ = nullptr;
    fabric_.virtual_ports.set_failed_guard(id, objection);
    begin(Trouble::guard, id,
          {"W1401",
           fmt::format("{} fails the guard for virtual ports: it {}. Its virtual ports are left untouched.",
                       fabric_.topology.name(id), objection),
           "The physical port is not affected. Please report this, with the adapter's model and firmware version."});
}

void VirtualPortRoster::begin(Trouble trouble, EndPortId id, const Diagnostic& diagnostic) {
    if (troubles_.insert_or_assign({trouble, id}, diagnostic).second)
        reporter_.log.report(diagnostic, mentions_at(fabric_.topology, fabric_.topology[id].at));
}

// One for each kind, since a site's adapters are all alike.
void VirtualPortRoster::add_troubles(Diagnostics& troubles) const {
    std::map<Trouble, std::vector<const Diagnostic*>> by_kind;
    for (const auto& [key, diagnostic] : troubles_)
        if (fabric_.topology[key.second].present) by_kind[key.first].push_back(&diagnostic);
    for (const auto& [kind, all] : by_kind) {
        Diagnostic& first = troubles.emplace_back(*all.front());
        if (all.size() > 1) first.cause += fmt::format(" The log names {} more.", all.size() - 1);
    }
}

}  // namespace weft::sm
