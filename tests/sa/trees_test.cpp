#include <gmock/gmock.h>

#include <random>

#include "routing/multicast/trees.hpp"
#include "support/administered.hpp"
#include "verify/multicast.hpp"

namespace weft::test {
namespace {

constexpr Lid group = first_multicast_lid;

struct Grove {
    explicit Grove(std::string_view recipe) : topology(generated(recipe)), routes(routed(topology)) {
        for (const EndPortId id : topology.end_ports())
            if (topology.is_host(id)) hosts.push_back(id);
    }

    MulticastTrees::Update update() { return trees.update(topology, routes->backbones); }
    [[nodiscard]] MulticastVerdict verdict(const Mfts& tables, Lid lid = group) const {
        return verify_multicast(topology, *routes, tables, lid, trees.members(lid));
    }
    void join_all() {
        for (const EndPortId host : hosts) trees.join(group, host, true);
        update();
    }
    [[nodiscard]] std::vector<SwitchPort> entries(Lid lid = group) const {
        std::vector<SwitchPort> found;
        for (const SwitchId id : topology.switches())
            for (const PortNum port : trees.tables()[id].ports(lid)) found.push_back({id, port});
        return found;
    }

    Topology topology;
    std::shared_ptr<const Routes> routes;
    std::vector<EndPortId> hosts;
    MulticastTrees trees;
};

TEST(MulticastTrees, StayPerfectAndMinimalThroughJoinsLeavesAndFaults) {
    for (const char* recipe : {"fattree3 6 --fail-links 5", "torus 4x4 2", "ring 5 2"}) {
        Grove grove(recipe);
        std::mt19937 random(1);
        for (int step = 1; step <= 300; ++step) {
            const Lid lid = group + (random() % 3 * 20);
            const EndPortId port{random() % grove.topology.end_ports().size()};
            random() % 2 == 0 ? grove.trees.leave(lid, port) : grove.trees.join(lid, port, random() % 3 != 0);
            if (step == 200) {
                const SwitchId id{grove.routes->backbones[0][SwitchId{0}] == no_port ? 1 : 0};
                grove.topology.disconnect(grove.topology.port_of({id, grove.routes->backbones[0][id]}));
                grove.routes = routed(grove.topology);
            }
            for (const Lid laid : grove.update().groups)
                ASSERT_TRUE(grove.verdict(grove.trees.tables(), laid).is_perfect()) << recipe << " step " << step;
        }
        for (const SwitchPort entry : grove.entries()) {
            Mfts fewer = grove.trees.tables();
            fewer.edit(entry.id).set(group, entry.port, false);
            EXPECT_GT(grove.verdict(fewer).missed_pairs, 0U) << recipe << ": an entry is not needed";
        }
    }
}

TEST(MulticastTrees, AJoinBesideAMemberChangesOneSwitchAndEmptyGroupsCostNothing) {
    Grove grove("fattree3 6");
    grove.join_all();
    grove.trees.leave(group, grove.hosts[0]);
    grove.update();
    const Mfts before = grove.trees.tables();
    grove.trees.join(group, grove.hosts[0], true);
    grove.update();
    for (const SwitchId id : grove.topology.switches())
        EXPECT_EQ(before.shares_with(grove.trees.tables(), id), id != grove.topology[grove.hosts[0]].attachment.id);

    for (const EndPortId host : grove.hosts) grove.trees.leave(group, host);
    grove.update();
    for (const SwitchId id : grove.topology.switches()) EXPECT_TRUE(grove.trees.tables()[id].blocks().empty());
}

TEST(MulticastTrees, EndAtASwitchWithoutRoomAndSaySo) {
    Grove grove("fattree3 4");
    const SwitchId leaf = grove.topology[grove.hosts[0]].attachment.id;
    grove.topology.edit(leaf).mft_capacity = 32;
    for (const EndPortId host : grove.hosts) grove.trees.join(group + 32, host, true);
    EXPECT_EQ(grove.update().cut_short.at(group + 32), leaf);
    EXPECT_TRUE(grove.trees.tables()[leaf].blocks().empty());
    const std::size_t all = grove.hosts.size(), rest = all - 2;
    EXPECT_EQ(grove.verdict(grove.trees.tables(), group + 32).missed_pairs, (all * (all - 1)) - (rest * (rest - 1)));
}

TEST(MulticastTrees, KeepOffSpinesThatHaveNoTable) {
    Grove grove("fattree3 4");
    grove.join_all();
    for (const SwitchPort entry : grove.entries())
        if (grove.topology.name(entry.id).starts_with("spine")) grove.topology.edit(entry.id).mft_capacity = 0;
    grove.routes = routed(grove.topology);
    EXPECT_THAT(grove.update().groups, testing::ElementsAre(group));
    EXPECT_TRUE(grove.verdict(grove.trees.tables()).is_perfect());
}

TEST(MulticastVerifier, FindsLoopsStraysAndCablesOffTheBackbones) {
    Grove grove("ring 4 1");
    grove.join_all();
    Mfts ring = grove.trees.tables();
    for (const SwitchId id : grove.topology.switches())
        for (const PortNum port : grove.topology.node_of(id).external_ports())
            if (grove.topology.far_switch({id, port})) ring.edit(id).set(group, port, true);
    EXPECT_TRUE(grove.verdict(ring).loops);
    EXPECT_TRUE(grove.verdict(ring).leaves_backbones);

    grove.trees.join(group, grove.hosts[0], false);
    EXPECT_EQ(grove.verdict(grove.trees.tables()).strays, 1U);
}

}  // namespace
}  // namespace weft::test
