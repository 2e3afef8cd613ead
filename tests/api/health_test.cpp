// Every output shows the one list.
#include "api/served.hpp"

namespace weft::test {
namespace {

TEST(HealthApi, AllOutputsAgreeOnAHostThatIsGoneSinceBeforeARestart) {
    Served served("fattree2 3 2 2");
    served.bring_up();
    EXPECT_EQ(served.get("/v1/status")["health"]["verdict"], "well");
    served.fabric.cut(served.host(3));
    served.loop.run_for(1s);
    served.restart(served.station());
    ASSERT_TRUE(served.settle());

    const Reply status = served.get("/v1/status"), findings = served.get("/v1/findings", {{"severity", "fault"}});
    EXPECT_EQ(status["health"]["verdict"], "faults");
    EXPECT_EQ(status["health"]["findings"], findings["findings"]);
    ASSERT_EQ(findings["total"], 1);
    EXPECT_EQ(findings["findings"][0]["id"], "W7503:node00003");
    EXPECT_EQ(status["fabric"]["down"], 1);
    EXPECT_EQ(served.get("/v1/links", {{"state", "down"}})["links"].at(0)["to"]["node"], "node00003");
    EXPECT_EQ(served.get("/v1/hosts", {{"trouble", "true"}})["hosts"].at(0)["name"], "node00003");
    EXPECT_EQ(served.get("/v1/hosts", {{"hosts", "node0000[2-4]"}})["unwell"], 1);
    EXPECT_EQ(served.get("/v1/hosts/node00003")["rails"][0]["state"], "down");
    EXPECT_EQ(served.get("/v1/hosts/node0000").verdict(), "404 E8214");
    EXPECT_THAT(
        served.get("/metrics").text,
        testing::AllOf(testing::HasSubstr(R"(weft_finding{id="W7503:node00003",code="W7503",severity="warning")"),
                       testing::HasSubstr(R"(peer="node00003",peer_port="1",state="down"} 1)")));

    EXPECT_EQ(served.post("/v1/findings/accept", {{"finding", "W7503,W7504"}}).verdict(), "404 E8214");
    EXPECT_EQ(served.post("/v1/findings/unaccept", {{"finding", "all"}}).verdict(), "409 E7552");
    EXPECT_EQ(served.post("/v1/findings/accept", {{"finding", "W7503:node00003"}}).verdict(), "200");
    EXPECT_EQ(served.get("/v1/status")["health"]["verdict"], "well");
    EXPECT_EQ(served.get("/v1/links", {{"state", "trouble"}})["total"], 0);
}

TEST(HealthApi, AnOddityIsAcceptedAndTakenBack) {
    Served served("fattree2 6 1 4 --fail-links 4");
    served.bring_up();
    EXPECT_EQ(served.get("/v1/findings")["summary"], "1 trunk lacks cables");
    EXPECT_EQ(served.post("/v1/findings/accept", {{"finding", "all"}}).verdict(), "200");
    EXPECT_EQ(served.get("/v1/findings")["verdict"], "well");
    EXPECT_EQ(served.post("/v1/findings/unaccept", {{"finding", "w7522"}}).verdict(), "200");
    EXPECT_EQ(served.get("/v1/findings")["verdict"], "faults");
    EXPECT_EQ(served.post("/v1/sweeping", {{"enabled", "false"}}).verdict(), "200");
    served.loop.run_for(1s);
    EXPECT_EQ(served.get("/v1/hosts/node00001").verdict(), "503 E7550");
}

}  // namespace
}  // namespace weft::test
