// The page shows the daemon's verdict, findings, hosts and cabling, and so agrees with the commands.
#include "pages.hpp"

namespace weft::test {
namespace {

class PageHealth : public LivePage {
protected:
    void expect_verdict(std::string_view verdict, int exit_status) {
        EXPECT_TRUE(browser().shows(".tile:first-child strong", verdict));
        EXPECT_TRUE(
            browser().holds("api('status').then(({health}) => $('.tile small').textContent === health.summary)"));
        const Finished status = weft({"status"});
        EXPECT_EQ(status.status, exit_status) << status.output;
    }
};

TEST_F(PageHealth, AgreesWithTheStatusCommand) {
    start();
    expect_verdict("All well", 0);

    ASSERT_EQ(weft({"drain", "spine0001"}).status, 0);
    EXPECT_TRUE(browser().shows("[data-key='Planned work']", "spine0001"));
    expect_verdict("All well", 0);

    ASSERT_EQ(weft({"sweeping", "off"}).status, 0);
    EXPECT_TRUE(browser().holds("!$('.tile.well') && !$('.stale')"));
    EXPECT_EQ(weft({"status"}).status, 1);
    ASSERT_EQ(weft({"sweeping", "on"}).status, 0);

    console("Silence", "leaf0002");
    weft({"sweep"});
    expect_verdict("Faults", 1);
    EXPECT_TRUE(browser().shows(".findings", "leaf0002"));
}

TEST_F(PageHealth, ListsHostsWithTheirRailsAndFindings) {
    start(with_rails());
    console("Unlink", "gpu2 mlx5_1");
    go("view=hosts");
    EXPECT_TRUE(browser().shows("tbody tr:first-child[data-key=gpu2]", "1 of 2"));
    EXPECT_TRUE(browser().shows("tr[data-key=gpu1]", "2 of 2"));

    search("gpu2");
    EXPECT_TRUE(browser().shows("#view tr:has(.down)", "south port 4"));
    EXPECT_TRUE(browser().shows("#view tr:has(.up)", "north port 4"));
    EXPECT_TRUE(browser().shows("#view .findings", "gpu2"));

    go("view=findings");
    EXPECT_TRUE(browser().holds(
        R"(api('findings').then(({findings}) => findings.length > 0 && $('#view h2').textContent === 'Findings' &&
        findings.every(({text, remedy}, index) => [text, ...remedy.split('`')].every(part => $$('.findings li')[index].textContent.includes(part)))))"));
}

TEST_F(PageHealth, ShowsWhereTheCablingDiffersFromItsPlan) {
    const ScratchFolder folder;
    start(with_rails(), {"--cabling_plan", folder.write("plan.net", write_fabric(with_rails()))});
    go("view=cabling");
    EXPECT_TRUE(browser().shows("#view", "agrees with the plan"));

    console("Unlink", "gpu2 mlx5_1");
    console("Link", "gpu2 mlx5_1", "[1] " + fabric->quoted("south") + "[6]");
    EXPECT_TRUE(browser().shows(".cards b", "miswired"));
    EXPECT_TRUE(browser().shows(".cards a", "south port 6"));
    EXPECT_TRUE(browser().shows(".cards a", "south port 4"));
}

TEST_F(PageHealth, EachViewHasItsOwnTitleAndTimesHaveDates) {
    start(with_rails());
    for (const auto& [place, title] :
         std::map<std::string, std::string>{{"node=north", "north · "},
                                            {"node=north&port=8", "north port 8 · "},
                                            {"host=gpu1", "gpu1 · "},
                                            {"from=admin&to=south", "admin HCA-1 → south · "},
                                            {"view=hosts", "Hosts · "}}) {
        go(place);
        EXPECT_TRUE(browser().holds(
            fmt::format("document.title.startsWith('{}') && document.title.endsWith('Weft on admin HCA-1')", title)));
    }
    console("Unlink", "gpu2 mlx5_1");
    EXPECT_TRUE(browser().shows(".tile", "the last took"));
    EXPECT_TRUE(browser().holds(R"(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/.test($('#events time').textContent))"));
}

}  // namespace
}  // namespace weft::test
