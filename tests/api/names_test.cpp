// What the API makes of the descriptions that devices give themselves.
#include "api/served.hpp"
#include "sim/served/console.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using testing::HasSubstr;
using testing::Not;

Topology with_namesakes() {
    Topology topology = test::generated("fattree2 4 2 2");
    for (const auto& [name, text] : {std::pair("spine0000", "twin"),
                                     {"spine0001", "twin"},
                                     {"node00002", "Mellanox Technologies Aggregation Node"},
                                     {"node00003", "Aggregation Node"},
                                     {"node00004", "localhost.localdomain mlx5_0"},
                                     {"node00006", "leaf0000:3"},
                                     {"node00007", " HCA-1"}})
        topology.describe(test::node_named(topology, name), text);
    return topology;
}

class Namesakes : public testing::Test, protected test::Served {
protected:
    Namesakes() : Served(with_namesakes()) {}
    void SetUp() override { bring_up(); }

    std::string spine(std::size_t which) {
        const PortRef uplink{node("leaf0000"), PortNum{3 + which}};
        return fmt::format("twin ({})", topology()[topology()[uplink].peer.node].guid);
    }
};

TEST_F(Namesakes, EveryNameThatIsListedLeadsBackToItsNode) {
    const test::Reply all = get("/v1/nodes");
    ASSERT_EQ(all["nodes"].size(), 14U);
    for (const test::Json& each : all["nodes"])
        EXPECT_EQ(get("/v1/node", {{"name", each["name"]}})["node"]["guid"], each["guid"]) << each["name"];
    EXPECT_EQ(get("/v1/node", {{"name", spine(0)}})["node"]["description"], "twin");
    EXPECT_EQ(get("/v1/node", {{"name", "leaf0000:3"}})["node"]["name"], "leaf0000");
}

TEST_F(Namesakes, AreToldApartInTheLogTheMetricsAndOrders) {
    const test::Reply refused = post("/v1/drain", {{"target", "twin"}});
    EXPECT_EQ(refused.verdict(), "404 E4013");
    EXPECT_THAT(refused.text, testing::AllOf(HasSubstr(spine(0)), HasSubstr(spine(1))));

    EXPECT_EQ(post("/v1/drain", {{"target", spine(1) + ":1"}}).verdict(), "200");
    EXPECT_EQ(get("/v1/status")["drains"].at(0)["node"], spine(1));
    EXPECT_GE(logged(spine(1) + " port 1"), 1U) << station().log.text();
    EXPECT_THAT(get("/metrics").text, HasSubstr('"' + spine(1) + '"'));
    EXPECT_THAT(get("/v1/export", {{"format", "graphviz"}}).text, HasSubstr(spine(0)));
}

TEST_F(Namesakes, ANameLosesItsGuidWhenItsNamesakeIsRenamed) {
    const std::string first = spine(0);
    fabric.set_description(topology()[PortRef{node("leaf0000"), PortNum{4}}].peer.node, "other");
    EXPECT_EQ(post("/v1/sweep").verdict(), "200");
    EXPECT_EQ(get("/v1/node", {{"name", first}})["node"]["name"], "twin");
}

TEST_F(Namesakes, HostsThatCallThemselvesAggregationNodesStillGuardTheirLeaf) {
    EXPECT_EQ(get("/v1/status")["fabric"]["hosts"], 8);
    EXPECT_EQ(post("/v1/drain", {{"target", "leaf0001"}}).status, 409);
}

TEST_F(Namesakes, TheSimulatorsConsoleTakesTheSameNames) {
    const auto shown = sim::run_command(fabric, fmt::format("Dump \"{}\"", spine(1)));
    ASSERT_TRUE(shown) << to_string(shown.error());
    EXPECT_THAT(*shown, testing::StartsWith('"' + spine(1)));
    EXPECT_THAT(sim::run_command(fabric, "Dump twin").error().cause, HasSubstr(spine(1)));
}

TEST_F(Namesakes, SlurmGetsOnlyHostNames) {
    const std::string text = get("/v1/export", {{"format", "slurm"}}).text;
    EXPECT_THAT(text, HasSubstr("SwitchName=leaf0002 Nodes=node00005\n"));
    EXPECT_THAT(text, Not(testing::AnyOf(HasSubstr("localhost"), HasSubstr("HCA-1"), HasSubstr("Mellanox"))));
    EXPECT_THAT(text, HasSubstr("SwitchName=twin_"));
}

}  // namespace
}  // namespace weft
