// Tells the watchdog which SLs hosts use: between two switches, the one that a master last handed out.
#pragma once

#include "system/campaign/scene.hpp"

namespace weft::test {

class ServiceLevels {
public:
    explicit ServiceLevels(Scene& scene) : scene_(scene) {
        if (!scene.has_lanes) return;
        levels_.assign(scene.switches.size(), Indexed<SwitchId, Sl>(scene.switches.size()));
        scene.fabric.set_path_sls([this](PortRef from, Lid to) { return levels_[switch_of(from)][home_of(to)]; });
    }

    // Takes in what the masters have published. Returns whether SLs are changing or have just done so: then hosts
    // hold old and new ones, and no tables are safe for both.
    bool follow() {
        if (!scene_.has_lanes) return false;
        for (const Station& station : scene_.cluster.stations) {
            if (!station.is_master()) continue;
            const ManagerStatus status = station.status();
            const bool is_new = status.snapshot && take(*status.snapshot);
            const bool is_coming = status.plan && (!status.snapshot ||
                                                   !status.plan->routes->vls.shares_with(status.snapshot->routes->vls));
            if (is_new || is_coming) changed_ = scene_.now();
        }
        return scene_.now() < changed_ + blind_for;
    }

private:
    bool take(const Snapshot& snapshot) {
        const Topology& seen = *snapshot.topology;
        const auto own_id = [&](SwitchId id) {
            return scene_.topology[scene_.topology.find_node(seen.node_of(id).guid)].switch_id;
        };
        bool changed = false;
        for (const SwitchId from : seen.switches())
            for (const SwitchId to : seen.switches()) {
                if (!seen[from].present || !seen[to].present) continue;
                const Sl level = snapshot.routes->vls->sl_between(from, to);
                changed |= std::exchange(levels_[own_id(from)][own_id(to)], level) != level;
            }
        return changed;
    }

    [[nodiscard]] SwitchId switch_of(PortRef port) const {
        return scene_.topology[scene_.topology[port].end_port].attachment.id;
    }

    // The watchdog asks for one LID many times in a row.
    SwitchId home_of(Lid lid) {
        if (!holder_ || !scene_.fabric[holder_].holds(lid))
            for (const EndPortId id : scene_.topology.end_ports())
                if (scene_.fabric[scene_.topology[id].at].holds(lid)) holder_ = scene_.topology[id].at;
        return holder_ ? switch_of(holder_) : SwitchId{0};
    }

    Scene& scene_;
    Indexed<SwitchId, Indexed<SwitchId, Sl>> levels_;
    PortRef holder_;
    Instant changed_ = Instant::min();
};

}  // namespace weft::test
