// Other people's programs judge the simulator.
#include <gmock/gmock.h>

#include "support/outside.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST(Served, IbsimAnswersThroughTheSameFixture) {
    OutsideFabric fabric(generated("ring 3 1"), Simulator::ibsim);
    const auto opensm = fabric.start_opensm("");
    ASSERT_TRUE(opensm->wait_for("SUBNET UP")) << opensm->output();
    fabric.console("Unlink " + fabric.quoted("node00002"));
    EXPECT_EQ(occurrences(fabric.run("node00001", {"ibnetdiscover"}).output, "\nCa\t"), 2);
}

TEST(Served, OpenSmBringsItUp) {
    OutsideFabric fabric(generated("fattree2 3 2 2"));
    const auto opensm = fabric.start_opensm("");
    ASSERT_TRUE(opensm->wait_for("SUBNET UP")) << opensm->output();
    EXPECT_THAT(fabric.refusals(), IsEmpty());
}

}  // namespace
}  // namespace weft::test
