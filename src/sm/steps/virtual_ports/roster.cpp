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
    if (const VirtualPort* impostor = fabric_.virtual_ports.find(port.guid)) {
        doubt(impostor->owner);
        erase(impostor->owner, impostor->index);
    }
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
            fabric_.unsurveyed.erase(id);
    }
    if (port.present) {
        due.insert(id);
        return;
    }
    due.erase(id);
    if (fabric_.virtual_ports.failed_guards().contains(id)) copy_ = nullptr;
    fabric_.virtual_ports.set_failed_guard(id, "");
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
    if (++owner.refusals <= most_retries) {
        due.insert(id);
        wants_retry = true;
        return;
    }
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
    copy_ = nullptr;
    fabric_.virtual_ports = {};
    fabric_.unsurveyed.clear();
}

void VirtualPortRoster::recall_physical_ports() {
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

bool VirtualPortRoster::is_remembered(Lid lid) {
    recall_physical_ports();
    return remembered_lids_.contains(lid);
}

// Ports that are away count too, since their partitions go by their GUIDs.
bool VirtualPortRoster::is_physical(Guid guid) {
    recall_physical_ports();
    return guid == wire::well_known_sa_guid || fabric_.topology.find_end_port(guid) ||
           fabric_.topology.find_node(guid) || remembered_guids_.contains(guid);
}

bool VirtualPortRoster::was_at(Guid port, EndPortId owner) const {
    const std::vector<Guid> ports = store::read_virtual_ports(subnet_.storage.journal(), fabric_.topology[owner].guid);
    return std::ranges::count(ports, port) > 0;
}

// The first to come keeps a GUID. But a new term reads them in no order, so it goes by who is at work, and then by
// where the last master had it.
bool VirtualPortRoster::admits(EndPortId id, std::uint16_t index, const wire::VPortInfo& info) {
    const VirtualPort* holder = fabric_.virtual_ports.find(info.guid);
    if (holder != nullptr && holder->owner == id && holder->index == index) return true;
    if (holder != nullptr && info.state == wire::PortState::active && !was_at(info.guid, holder->owner) &&
        (!holder->is_active() || was_at(info.guid, id))) {
        doubt(holder->owner);
        erase(holder->owner, holder->index);
        holder = nullptr;
    }
    const auto earlier = refused_claims_.extract({id, index});
    erase(id, index);
    if (holder == nullptr && info.guid && !is_physical(info.guid)) return true;
    owners_[id].has_unlisted_ports = true;
    const bool is_the_same = earlier && earlier.mapped().guid == info.guid;
    if (info.guid) refused_claims_[{id, index}] = is_the_same ? earlier.mapped() : Claim{info.guid};
    return false;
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
    for (auto next = refused_claims_.lower_bound({id, 0}); next != refused_claims_.end() && next->first.first == id;
         ++next)
        indices.push_back(next->first.second);
    return indices;
}

void VirtualPortRoster::conclude() {
    std::erase_if(troubles_, [this](const auto& entry) {
        const auto [trouble, id] = entry.first;
        const auto claim = refused_claims_.lower_bound({id, 0});
        return trouble == Trouble::guid && (claim == refused_claims_.end() || claim->first.first != id);
    });
    for (auto& [index, claim] : refused_claims_) review(index, claim);
    for (const EndPortId id : std::exchange(unstored_, {})) {
        std::vector<Guid> ports;
        for (const VirtualPort& port : fabric_.virtual_ports.of(id)) ports.push_back(port.guid());
        store::write_virtual_ports(subnet_.storage.journal(), fabric_.topology[id].guid, ports);
    }
}

// A virtual machine that moves may be seen at its new place before it is missed at the old one.
void VirtualPortRoster::review(Index index, Claim& claim) {
    const Topology& topology = fabric_.topology;
    const VirtualPort* holder = fabric_.virtual_ports.find(claim.guid);
    if (holder == nullptr && !is_physical(claim.guid)) {
        if (!owners_[index.first].needs_scan) agenda_.look_at_virtual_ports(index.first);
        return;
    }
    if (holder != nullptr && !std::exchange(claim.has_asked_holder, true))
        return agenda_.look_at_virtual_ports(holder->owner);

    const EndPortId physical = topology.find_end_port(claim.guid);
    const std::string whose = holder != nullptr
                                  ? fmt::format("virtual port {} of {}", holder->index, topology.name(holder->owner))
                              : physical ? topology.name(physical)
                                         : "a physical port, a node or the SA";
    begin(Trouble::guid, index.first,
          {"W1402",
           fmt::format(
               "Virtual port {} of {} shows GUID {}, which belongs to {}. It gets no P_Keys, and is not activated.",
               index.second, topology.name(index.first), claim.guid, whose),
           "Give it a GUID of its own on its host. If a virtual machine is moving, it comes up once the other has "
           "gone."});
}

std::shared_ptr<const VirtualPorts> VirtualPortRoster::copy() {
    if (!copy_) copy_ = std::make_shared<const VirtualPorts>(fabric_.virtual_ports);
    return copy_;
}

// An empty objection says that it has passed.
void VirtualPortRoster::set_failed_guard(EndPortId id, const std::string& objection) {
    const auto& failed = fabric_.virtual_ports.failed_guards();
    if (failed.contains(id) ? failed.at(id) != objection : !objection.empty()) copy_ = nullptr;
    fabric_.virtual_ports.set_failed_guard(id, objection);
    if (objection.empty()) return end(Trouble::guard, id);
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
