#include "api/served.hpp"

namespace weft {
namespace {

TEST(HeldKeys, ASilentHostStaysInAPartitionThatThePolicyHasDropped) {
    test::Served site("fattree2 4 2 2");
    site.write(test::partitions_path, "Default=0x7fff : ALL=full;\nblue=0x10 : <2>=full, <3>=full;");
    site.bring_up();
    EXPECT_EQ(site.get("/v1/partitions", {{"partition", "blue"}})["partitions"][0]["members"][0]["revoked"], false);

    site.fabric.silence(site.host(3).node);
    site.write(test::partitions_path, "Default=0x7fff : ALL=full;");
    site.begin_reload();
    site.loop.run_for(10s);
    const test::Json left = site.get("/v1/partitions", {{"partition", "0x8010"}})["partitions"][0];
    EXPECT_EQ(left["name"], "");
    ASSERT_EQ(left["members"].size(), 1U);
    EXPECT_EQ(left["members"][0]["node"], site.topology().name(site.host(3).node));
    EXPECT_EQ(left["members"][0]["revoked"], true);

    site.fabric.silence(site.host(3).node, false);
    site.loop.run_for(120s);
    EXPECT_EQ(site.get("/v1/partitions")["partitions"].size(), 1U);
}

TEST(HeldKeys, APortThatHasNotTakenThePolicyIsATroubleInTheStatusAndTheMetrics) {
    test::Served site("fattree2 4 2 2");
    site.write(test::partitions_path, "Default=0x7fff : ALL=full;\nblue=0x10 : <3>=full;");
    site.bring_up();
    EXPECT_THAT(site.get("/metrics").text, testing::HasSubstr("\nweft_troubles 0\n"));

    site.fabric.silence(site.host(3).node);
    site.write(test::partitions_path, "Default=0x7fff : ALL=full;");
    site.begin_reload();
    site.loop.run_for(10s);
    const test::Json troubles = site.get("/v1/status")["troubles"];
    ASSERT_FALSE(troubles.empty());
    EXPECT_THAT(site.get("/metrics").text,
                testing::AllOf(testing::HasSubstr(fmt::format("\nweft_troubles {}\n", troubles.size())),
                               testing::HasSubstr("\nweft_trouble{code=" + troubles[0]["code"].dump())));
}

}  // namespace
}  // namespace weft
