// What happens to cables and devices.
#pragma once

#include "system/campaign/scene.hpp"

namespace weft::test {

class FabricFaults {
public:
    explicit FabricFaults(Scene& scene) : scene_(scene) {}

    void strike() {
        const PortRef cable = dice_.one_of(scene_.cables);
        switch (dice_.between(0, 9)) {
            case 0:
            case 1: return scene_.tell("cut {}", scene_.name(cable)), fabric_.cut(cable);
            case 2: return restore_some(2);
            case 3: return flap(cable);
            case 4: return reboot(dice_.one_of(scene_.nodes));
            case 5: return silence_one();
            case 6: return make_noise();
            case 7: return split();
            case 8: return swap_cables(cable, dice_.one_of(scene_.cables));
            default: return stray_set();
        }
    }

    void silence_one() {
        const NodeId node = dice_.one_of(scene_.nodes);
        scene_.tell("silence {}", scene_.topology.name(node));
        fabric_.silence(node);
    }

    // Unless it is healed, some cables may stay cut. But the fabric is one piece.
    void stop(bool heal) {
        scene_.cluster.loop.run_for(std::max(quiet_at_ - scene_.now(), Duration{}) + 1us);
        scene_.tell("the faults stop");
        fabric_.set_noise({});
        for (const NodeId node : scene_.nodes) fabric_.silence(node, false);
        if (heal) restore_some(1);
        while (scene_.piece_of(scene_.nodes.front()).size() < scene_.nodes.size()) restore_some(2);
    }

private:
    void flap(PortRef cable) {
        const Duration period = 1ms * dice_.between(5, 400);
        const unsigned times = dice_.between(1, 12);
        scene_.tell("flap {}, {} times in {} each", scene_.name(cable), times, readable(period));
        fabric_.flap(cable, period, times);
        quiet_at_ = std::max(quiet_at_, scene_.now() + (times * period));
    }

    void reboot(NodeId node) {
        const Duration downtime = dice_.moment();
        scene_.tell("reboot {} for {}", scene_.topology.name(node), readable(downtime));
        for (Station& station : scene_.cluster.stations)
            if (station.at.node == node) Cluster::kill(station);
        fabric_.reboot(node, downtime);
        quiet_at_ = std::max(quiet_at_, scene_.now() + downtime);
    }

    void make_noise() {
        const auto chance = [this] { return dice_.one_in(2) ? 0 : dice_.between(1, 15) / 100.0; };
        const sim::Noise noise{.loss = chance(), .duplication = chance(), .delay = chance(), .late_sets = chance()};
        scene_.tell("lose {}, duplicate {}, delay {}, hold up Sets {}", noise.loss, noise.duplication, noise.delay,
                    noise.late_sets);
        fabric_.set_noise(noise);
    }

    void split() {
        std::set<NodeId> side;
        for (const NodeId node : scene_.switches)
            if (dice_.one_in(2)) side.insert(node);
        for (const PortRef cable : scene_.cables) {
            if (!scene_.is_trunk(cable) || side.contains(cable.node) == side.contains(fabric_[cable].cable.node))
                continue;
            scene_.tell("split at {}", scene_.name(cable));
            fabric_.cut(cable);
        }
    }

    // Two hosts change places, which keeps the fabric whole. On several VLs, the watchdog would not know their SLs.
    void swap_cables(PortRef one, PortRef other) {
        if (one == other || fabric_[one.node].is_switch() || fabric_[other.node].is_switch() || scene_.has_lanes)
            return;
        scene_.tell("swap {} and {}", scene_.name(one), scene_.name(other));
        for (const Station& station : scene_.cluster.stations)
            if (station.at == one || station.at == other) scene_.blind_until = scene_.now() + blind_for;
        scene_.misdirected_until = scene_.now() + blind_for;
        const PortRef first = fabric_[one].cable, second = fabric_[other].cable;
        fabric_.connect(one, second, fabric_[one].rate);
        fabric_.connect(other, first, fabric_[other].rate);
    }

    // As from a tool in the wrong hands. None of these closes a loop, and none raises a trap.
    void stray_set() {
        const PortRef host = dice_.one_of(scene_.hosts).at(), leaf = fabric_[host].cable;
        sim::Device& device = fabric_.edit(leaf.node);
        const unsigned table = dice_.between(0, 3);
        if (const unsigned lid = fabric_.lid(host).value(); table == 0 && lid < device.lft.size()) {
            scene_.tell("a stray Set empties the LFT entry for {}", scene_.name(host));
            device.lft[lid] = no_port;
        } else if (table == 1) {
            scene_.tell("a stray Set empties the MFT of {}", scene_.topology.name(leaf.node));
            device.mft.clear();
        } else if (table == 2 && scene_.has_tenants) {
            scene_.tell("a stray Set gives a P_Key to {}", scene_.topology.name(host));
            std::vector<Pkey>& keys = fabric_.edit(host.node).ports[host.port].pkeys;
            if (std::ranges::count(keys, stray_pkey) == 0) keys.push_back(stray_pkey);
        } else if (table == 3 && scene_.has_lanes) {
            scene_.tell("a stray Set maps every SL to VL15 at {}", scene_.topology.name(leaf));
            wire::Sl2VlTable map;
            map.vls.fill(discard_vl);
            for (const PortNum input : device.ports.ids()) device.set_sl2vl(input, leaf.port, map);
        }
    }

    void restore_some(unsigned one_in) {
        for (const PortRef cable : scene_.cables) {
            if (!fabric_[cable].cut || !dice_.one_in(one_in)) continue;
            scene_.tell("restore {}", scene_.name(cable));
            fabric_.restore(cable);
        }
        for (const NodeId node : scene_.nodes) {
            if (!fabric_[node].silent || !dice_.one_in(one_in)) continue;
            scene_.tell("{} answers again", scene_.topology.name(node));
            fabric_.silence(node, false);
        }
    }

    Scene& scene_;
    Dice& dice_ = scene_.dice;
    sim::Fabric& fabric_ = scene_.fabric;
    Instant quiet_at_;
};

}  // namespace weft::test
