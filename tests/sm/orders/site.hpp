// A small fat tree with one manager, and what the tests of orders have in common.
#pragma once

#include <gmock/gmock.h>

#include "store/folder_storage.hpp"
#include "support/config_files.hpp"
#include "support/orders.hpp"

namespace weft::test {

class Site : public testing::Test {
protected:
    // Hosts 1 and `other` are the members of partition 0x10.
    [[nodiscard]] Config with_tenant(std::optional<std::size_t> other, const std::string& flags = "") const {
        const std::string members = to_string(cluster.fabric[cluster.host(1)].guid) +
                                    (other ? ", " + to_string(cluster.fabric[cluster.host(*other)].guid) : "");
        return configured(flags, {{partitions_path, fmt::format("Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"
                                                                "tenant=0x10, defmember=full : {};\n",
                                                                members)}});
    }
    [[nodiscard]] bool is_tenant(std::size_t host) const {
        return cluster.fabric[cluster.host(host)].pkey_index(Pkey{0x10}).has_value();
    }
    Station& bring_up(Config config = {}, std::size_t host = 0) {
        Station& station = cluster.start(std::move(config), cluster.host(host));
        cluster.loop.run_for(3s);
        EXPECT_TRUE(cluster.settle());
        return station;
    }
    // With a real cache folder from now on. False if the manager does not settle.
    bool restart_on_folder(Station& station, const std::filesystem::path& folder) {
        Cluster::kill(station);
        station.storage = std::make_unique<FolderStorage>(folder, cluster.loop, station.log.log());
        cluster.restart(station);
        return cluster.settle();
    }
    [[nodiscard]] Drain drain_of(std::string_view name, unsigned port = 0) const {
        return {cluster.fabric[cluster.node(name)].node_info.node_guid, PortNum{port}};
    }
    // How many routes to hosts leave by this port.
    [[nodiscard]] std::size_t routes_through(std::string_view name, unsigned port) const {
        std::size_t count = 0;
        for (std::size_t host = 0; host < 8; ++host)
            count += cluster.fabric[cluster.node(name)].route(cluster.fabric.lid(cluster.host(host))) == PortNum{port};
        return count;
    }

    // Each leaf has hosts on ports 1 and 2, and spines on ports 3 and 4.
    Cluster cluster{"fattree2 4 2 2"};
};

}  // namespace weft::test
