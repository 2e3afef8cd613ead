// Hosts with several rails in the API, and the running fabric against its plan.
#include "api/served.hpp"
#include "config/cabling/plan_file.hpp"
#include "support/fabrics.hpp"
#include "support/process.hpp"

namespace weft {
namespace {

// Hosts gpu1 to gpu3, each with one rail on leaf0000 and one on leaf0001.
Topology with_two_rails() {
    Topology topology = test::generated("fattree2 2 3 3");
    for (std::size_t at = 0; at < 6; ++at)
        topology.describe(NodeId{at}, fmt::format("gpu{} mlx5_{}", 1 + (at % 3), at / 3));
    return topology;
}

class TwoRails : public testing::Test, protected test::Served {
protected:
    TwoRails() : Served(with_two_rails()) {}
    void start_with(const std::string& options) {
        write(test::options_path, options);
        bring_up();
    }
};

TEST_F(TwoRails, AHostOrAListStandsWhereverANodeDoes) {
    start_with("perfmgr TRUE\n");
    EXPECT_EQ(post("/v1/counters/sweep").verdict(), "200");
    EXPECT_EQ(get("/v1/links", {{"node", "gpu2"}})["total"], 2);
    EXPECT_EQ(get("/v1/links", {{"node", "gpu[1-2],leaf000[0-1]:4,leaf0000:1"}})["total"], 6);
    EXPECT_EQ(get("/v1/nodes", {{"search", "gpu[2-3]"}})["total"], 4);
    EXPECT_EQ(get("/v1/counters", {{"node", "gpu[1,3]"}})["total"], 4);
    EXPECT_EQ(get("/v1/balance", {{"node", "leaf[0000-0001]"}})["total"], 2);
    EXPECT_EQ(get("/v1/node", {{"name", "gpu2"}})["others"].at(0)["node"]["name"], "gpu2 mlx5_1");
    EXPECT_EQ(get("/v1/history", {{"port", "gpu2"}})["others"].at(0)["at"]["node"], "gpu2 mlx5_1");
    EXPECT_EQ(get("/v1/path", {{"from", "gpu2"}, {"to", "gpu3"}})["others"].at(0)["to"]["node"], "gpu3 mlx5_1");
    EXPECT_EQ(get("/v1/links", {{"node", "gpu[1-4]"}}).verdict(), "404 E3102");

    fabric.cut(test::port_named(topology(), "gpu3 mlx5_0", 1));
    expect_calm();
    const test::Reply path = get("/v1/path", {{"from", "gpu2"}, {"to", "gpu3"}});
    EXPECT_EQ(path["from"]["node"], "gpu2 mlx5_1");
    EXPECT_EQ(path["failures"].size(), 1U);
}

TEST_F(TwoRails, AListIsDrainedWholeOrNotAtAll) {
    start_with("");
    EXPECT_EQ(post("/v1/drain", {{"target", "spine0000"}}).verdict(), "200");
    EXPECT_EQ(post("/v1/drain", {{"target", "spine[0000-0002]"}}).status, 409);
    EXPECT_EQ(get("/v1/status")["drains"].size(), 1U);
    EXPECT_EQ(post("/v1/drain", {{"target", "spine[0000-0001]"}}).verdict(), "200");
    EXPECT_EQ(get("/v1/status")["drains"].size(), 2U);
    EXPECT_EQ(post("/v1/undrain", {{"target", "spine[0000-0002]"}}).verdict(), "200");
    EXPECT_EQ(get("/v1/status")["drains"].size(), 0U);
}

TEST_F(TwoRails, SlurmGetsEachHostOnceEvenIfItLacksARail) {
    fabric.cut(test::port_named(topology(), "gpu3 mlx5_0", 1));
    start_with("");
    const std::string text = get("/v1/export", {{"format", "slurm"}}).text;
    EXPECT_THAT(text, testing::HasSubstr("SwitchName=leaf0001 Nodes=gpu1,gpu2,gpu3\n"));
    EXPECT_EQ(test::occurrences(text, "gpu"), 3U) << text;
    EXPECT_EQ(test::occurrences(text, "leaf0000"), 0U) << text;
}

TEST_F(TwoRails, AreHeldAgainstThePlanThatWasLastLoaded) {
    const std::string plan = write_cabling_plan(plan_of(topology()));
    const std::string map = "node_name_map_name /names\n";
    write("/names", fmt::format("{} \"left\"\n", topology()[node("leaf0000")].guid));
    start_with(map);
    EXPECT_TRUE(get("/v1/cabling")["plan"].is_null());
    EXPECT_EQ(get("/v1/cabling/fabric")["own_descriptions"].front(), "leaf0000");

    write(test::options_path, map + "cabling_plan_file /plan\n");
    write("/plan", plan);
    EXPECT_EQ(post("/v1/reload").verdict(), "200");
    EXPECT_EQ(get("/v1/cabling")["agrees"], true);
    EXPECT_EQ(get("/v1/cabling")["notes"].size(), 0U);

    write("/plan", absl::StrReplaceAll(plan, {{"leaf0000,2,", "left,3,"}, {"leaf0000,3,", "left,2,"}}));
    EXPECT_EQ(post("/v1/reload").verdict(), "200");
    fabric.cut(test::port_named(topology(), "leaf0001", 4));
    expect_calm();
    const test::Reply reply = get("/v1/cabling");
    ASSERT_EQ(reply["total"], 2) << reply.text;
    EXPECT_EQ(reply["differences"][0]["kind"], "missing");
    EXPECT_EQ(reply["differences"][1]["remedy"], "Swap the cables in ports 2 and 3 of left.");

    write("/plan", "nonsense");
    EXPECT_EQ(post("/v1/reload").status, 409);
    EXPECT_EQ(get("/v1/cabling")["total"], 2);
    bring_up();
    EXPECT_EQ(get("/v1/cabling")["agrees"], false);
    EXPECT_EQ(get("/v1/cabling")["errors"].at(0)["code"], "E3123");
}

}  // namespace
}  // namespace weft
