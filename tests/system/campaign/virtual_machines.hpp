// Virtual machines that come, go and move while the faults strike, on the seeds whose managers manage virtual ports.
#pragma once

#include <map>

#include "snapshot/virtual_ports.hpp"
#include "system/campaign/scene.hpp"

namespace weft::test {

class VirtualMachines {
public:
    explicit VirtualMachines(Scene& scene) : scene_(scene) {
        if (!scene.has_virtual_ports) return;
        for (const Host& host : scene.hosts) {
            sim::Virtualization& firmware = scene.fabric.edit(host.at().node).ports[host.at().port].virtualization;
            if (dice_.one_in(4)) firmware.reading = sim::ModifierReading::low_half;
            firmware.numbers_traps_in_header = dice_.one_in(4);
            firmware.raises_traps = !dice_.one_in(8);
        }
        for (unsigned count = dice_.between(0, Scene::virtual_machines); count > 0; --count) strike();
    }

    // One is made, moved or ended. It replaces any other in its place.
    void strike() {
        const Guid guid = Scene::guid_of_machine(dice_.between(0, Scene::virtual_machines - 1));
        if (const auto old = places_.extract(guid)) {
            scene_.tell("end virtual port {}", guid);
            scene_.fabric.remove_virtual_port(old.mapped().first, old.mapped().second);
            if (dice_.one_in(2)) return;
        }
        const Place place{dice_.one_of(scene_.hosts).at(), dice_.between(1, 4)};
        std::erase_if(places_, [&](const auto& other) { return other.second == place; });
        places_[guid] = place;
        scene_.tell("make virtual port {} at index {} of {}", guid, place.second, scene_.topology.name(place.first));
        scene_.fabric.add_virtual_port(place.first, place.second, {guid, dice_.one_in(2)});
    }

    // Each is Active, holds just what the policy grants, has a LID that no other has, and can be reached there.
    [[nodiscard]] std::string wrong_at_rest(const Station& master) const {
        const auto snapshot = master.status().snapshot;
        if (virtual_ports_of(*snapshot).size() != places_.size())
            return "the master lists other virtual ports than there are";
        std::set<Lid> lids;
        for (const Host& host : scene_.hosts) lids.insert(scene_.fabric.lid(host.at()));
        for (const auto& [guid, place] : places_) {
            const sim::VirtualDevicePort* port = scene_.fabric[place.first].virtualization.active(place.second);
            if (port == nullptr) return fmt::format("virtual port {} is not Active", guid);
            const std::vector<Pkey> keys =
                partitions_of(master.config).entitlement(PortIdentity::of_virtual(guid), false).keys;
            std::set held(port->pkeys.begin(), port->pkeys.end());
            held.erase(Pkey{});
            if (held != std::set(keys.begin(), keys.end()))
                return fmt::format("virtual port {} has the wrong P_Keys", guid);
            if (port->info.needs_lid && !lids.insert(port->info.lid).second)
                return fmt::format("virtual port {} has another's LID", guid);
            if (!is_reachable(guid, place, keys)) return fmt::format("virtual port {} cannot be reached", guid);
        }
        return "";
    }

private:
    using Place = std::pair<PortRef, std::uint16_t>;

    [[nodiscard]] bool is_reachable(Guid guid, Place place, const std::vector<Pkey>& keys) const {
        sim::Fabric& fabric = scene_.fabric;
        const sim::DevicePort &port = fabric[place.first], &in_front = fabric[port.cable];
        const auto is_let_through = [&](Pkey key) { return in_front.pkey_index(key).has_value(); };
        const auto arrives = [&](const Host& from) {
            return fabric.send_data({.from = from.at(), .to = port.lid_of(place.second), .to_guid = guid})
                       .copies(place.first) == 1;
        };
        return (!in_front.info.enforce_inbound || std::ranges::all_of(keys, is_let_through)) &&
               std::ranges::all_of(scene_.hosts, arrives);
    }

    Scene& scene_;
    Dice& dice_ = scene_.dice;
    std::map<Guid, Place> places_;
};

}  // namespace weft::test
