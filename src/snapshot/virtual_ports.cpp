#include "snapshot/virtual_ports.hpp"

#include <algorithm>

namespace weft {

std::span<const VirtualPort> VirtualPorts::of(EndPortId owner) const {
    const auto* ports = by_owner_.find(owner);
    return ports == nullptr ? std::span<const VirtualPort>{} : **ports;
}

const VirtualPort* VirtualPorts::find(EndPortId owner, std::uint16_t index) const {
    const std::span<const VirtualPort> ports = of(owner);
    const auto found = std::ranges::lower_bound(ports, index, {}, &VirtualPort::index);
    return found != ports.end() && found->index == index ? &*found : nullptr;
}

std::vector<EndPortId> VirtualPorts::owners() const {
    std::vector<EndPortId> all;
    by_owner_.for_each([&](EndPortId owner, const auto&) { all.push_back(owner); });
    std::ranges::sort(all);
    return all;
}

std::vector<VirtualPorts::Change> VirtualPorts::changes_since(const VirtualPorts& earlier) const {
    std::vector<Change> changes;
    by_owner_.for_each_unshared(earlier.by_owner_, [&](EndPortId owner) {
        if (of(owner).data() == earlier.of(owner).data()) return;
        for (const VirtualPort& port : of(owner))
            if (const VirtualPort* before = earlier.find(port.guid()); before == nullptr || *before != port)
                changes.push_back({before, &port});
        for (const VirtualPort& port : earlier.of(owner))
            if (find(port.guid()) == nullptr) changes.push_back({&port, nullptr});
    });
    std::ranges::sort(changes, {}, [](const Change& change) {
        return (change.after != nullptr ? change.after : change.before)->guid();
    });
    return changes;
}

void VirtualPorts::put(VirtualPort port) {
    const Place place{port.owner, port.index};
    const VirtualPort* old = find(port.owner, port.index);
    if (old != nullptr && *old == port) return;
    const auto own_lid = [](const VirtualPort& of) { return of.has_own_lid() ? of.lid : Lid{}; };
    if (old != nullptr && old->guid() == port.guid() && own_lid(*old) == own_lid(port)) {
        const auto position = static_cast<std::size_t>(old - of(port.owner).data());
        by_owner_.edit(place.owner).edit()[position] = std::move(port);
        return;
    }
    erase(port.owner, port.index);
    by_guid_.edit(port.guid()) = place;
    if (port.has_own_lid()) by_own_lid_.edit(port.lid) = place;
    std::vector<VirtualPort>& ports = by_owner_.edit(port.owner).edit();
    ports.insert(std::ranges::lower_bound(ports, place.index, {}, &VirtualPort::index), std::move(port));
}

void VirtualPorts::erase(EndPortId owner, std::uint16_t index) {
    const VirtualPort* port = find(owner, index);
    if (port == nullptr) return;
    by_guid_.erase(port->guid());
    if (port->has_own_lid()) by_own_lid_.erase(port->lid);
    if (of(owner).size() == 1)
        by_owner_.erase(owner);
    else
        std::erase_if(by_owner_.edit(owner).edit(), [index](const VirtualPort& other) { return other.index == index; });
}

void VirtualPorts::set_failed_guard(EndPortId port, std::string reason) {
    if (passed_guards_->contains(port)) passed_guards_.edit().erase(port);
    if (!reason.empty())
        failed_guards_.edit()[port] = std::move(reason);
    else if (failed_guards_->contains(port))
        failed_guards_.edit().erase(port);
}

void VirtualPorts::set_passed_guard(EndPortId port, std::optional<wire::IndexPlace> place) {
    set_failed_guard(port, "");
    passed_guards_.edit()[port] = place;
}

const VirtualPorts& virtual_ports_of(const Snapshot& snapshot) {
    static const VirtualPorts none;
    return snapshot.virtual_ports ? *snapshot.virtual_ports : none;
}

}  // namespace weft
