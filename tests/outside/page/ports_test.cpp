// What is searched for and traced is a port, and what is shown of its cable covers both ends.
#include "pages.hpp"

namespace weft::test {
namespace {

using PagePorts = LivePage;

TEST_F(PagePorts, TheLidOfASecondPortMeansThatPort) {
    start(with_rails());
    const std::string lid = browser().value_of("api('node?name=twin').then(({ports}) => ports[1].lid)");
    search(lid);
    EXPECT_TRUE(browser().shows("#view h2", "twin mlx4_0 port 2"));
    EXPECT_TRUE(browser().shows("[data-key='Cabled to']", "south port 2"));

    focus("#from");
    enter("admin");
    ASSERT_TRUE(browser().holds("document.activeElement.id === 'to'"));
    enter(lid);
    EXPECT_TRUE(browser().shows(".hops li:last-child", "twin mlx4_0 port 2"));
    EXPECT_TRUE(browser().shows(".hops", "south"));

    go("node=" + lid);
    EXPECT_TRUE(browser().shows("#view h2", "twin mlx4_0 port 2"));
}

TEST_F(PagePorts, AVirtualPortIsFoundByItsGuidAndShownUnderItsHost) {
    const ScratchFolder folder;
    start(with_rails(), {"-F", folder.write("options", "virt_enabled 2\n")});
    console("VPort", "gpu1 mlx5_1", "[1] 3 0xa1");
    go("host=gpu1");
    EXPECT_TRUE(browser().shows("[data-key='virtual']", "3: 0x00000000000000a1"));
    search("0x00000000000000a1");
    EXPECT_TRUE(browser().shows("#view h2", "gpu1 mlx5_1 port 1"));
    EXPECT_TRUE(browser().shows("[data-key='virtual']", "active"));
}

TEST_F(PagePorts, SearchTakesNamesAndGuidsAsTheyAreWritten) {
    Topology topology = with_rails();
    topology.describe(node_named(topology, "gpu1 mlx5_1"), "Old   rack  7");
    const std::string digits = fmt::format("{:016x}", topology[node_named(topology, "north")].guid.value());
    start(topology);
    const auto in_groups_of = [&](std::size_t size) {
        Words groups;
        for (std::size_t at = 0; at < digits.size(); at += size) groups.push_back(digits.substr(at, size));
        return fmt::to_string(fmt::join(groups, ":"));
    };
    for (const auto& [text, heading] : std::map<std::string, std::string>{{"south port 4", "south port 4"},
                                                                          {"mlx5_0 port 1", "gpu1 mlx5_0 port 1"},
                                                                          {in_groups_of(2), "north"},
                                                                          {in_groups_of(4) + ":3", "north port 3"},
                                                                          {"old rack", "Old   rack  7"},
                                                                          {"rack  7", "Old   rack  7"}}) {
        search(text);
        EXPECT_TRUE(browser().holds(fmt::format("$('#view h2').textContent === '{}'", heading))) << text;
        browser().press("Escape");
        ASSERT_TRUE(browser().shows("#view h3", "Needs attention"));
    }
}

TEST_F(PagePorts, ATraceTakesBothFieldsAsTheyStand) {
    Topology topology = generated("fattree2 3 2 2");
    for (const char* name : {"node00002", "node00004"})
        topology.describe(node_named(topology, name), "localhost HCA-1");
    start(topology);
    const auto trace = [](std::string_view from, std::string_view to) {
        focus("#from");
        browser().type(from);
        browser().press("Tab");
        ASSERT_TRUE(browser().holds("document.activeElement.id === 'to'"));
        enter(to);
        EXPECT_TRUE(browser().shows(".hops li:first-child", from) && browser().shows(".hops li:last-child", to));
    };
    trace("node00001", "node00005");
    trace("node00003", "node00000");

    const std::string namesake = browser().value_of("api('nodes?search=localhost').then(({nodes}) => nodes[1].guid)");
    go("from=node00000&to=" + namesake);
    ASSERT_TRUE(browser().holds("$('#to').value.startsWith('localhost')"));
    focus("#to");
    browser().press("Enter");
    ASSERT_TRUE(browser().holds("document.activeElement.id !== 'to'"));
    EXPECT_TRUE(browser().holds(fmt::format("location.hash.endsWith('to={}')", namesake)));
}

TEST_F(PagePorts, ErrorsAtEitherEndShowAtBothAndACutCableHasNoRates) {
    start(with_rails(), {"--perfmgr"});
    ASSERT_EQ(weft({"counters", "sweep"}).status, 0);
    console("PerformanceSet", "south", "[3] PortCounters.SymbolErrorCounter=7");
    ASSERT_EQ(weft({"counters", "sweep"}).status, 0);

    go("node=south");
    EXPECT_TRUE(browser().shows("tr[data-key='3']", "7 errors/h at this end"));
    go("host=gpu1");
    EXPECT_TRUE(browser().shows("#view tr", "7 errors/h"));
    go("from=admin&to=gpu1 mlx5_1");
    EXPECT_TRUE(browser().shows(".hops", "7 errors/h on this cable"));
    go("node=gpu1 mlx5_1");
    EXPECT_TRUE(browser().shows("tr[data-key='1']", "7 errors/h at the far end"));
    EXPECT_TRUE(browser().shows("tr[data-key='1']", "4x"));
    ASSERT_TRUE(browser().click("#view td a"));
    EXPECT_TRUE(browser().shows("tr[data-key=symbol_errors] td:last-child", "7"));

    ASSERT_EQ(weft({"counters", "sweep"}).status, 0);
    go("node=south&port=3");
    EXPECT_TRUE(browser().shows(".key.sent", "b/s"));
    console("Unlink", "south", "[3]");
    EXPECT_TRUE(browser().shows("[data-key=State]", "down"));
    EXPECT_TRUE(browser().holds("!$('#view .gauge') && !$('.key.sent').textContent.includes('b/s')"));
    EXPECT_TRUE(
        browser().holds("api('node?name=south').then(({ports}) => !ports[2].counters?.receive_bytes_per_second)"));
}

TEST_F(PagePorts, TheOnsetOfErrorsCanBeReadFromADayOfHistory) {
    start(with_rails(), {"--perfmgr"});
    ASSERT_EQ(weft({"counters", "sweep"}).status, 0);
    browser().value_of(R"(rewrite('history', () => ({samples: Array.from({length: 1441}, (_, minute) => ({
        time: new Date(2026, 2, 14, 9, minute).toISOString(), errors: minute === 1081 ? 321 : 0,
        transmit_bytes_per_second: 1e9, receive_bytes_per_second: 1e8, wait_per_second: 0}))})))");
    go("node=south&port=3");
    EXPECT_TRUE(browser().shows("[data-key='First error charted']", "2026-03-15 03:01:00"));
    for (const char* tick : {"Mar 14", "18:00", "Mar 15", "06:00"}) EXPECT_TRUE(browser().shows(".axis text", tick));

    browser().value_of("$('.plot').scrollIntoView({block: 'center'})");
    browser().mouse(
        "mouseMoved",
        browser().pixel(
            "(({x, y, width}) => ({x: x + 0.75 * width + 1, y: y + 9}))($('.plot').getBoundingClientRect())"));
    EXPECT_TRUE(browser().shows(".moment", "At 2026-03-15 03:01:00"));
    EXPECT_TRUE(browser().shows(".key.failing", "321"));
}

}  // namespace
}  // namespace weft::test
