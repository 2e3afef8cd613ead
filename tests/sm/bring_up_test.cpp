#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;

TEST(BringUp, WorksOnEveryShapeWithNoSettings) {
    for (const char* recipe : {"fattree2 4 2 2 2", "fattree3 4 --io-hosts 2", "fattree3 6 --fail-links 10",
                               "torus 3x4 1", "dragonfly 2 1 1", "random 12 4 1", "ring 5 1"}) {
        Cluster cluster(recipe);
        const Station& station = cluster.start();
        ASSERT_TRUE(cluster.settle()) << recipe << station.log.text();
        EXPECT_EQ(cluster.faults(), "") << recipe << station.log.text();
        EXPECT_EQ(station.log.count("SUBNET UP"), 1U) << recipe;
        EXPECT_EQ(cluster.fabric.statistics().overflows, 0U) << recipe;
    }
}

}  // namespace
}  // namespace weft
