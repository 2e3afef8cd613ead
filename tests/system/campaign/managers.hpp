// A seed's managers, and what happens to their processes.
#pragma once

#include <map>

#include "support/pausable_process.hpp"
#include "system/campaign/scene.hpp"
#include "system/campaign/slow_disk.hpp"

namespace weft::test {

class Managers {
public:
    Managers(Scene& scene, std::shared_ptr<const PartitionPolicy> partitions) : scene_(scene) {
        std::vector<PortRef> seats;
        for (const EndPortId id : scene.topology.end_ports())
            if (const PortRef at = scene.topology[id].at;
                scene.topology.is_host(id) || scene.fabric[at.node].switch_info.enhanced_port0)
                seats.push_back(at);
        Config config = random_config();
        config.partitions = std::move(partitions);
        if (scene.has_virtual_ports) config.virtual_ports.mode = VirtualPortOptions::manage;
        const bool pausable = dice_.one_in(3);
        for (unsigned count = dice_.between(1, 3); count > 0 && !seats.empty(); --count) {
            const PortRef at = dice_.one_of(seats);
            std::erase(seats, at);
            config.priority = dice_.between(0, 2);
            scene.tell("{}: start a manager of priority {} at {}", scene.recipe, config.priority,
                       scene.topology.name(at));
            Station& station = pausable ? cluster_.start_pausable(config, at) : cluster_.start(config, at);
            Cluster::kill(station);
            station.rereads_files = true;
            station.storage = std::make_unique<SlowDisk>(cluster_.loop, station);
        }
        // A peer takes no policy from its files at a takeover, which the checks of partitions count on.
        if (cluster_.stations.size() > 1 && !scene.has_tenants && !dice_.one_in(3)) cluster_.make_peers();
        for (Station& station : cluster_.stations) cluster_.restart(station);
    }

    [[nodiscard]] bool are_peers() const { return !cluster_.stations.front().url.empty(); }

    void disturb(Station& station) {
        if (!scene_.fabric[station.at.node].powered) return;
        if (station.is_paused() && !dice_.one_in(4)) return resume(station);
        if (station.daemon && station.process && dice_.one_in(2)) return pause(station);
        if (!station.daemon || station.finished || dice_.one_in(3)) return restart(station);
        if (dice_.one_in(2)) {
            scene_.tell("stop the manager at {}", scene_.name(station));
            station.manager().stop();
            stopping_.insert(&station);
        } else {
            scene_.tell("kill the manager at {}", scene_.name(station));
            Cluster::kill(station);
        }
    }

    // Some may stay dead, but not all.
    void stop_faults() {
        for (Station* station : stopping_) Cluster::kill(*station);
        for (Station& station : cluster_.stations) {
            if (station.is_paused()) resume(station);
            const bool is_last_hope =
                std::ranges::none_of(cluster_.stations, [](auto& any) { return any.daemon != nullptr; });
            if (!station.daemon && (is_last_hope || dice_.one_in(2))) restart(station);
        }
    }

    // A master that is paused, or was just now, does not count: it must look for a rival before it writes.
    [[nodiscard]] bool two_masters_meet() const {
        const auto may_write = [this](const Station& station) {
            const auto resumed = resumed_.find(&station);
            return !station.is_paused() && (resumed == resumed_.end() || scene_.now() > resumed->second + 100ms) &&
                   station.is_master();
        };
        for (const Station& one : cluster_.stations)
            for (const Station& other : cluster_.stations)
                if (&one < &other && may_write(one) && may_write(other) &&
                    std::ranges::count(scene_.piece_of(one.at.node), other.at.node) > 0)
                    return true;
        return false;
    }

    [[nodiscard]] std::string wrong_roles(const Station& master) const {
        const auto rank = [this](const Station& station) {
            return std::pair(station.config.priority, ~scene_.fabric[station.at].guid.value());
        };
        for (const Station& station : cluster_.stations)
            if (station.daemon && &station != &master &&
                (station.status().state != wire::SmState::standby || rank(station) > rank(master)))
                return fmt::format("the manager at {} has the wrong role", scene_.name(station));
        return "";
    }

private:
    Config random_config() {
        constexpr std::array engines{"updn", "minhop", "nue", "sssp", "ftree"};
        constexpr std::array lane_engines{"auto", "lash", "dfsssp", "nue"};
        Config config;
        config.lmc = dice_.one_in(6) ? 1 : 0;
        if (scene_.has_lanes) {
            config.routing.qos = true;
            config.routing.nue_max_vls = 0;
            config.routing.engines = {dice_.one_of(lane_engines)};
        } else if (dice_.one_in(4)) {
            config.routing.engines = {dice_.one_of(engines)};
        }
        return config;
    }

    void restart(Station& station) {
        scene_.tell("restart the manager at {}", scene_.name(station));
        Cluster::kill(station);
        if (station.process) station.process->on_write = nullptr;
        dynamic_cast<SlowDisk&>(*station.storage).lose_pending();
        cluster_.restart(station);
        stopping_.erase(&station);
    }

    // Half of the pauses last long enough for a standby to take over.
    void pause(Station& station) {
        scene_.tell("pause the manager at {}", scene_.name(station));
        paused_[&station] = scene_.now();
        Cluster::pause(station);
        if (dice_.one_in(2)) cluster_.loop.run_for(4s);
    }

    void resume(Station& station) {
        scene_.tell("resume the manager at {}", scene_.name(station));
        resumed_[&station] = scene_.now();
        if (was_replaced(station))
            station.process->on_write = [this, &station, term = station.status().term] {
                if (station.status().term == term)
                    scene_.violate(fmt::format("the manager at {} writes after it was replaced", scene_.name(station)));
            };
        Cluster::resume(station);
    }

    // It was master of the subnet, and during its pause another has made itself the SM of this one's port.
    [[nodiscard]] bool was_replaced(const Station& station) const {
        const wire::PortInfo& port = scene_.fabric[station.at].info;
        return station.daemon && station.status().subnet_is_up && scene_.now() - paused_.at(&station) > 1s &&
               port.sm_lid.is_unicast() && port.sm_lid != port.lid;
    }

    Scene& scene_;
    Dice& dice_ = scene_.dice;
    Cluster& cluster_ = scene_.cluster;
    std::set<Station*> stopping_;
    std::map<const Station*, Instant> paused_, resumed_;
};

}  // namespace weft::test
