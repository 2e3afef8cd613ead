#include <gmock/gmock.h>

#include "routing/engines/torus/layout.hpp"
#include "routing/graph/helpers.hpp"

namespace weft {
namespace {

using namespace test;
using testing::HasSubstr;

// "<sw00-01>" in the text stands for that switch's GUID.
RoutingOptions with_layout(const Topology& topology, std::string text) {
    for (std::size_t open = 0; (open = text.find('<')) != std::string::npos;) {
        const std::size_t length = text.find('>') - open;
        text.replace(open, length + 1,
                     to_string(topology[node_named(topology, text.substr(open + 1, length - 1))].guid));
    }
    return {.qos = true, .torus = std::make_shared<TorusLayout>(value_of(read_torus_layout(text, "torus.conf")))};
}

class Torus : public testing::Test {
protected:
    [[nodiscard]] std::string path(const Routes& routes, std::string_view from, std::string_view to) const {
        std::string names(from);
        for (SwitchId at = switch_named(topology, from); at != switch_named(topology, to);) {
            at = topology.far_switch({at, routes.tables[at][lid_named(topology, to)]}).id;
            names += " " + topology.name(at).substr(2);
        }
        return names;
    }

    void expect_same_sls(const Routes& routes) const {
        const SwitchGraph graph(topology);
        for (const SwitchId a : graph.switches())
            for (const SwitchId b : graph.switches())
                ASSERT_EQ(routes.vls->sl_between(a, b), whole.vls->sl_between(a, b));
    }

