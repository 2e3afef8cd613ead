// The page follows the fabric without disturbing its user, and gets over requests that are lost or late.
#include "pages.hpp"

namespace weft::test {
namespace {

using PageRefresh = LivePage;

TEST_F(PageRefresh, KeepsTheFocusTheSelectionAndAClick) {
    start();
    go("node=leaf0001");
    ASSERT_TRUE(browser().shows("#view h2", "leaf0001"));
    browser().value_of(R"((window.focused = $('tr[data-key="3"] td:last-child a'), focused.focus(),
                           getSelection().selectAllChildren($('[data-key=GUID] dd'))))");
    console("Unlink", "leaf0001", "[3]");
    ASSERT_TRUE(browser().shows("tr[data-key='3']", "down") && browser().shows("#view .findings", "leaf0001"));
    EXPECT_TRUE(browser().holds("document.activeElement === focused && /^0x[0-9a-f]{16}$/.test(getSelection())"));

    // The finding goes, and its links with it, while the button is down on one.
    go("");
    ASSERT_TRUE(browser().shows("#view h3", "Needs attention"));
    browser().value_of("void (network.status = () => Promise.reject(new TypeError()))");
    ASSERT_TRUE(browser().shows("#notice", "does not answer"));
    console("ReLink", "leaf0001", "[3]");
    ASSERT_TRUE(browser().holds("api('status').then(({health}) => health.verdict === 'well')"));
    const Pixel link = browser().pixel("middleOf($('.findings a'))");
    browser().mouse("mouseMoved", link);
    browser().mouse("mousePressed", link);
    browser().value_of("(rewrite('map', map => (window.newMap = map)), delete network.status)");
    ASSERT_TRUE(browser().holds("new Promise(requestAnimationFrame).then(() => 'newMap' in window)"));
    browser().mouse("mouseReleased", link);
    EXPECT_TRUE(browser().shows("#view h2", " port "));
}

TEST_F(PageRefresh, RepaintsACableUnderARestingPointer) {
    start(with_rails());
    fabric->console("Link " + fabric->quoted("north") + "[7] " + fabric->quoted("south") + "[7]");
    ASSERT_TRUE(browser().holds("painting().then(({cables}) => cables.length === 2)"));
    console("Unlink", "north", "[7]");
    ASSERT_TRUE(browser().holds(is_painted("fabric", "down")));
    browser().mouse("mouseMoved", browser().pixel("await painting().then(({switches: [a, b], cables}) => "
                                                  "({x: (a.x + b.x) / 2, y: (a.y + cables.at(-1).y) / 2}))"));
    ASSERT_TRUE(browser().shows("#tip", "down") && browser().holds(is_painted("overlay", "down")));

    console("ReLink", "north", "[7]");
    EXPECT_TRUE(browser().shows("#tip", "up"));
    EXPECT_TRUE(browser().holds("!" + is_painted("overlay", "down")));
}

TEST_F(PageRefresh, GetsOverALostRequestAndNeverShowsALateAnswer) {
    start();
    go("node=node00001");
    ASSERT_TRUE(browser().shows("#view h2", "node00001"));

    browser().value_of(R"(void (network.node = async send => {
        delete network.node;
        const body = await (await send()).json();
        await new Promise(resolve => (window.deliver = resolve));
        return {ok: true, json: async () => body};
    }))");
    go("node=node00002");
    EXPECT_TRUE(browser().holds("'deliver' in window && !$('#view').textContent.includes('node00001')"));
    go("node=node00003");
    ASSERT_TRUE(browser().shows("#view h2", "node00003"));
    EXPECT_EQ(browser().value_of("(deliver(), new Promise(setTimeout)).then(() => $('#view h2').textContent)"),
              "node00003");

    // Nothing changes in the fabric, so only the time limit and a second try can bring this view.
    browser().value_of(R"(void (network.node = (_, signal) => {
        delete network.node;
        return new Promise((_, reject) => (signal.onabort = reject));
    }))");
    go("node=node00004");
    EXPECT_TRUE(browser().shows("#view h2", "node00004"));

    browser().value_of("void (network.status = () => Promise.reject(new TypeError()))");
    EXPECT_TRUE(browser().shows("#notice", "does not answer"));
    browser().value_of("delete network.status");
    EXPECT_TRUE(browser().holds("!$('.stale') && document.title.includes('All well')"));
}

TEST_F(PageRefresh, ShowsEventsWhileAllStreamsAreTaken) {
    start();
    std::vector<std::unique_ptr<Process>> followers;
    const std::string address = page_of(*weftd) + "v1/events/stream";
    do {
        followers.push_back(
            std::make_unique<Process>(Words{"curl", "--noproxy", "*", "-siN", address},
                                      fabric->folder().path() / fmt::format("follower{}", followers.size())));
        ASSERT_TRUE(followers.back()->wait_for("HTTP/1.1 "));
        ASSERT_LT(followers.size(), 40);
    } while (followers.back()->output().starts_with("HTTP/1.1 200"));

    browser().open(page_of(*weftd) + "index.html");
    console("Unlink", "node00003");
    EXPECT_TRUE(browser().shows("#events", "node00003"));
}

}  // namespace
}  // namespace weft::test
