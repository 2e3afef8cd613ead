// Two managers that are peers, on a small fat tree. `first` has the higher priority.
#pragma once

#include "sm/orders/site.hpp"
#include "system/campaign/slow_disk.hpp"

namespace weft::test {

class Pair : public Site {
protected:
    Pair() {
        for (Station& station : cluster.stations) {
            station.rereads_files = true;
            station.storage = std::make_unique<SlowDisk>(cluster.loop, station, 5ms);
        }
        cluster.make_peers();
    }

    void give_files(Station& station, Config config) const {
        station.config = std::move(config);
        station.config.priority = &station == &first ? 5 : 1;
    }
    void start_both(const Config& config = {}) {
        for (Station& station : cluster.stations) {
            give_files(station, config);
            start(station);
        }
        ASSERT_TRUE(first.is_master());
    }
    // It finds only what its disk held.
    void start(Station& station) {
        Cluster::kill(station);
        if (auto* disk = dynamic_cast<SlowDisk*>(station.storage.get())) disk->lose_pending();
        cluster.restart(station);
        calm_down();
    }
    void calm_down() {
        cluster.loop.run_for(5s);
        EXPECT_TRUE(cluster.settle());
    }
    std::string reload_with(Station& station, Config config) {
        give_files(station, std::move(config));
        return reload(cluster, station, station.config);
    }
    void split_network() { cluster.network.blocked = {{first.url, second.url}, {second.url, first.url}}; }
    void kill_first() {
        Cluster::kill(first);
        calm_down();
        ASSERT_TRUE(second.status().subnet_is_up) << second.log.text();
    }

    Station& first = cluster.add_station({}, cluster.host(0));
    Station& second = cluster.add_station({}, cluster.host(7));
};

}  // namespace weft::test