    Topology topology = generated("torus 6x5 1 --shuffle-ports");
    const RoutingOptions options = with_layout(topology, R"(torus 6 5 1
        xp_link <sw00-00> <sw01-00>
        ym_link <sw00-00> <sw00-04>
        next_seed
        xm_link <sw03-02> <sw02-02>
        yp_link <sw03-02> <sw03-03>
        x_dateline -3
        y_dateline +3)");
    const Routes whole = sound_routes("torus-2QoS", topology, options);
};

TEST_F(Torus, PutsDatelinesInTheSlAndQosInItsTopBit) {
    const auto sl = [&](auto a, auto b) {
        return whole.vls->sl_between(switch_named(topology, a), switch_named(topology, b)).value();
    };
    EXPECT_EQ(path(whole, "sw01-01", "sw03-03"), "sw01-01 02-01 03-01 03-02 03-03");
    EXPECT_EQ(sl("sw01-01", "sw04-03"), 0);
    EXPECT_EQ(sl("sw05-01", "sw01-01"), 1);
    EXPECT_EQ(sl("sw05-04", "sw00-00"), 3);

    const PortRef along_y = cable_between(topology, "sw00-00", "sw00-01");
    const SwitchId at = topology[along_y.node].switch_id;
    EXPECT_EQ(whole.vls->vl_for(topology, at, management_port, along_y.port, Sl{2}), Vl{1});
    EXPECT_EQ(whole.vls->vl_for(topology, at, management_port, along_y.port, Sl{8 + 2}), Vl{5});
    EXPECT_EQ(whole.vls->free_sl_bits, 8);
}

TEST_F(Torus, GoesTheLongWayRoundAFailedLinkAndNamesIt) {
    topology.disconnect(cable_between(topology, "sw01-01", "sw02-01"));
    const Routes routes = sound_routes("torus-2QoS", topology, options);
    EXPECT_EQ(path(routes, "sw01-01", "sw03-02"), "sw01-01 00-01 05-01 04-01 03-01 03-02");
    EXPECT_THAT(routes.warnings.at(0).cause, HasSubstr("no cable between sw01-01 and sw02-01"));
    expect_same_sls(routes);
}

TEST_F(Torus, KeepsItsSlsWhicheverSwitchFails) {
    for (const SwitchId failed : topology.switches()) {
        const Topology before = topology;
        topology.set_present(failed, false);
        expect_same_sls(sound_routes("torus-2QoS", topology, options));
        topology = before;
    }
}

TEST_F(Torus, TurnsEarlyBeforeFailedSwitchesInTheLastDimension) {
    for (const char* failed : {"sw03-01", "sw03-02"}) topology.set_present(switch_named(topology, failed), false);
    EXPECT_EQ(path(sound_routes("torus-2QoS", topology, options), "sw01-01", "sw03-03"),
              "sw01-01 02-01 02-02 02-03 03-03");
}

TEST_F(Torus, SaysWhyItDeclines) {
    EXPECT_THAT(refusal("torus-2QoS", topology, {.qos = true}), HasSubstr("--torus_config"));
    EXPECT_THAT(refusal("torus-2QoS", topology, {.torus = options.torus}), HasSubstr("-Q"));
    EXPECT_THAT(refusal("torus-2QoS", generated("torus 6x5 1 --seed 9"), options), HasSubstr("no seed of torus.conf"));
    const auto wrong = with_layout(topology, "torus 5 6 1\nxp_link <sw00-00> <sw01-00>\nyp_link <sw00-00> <sw00-01>");
    EXPECT_THAT(refusal("torus-2QoS", topology, wrong), HasSubstr("does not fit the 5x6x1 grid"));
    topology.disconnect(cable_between(topology, "sw01-01", "sw02-01"));
    topology.disconnect(cable_between(topology, "sw04-01", "sw05-01"));
    EXPECT_THAT(refusal("torus-2QoS", topology, options), HasSubstr("cut a line"));
}

TEST(TorusOfThreeDimensions, DeclinesOrIsSafeUnderAnyDamage) {
    const Topology whole = generated("torus 5x4x3 1 --shuffle-ports");
    const RoutingOptions options = with_layout(whole, R"(torus 5 4 3
        xp_link <sw00-00-00> <sw01-00-00>
        yp_link <sw00-00-00> <sw00-01-00>
        ym_link <sw00-00-00> <sw00-03-00>
        zp_link <sw00-00-00> <sw00-00-01>)");
    std::mt19937 random(1);
    int routed = 0;
    for (int round = 0; round < 60; ++round) {
        Topology topology = whole;
        for (int cut = 0; cut < round % 4; ++cut) topology.disconnect(random_cable(topology, random));
        for (int lost = 0; lost < round % 3; ++lost) topology.set_present(SwitchId{random() % 60}, false);
        const auto routes = find_engine("torus-2QoS")->route(topology, options);
        if (routes) expect_sound(topology, *routes);
        routed += routes ? 1 : 0;
    }
    EXPECT_GT(routed, 25);
}

TEST(TorusPortOrder, DecidesWhichHostTakesWhichParallelCable) {
    Topology topology = generated("mesh 2 3");
    topology.connect(port_named(topology, "sw00", 3), port_named(topology, "sw01", 3),
                     topology[port_named(topology, "sw00", 4)].link);
    const auto port_to_first_host = [&](std::string_view order) {
        const auto options = with_layout(topology, fmt::format("mesh 2 1 1\nxp_link <sw00> <sw01>\n{}", order));
        const Routes routes = sound_routes("torus-2QoS", topology, options);
        return routes.tables[switch_named(topology, "sw01")][lid_named(topology, "node00000")];
    };
    EXPECT_NE(port_to_first_host(""), port_to_first_host("port_order 2 1"));
}

TEST(TorusFile, ReadsWhatPeopleType) {
    const TorusLayout layout = value_of(read_torus_layout(
        "\xEF\xBB\xBF# hall B\r\n\r\nMESH\t3T 4 1 (two rows)\r\nXP_link 0x10 17 # east\r\nym_link 0x10 0x12\r\n"
        "portgroup_max_ports 20\r\nport_order 7 8 7 first\r\nmax_changes 4\r\nnext_seed",
        "f"));
    EXPECT_THAT(layout.axes, testing::ElementsAre(Axis{3, true}, Axis{4, false}, Axis{1, false}));
    ASSERT_EQ(layout.seeds.size(), 1U);
    EXPECT_EQ(layout.seeds[0].neighbours.at(0).second, Guid{17});
    EXPECT_EQ(layout.seeds[0].neighbours.at(1).first.sign, -1);
    EXPECT_THAT(layout.port_order, testing::ElementsAre(PortNum{7}, PortNum{8}));
    EXPECT_EQ(layout.max_changes, 4U);
}

TEST(TorusFile, NamesTheLineAndCauseOfAMistake) {
    const std::vector<std::tuple<std::string, std::size_t, std::string>> cases{
        {"", 0, "no shape"},
        {"torus 5 1 1", 0, "no seed"},
        {"xp_link 1 2", 1, "before the shape"},
        {"torus 6 6", 1, "lacks a size for z"},
        {"torus 6 six 1", 1, "\"six\" is not a size"},
        {"torus 999 999 999", 1, "is not a size for y"},
        {"torus 5 5 1\nxp_lnk 1 2", 2, "not a keyword"},
        {"torus 5 5 1\nzp_link 1 2", 2, "has size 1"},
        {"torus 5 5 1\nxp_link 1 2\nyp_link 3 4", 3, "starts at"},
        {"torus 5 5 1\nxp_link 1 2\nyp_link 1 2", 3, "contradicts"},
        {"torus 5 5 1\n\nxp_link 1 2\nnext_seed", 3, "needs yp_link or ym_link"},
        {"torus 4 1 1\nxp_link 1 2", 2, "ring of 4"}};
    for (const auto& [text, line, cause] : cases) {
        const Result<TorusLayout> layout = read_torus_layout(text, "f");
        ASSERT_FALSE(layout) << text;
        EXPECT_EQ(layout.error().place.line, line) << text;
        EXPECT_THAT(layout.error().cause, HasSubstr(cause));
    }
}

}  // namespace
}  // namespace weft
