#include "pages.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

TEST_F(LivePage, FindsAHostAndTracesAPathFromIt) {
    start();
    browser().press("/");
    browser().type("node0000");
    EXPECT_TRUE(browser().shows("#search-matches li", "node00005"));
    enter("1");
    ASSERT_TRUE(browser().shows("#view h2", "node00001"));
    EXPECT_TRUE(browser().shows("#view table", "leaf"));

    ASSERT_TRUE(browser().click("#view .actions a"));
    ASSERT_TRUE(browser().holds("document.activeElement.id === 'to'"));
    enter("node00005");
    EXPECT_TRUE(browser().shows("#view h2", "Path through 3 switches"));
    EXPECT_TRUE(browser().shows(".hops li:nth-child(3)", "spine"));
    EXPECT_TRUE(browser().shows(".hops li:last-child", "node00005"));
    EXPECT_TRUE(browser().holds(is_painted("overlay", "chosen")));

    browser().press("Escape");
    EXPECT_TRUE(browser().holds("!" + is_painted("overlay", "chosen")));
    browser().open(page_of(*weftd) + "#from=node00000&to=nobody");
    EXPECT_TRUE(browser().shows("#view .refusal", "nobody"));
}

TEST_F(LivePage, ShowsACutCableAndItsReturn) {
    start();
    const Topology& topology = fabric->topology();
    const PortRef leaf = topology[port_named(topology, "node00005", 1)].peer;
    const PortRef cable{leaf.node, PortNum{3}};
    ASSERT_TRUE(topology[topology[cable].peer.node].is_switch());
    ASSERT_TRUE(browser().holds(is_painted("fabric", "load0") + " && !" + is_painted("fabric", "down")));

    fabric->console("Unlink " + fabric->quoted(topology.name(cable.node)) + "[3]");
    EXPECT_TRUE(browser().shows("#health", "Faults"));
    EXPECT_TRUE(browser().shows("#view .findings", topology.name(cable)));
    EXPECT_TRUE(browser().shows("#events", topology.name(cable)));
    EXPECT_TRUE(browser().holds(is_painted("fabric", "down")));

    fabric->console("ReLink " + fabric->quoted(topology.name(cable.node)) + "[3]");
    EXPECT_TRUE(browser().shows("#health", "All well"));
    EXPECT_TRUE(browser().holds("!" + is_painted("fabric", "down")));
}

TEST_F(LivePage, ShowsAHostileDescriptionAsText) {
    start();
    // The console reads \xNN as a byte, and the page shows such a byte as \xNN.
    const std::string hostile = R"(<script>hit=1</script><img src=x onerror="hit='1'">\x0a\x1b[31m\xff&lt;)";
    fabric->console("Describe " + fabric->quoted("node00003") + " " + hostile);
    ASSERT_TRUE(
        browser().holds("fetch('v1/nodes').then(answer => answer.text()).then(text => text.includes('hit=1'))"));
    const auto is_text_in = [&](std::string_view selector) {
        EXPECT_TRUE(browser().shows(selector, hostile));
        EXPECT_TRUE(browser().holds("!window.hit && !document.querySelector('body script, img[src=x]')")) << selector;
    };

    browser().press("/");
    browser().type("<script>");
    is_text_in("#search-matches");
    browser().press("Enter");
    is_text_in("#view h2");
    browser().open(page_of(*weftd) + "#from=node00000&to=%3Cscript%3E");
    is_text_in(".hops");
    browser().press("Escape");
    fabric->console("Unlink " + fabric->quoted("node00003"));
    is_text_in("#view .findings");
    is_text_in("#events");
}

TEST_F(LivePage, SaysWhyItHasNothingToShow) {
    start();
    EXPECT_TRUE(browser().shows("#notice", "--perfmgr"));

    const auto standby = fabric->start_weftd("node00004", {"--listen", "127.0.0.1:0"});
    browser().open(page_of(*standby));
    EXPECT_TRUE(browser().shows("#notice", "the master, on node00000"));

    ASSERT_EQ(standby->stop(), 0);
    EXPECT_TRUE(browser().shows("#notice", "does not answer"));
}

TEST_F(Page, BeyondLoopbackItAsksForTheTokenAndKeepsItForTheTab) {
    OutsideFabric fabric{generated("fattree2 3 2 2")};
    const std::string token = fabric.folder().write("token", "0123456789abcdef\n");
    std::filesystem::permissions(token, std::filesystem::perms::owner_read);
    const auto weftd = fabric.start_weftd("node00000", {"--listen", "127.0.0.1:0", "--token_file", token});
    ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
    const auto log_in = [](std::string_view text) {
        browser().type(text);
        return browser().click("#login button");
    };

    // The header makes the browser a client behind a proxy.
    browser().add_header("X-Forwarded-Proto", "http");
    browser().open(page_of(*weftd));
    EXPECT_TRUE(browser().shows("#notice", "not taken in clear text"));
    EXPECT_TRUE(browser().holds("document.getElementById('login').hidden"));

    browser().add_header("X-Forwarded-Proto", "https");
    EXPECT_TRUE(browser().shows("#login", "only with its token") && log_in("wrong"));
    EXPECT_TRUE(browser().shows("#login", "That is not") && log_in(" 0123456789abcdef "));
    EXPECT_TRUE(browser().shows("#health", "All well"));
    fabric.console("Unlink " + fabric.quoted("node00003"));
    EXPECT_TRUE(browser().shows("#events", "node00003"));

    browser().open(page_of(*weftd) + "index.html#node=node00001");
    EXPECT_TRUE(browser().shows("#view h2", "node00001"));
    EXPECT_TRUE(
        browser().holds("localStorage.length === 0 && !document.cookie && "
                        "!performance.getEntries().some(({name}) => name.includes('abcdef'))"));
    browser().add_header("");
}

TEST_F(Page, TheDemoServesTrafficAndAFailingCableUntilInterrupted) {
    const ScratchFolder folder;
    Process demo({program("weft"), "demo", "--serve", "torus", "3x5", "1"}, folder.path() / "demo");
    browser().open(page_of(demo));
    EXPECT_TRUE(browser().shows("#view", "Busiest cables"));
    EXPECT_TRUE(browser().holds("document.getElementById('overlay').ariaLabel.includes('15 switches, as lattice')"));

    ASSERT_TRUE(demo.wait_for("begins to fail", 2)) << demo.output();
    const std::string output = demo.output();
    const std::string socket(words(std::string_view(output).substr(output.find("WEFT_SOCKET=")), "=\n").at(1));
    Process status({program("weft"), "status"}, folder.path() / "status", {{"WEFT_SOCKET", socket}});
    status.wait();
    EXPECT_THAT(status.output(), HasSubstr("15 switches"));

    ASSERT_TRUE(
        browser().holds("$$('.findings li').find(each => "
                        "each.textContent.includes('error')).querySelector('a').click() === undefined"));
    EXPECT_TRUE(browser().shows("#view table", "over its threshold"));
    EXPECT_TRUE(browser().shows("#view figure", "Received"));

    demo.signal(SIGINT);
    EXPECT_EQ(demo.wait(), 0) << demo.output();
    EXPECT_FALSE(std::filesystem::exists(std::filesystem::path(socket).parent_path()));
}

}  // namespace
}  // namespace weft::test
