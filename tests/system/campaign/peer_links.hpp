// What happens to the network between managers that are peers.
#pragma once

#include "support/cluster.hpp"
#include "system/campaign/dice.hpp"

namespace weft::test {

inline void mend_peer_links(Cluster& cluster) {
    cluster.network.delay = 100us;
    cluster.network.loses_one_in = 0;
    cluster.network.blocked.clear();
}

// Returns what it did.
inline std::string disturb_peer_links(Cluster& cluster, Dice& dice) {
    PeerNetwork& network = cluster.network;
    const std::string one = dice.one_of(cluster.stations).url, other = dice.one_of(cluster.stations).url;
    switch (dice.between(0, 4)) {
        case 0: return fmt::format("peers lose one message in {}", network.loses_one_in = dice.between(2, 20));
        case 1: return fmt::format("peers' messages take {}", readable(network.delay = dice.moment() / 3));
        case 2: network.blocked.emplace(one, other); return fmt::format("{} cannot call {}", one, other);
        case 3:
            for (const Station& station : cluster.stations)
                network.blocked.insert({{one, station.url}, {station.url, one}});
            return one + " is cut off from its peers";
        default: mend_peer_links(cluster); return "the peers' links are mended";
    }
}

}  // namespace weft::test
