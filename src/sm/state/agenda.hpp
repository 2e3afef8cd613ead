// The to-do list of the next pass. Traps, polls and failed requests only write here, so a burst of them is merged into
// one pass, and no trap or poll changes the topology under a running pass.
#pragma once

#include <set>
#include <vector>

#include "base/alarm.hpp"
#include "transport/smp/request.hpp"

namespace weft::sm {

class Agenda {
public:
    struct Items {
        std::vector<Target> devices;      // to be read again
        std::vector<Target> routes;       // whose directed route is in doubt
        std::vector<Target> revived;      // in quarantine, but have answered a ping
        std::vector<SwitchId> abandoned;  // take no writes, and their old LFTs would loop with the others' new ones
        bool everything = false;
    };

    explicit Agenda(EventLoop& loop) : alarm(loop) {}

    void look_at(Target device) {
        items_.devices.push_back(device);
        alarm.ring();
    }
    // The device is about to be read anyway, so no further pass is needed for it.
    void withdraw(Target device) { std::erase(items_.devices, device); }
    void doubt_route_to(Target device) {
        items_.routes.push_back(device);
        alarm.ring();
    }
    void revive(Target device) {
        items_.revived.push_back(device);
        look_at(device);
    }
    void abandon(SwitchId id) {
        items_.abandoned.push_back(id);
        alarm.ring();
    }
    void look_at_everything() {
        items_.everything = true;
        alarm.ring();
    }

    // These are kept apart from the items: they change no topology, so no transition gives way to them. With an index,
    // that one virtual port may have changed though its state has not.
    void look_at_virtual_ports(EndPortId owner, std::uint16_t index = 0, Duration delay = {}) {
        virtual_ports_.emplace(owner, index);
        alarm.ring_after(delay);
    }
    std::set<std::pair<EndPortId, std::uint16_t>> take_virtual_ports() { return std::exchange(virtual_ports_, {}); }

    [[nodiscard]] bool empty() const {
        return items_.devices.empty() && items_.routes.empty() && items_.abandoned.empty() && !items_.everything;
    }
    [[nodiscard]] const std::vector<Target>& devices() const { return items_.devices; }
    Items take() { return std::exchange(items_, {}); }

    // Starts a pass, also one with nothing to look at.
    Alarm alarm;

private:
    Items items_;
    std::set<std::pair<EndPortId, std::uint16_t>> virtual_ports_;
};

}  // namespace weft::sm
