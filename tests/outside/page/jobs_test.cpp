// The list of jobs, a job's cables, and whose traffic crosses a port.
#include "pages.hpp"

namespace weft::test {
namespace {

using PageJobs = LivePage;

TEST_F(PageJobs, AJobLeadsToItsCablesAndAPortToItsJobs) {
    start(with_rails());
    go("view=jobs");
    EXPECT_TRUE(browser().shows("#view", "No job is running"));
    ASSERT_EQ(weft({"job", "start", "<b>a&b#</b>", "gpu[1-2],gone"}).status, 0);
    ASSERT_EQ(weft({"job", "start", "other", "gpu2,twin"}).status, 0);
    ASSERT_TRUE(browser().shows("#view td a", "<b>a&b#</b>"));
    ASSERT_TRUE(browser().click("#view td a"));
    EXPECT_TRUE(browser().shows("#view h2", "Job <b>a&b#</b>"));
    EXPECT_TRUE(browser().shows("[data-key=Missing]", "gone"));
    EXPECT_TRUE(browser().shows("[data-key='Shared with']", "other"));
    EXPECT_TRUE(browser().shows("#view", "The counters are off"));

    go("job=admin,gpu1");
    EXPECT_TRUE(browser().shows("#view h2", "2 hosts"));
    go("node=south&port=4");
    EXPECT_TRUE(browser().shows("[data-key='Routes that leave here']", "1 host: gpu2"));
    EXPECT_TRUE(browser().shows("[data-key='Routes that enter here']", "other (its ring)"));
}

}  // namespace
}  // namespace weft::test
