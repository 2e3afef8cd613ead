// On a small laptop and on a phone, nothing overlaps and no name loses what tells it from the next.
#include "pages.hpp"

namespace weft::test {
namespace {

// No two of the switches and names on the map touch, and all lie on it.
constexpr std::string_view map_is_tidy = R"(painting().then(({switches, names}) => {
    const map = $('#fabric').getBoundingClientRect(), all = [...switches, ...names];
    const touch = (a, b) => 2 * Math.abs(a.x - b.x) < a.width + b.width - 1 && 2 * Math.abs(a.y - b.y) < a.height + b.height - 1;
    const strays = ({x, y, width, height}) =>
        x - width / 2 < map.left || x + width / 2 > map.right || y - height / 2 < map.top || y + height / 2 > map.bottom;
    const wrong = all.find(a => strays(a) || all.some(b => a !== b && touch(a, b)));
    return wrong ? JSON.stringify(wrong) : switches.length > 0 && $('#legend').getBoundingClientRect().bottom <= map.top;
}))";

// No text is cut, and the page needs no scrolling sideways.
constexpr std::string_view nothing_is_cut =
    R"(document.documentElement.scrollWidth <= Math.ceil(visualViewport.width * visualViewport.scale) &&
    ($$('#health *, .finder li *, #panel, #view *, #events *').find(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth &&
                                                                   !(each instanceof SVGElement) && !each.matches('.rows, .rows li, section'))?.outerHTML ?? true))";

using PageLayout = LivePage;

TEST_F(PageLayout, LongNamesKeepWhatTellsThemApart) {
    Topology topology = generated("fattree2 12 1 2");
    for (const NodeId id : topology.nodes()) {
        const Node& node = topology[id];
        topology.describe(id, node.is_switch() ? "Director 9000-648 GUID=0x0002c90300a1b2c3 " + node.description
                                               : "hall2-pod1-row7-" + node.description + "-compute-north mlx5_0");
    }
    start(topology);
    fabric->console("Unlink " + fabric->quoted("Director 9000-648 GUID=0x0002c90300a1b2c3 leaf0007") + "[2]");
    for (const Screen screen : {laptop, phone}) {
        browser().resize(screen);
        EXPECT_TRUE(browser().shows(".findings", "leaf0007"));
        browser().press("/");
        browser().type(screen.is_touched ? "hall2" : "pod1");
        EXPECT_TRUE(browser().shows("#search-matches", "node00009"));
        EXPECT_TRUE(browser().holds(nothing_is_cut));
        browser().press("Escape");
    }
    console("ReLink", "Director 9000-648 GUID=0x0002c90300a1b2c3 leaf0007", "[2]");
    for (const Screen screen : {laptop, phone}) {
        browser().resize(screen);
        EXPECT_TRUE(
            browser().holds("painting().then(({names}) => new Set(names.flatMap(({text}) => text.match(/^…leaf00..$/) "
                            "?? [])).size === 12)"));
        EXPECT_TRUE(browser().holds(map_is_tidy));
    }

    const auto shortened = [](std::string_view names) {
        return fmt::format(
            "import('./names.js').then(({{labelsFor}}) => labelsFor({}).map(forms => forms[1]).join('|')", names);
    };
    EXPECT_TRUE(
        browser().holds(shortened("['MF0;a-pod-leaf-1:X/U1', 'MF0;b-pod-leaf-1:X/U1', 'MF0;b-pod-leaf-2:X/U1']") +
                        " === 'a…1|b…1|b…2')"));
    EXPECT_TRUE(
        browser().holds(shortened("['sw (0x0002c90300001234)', 'sw (0x0002c90300005678)']") + " === '…1234…|…5678…')"));
    EXPECT_TRUE(browser().holds(shortened("['in-1', 'in-2', 'out 1', 'out 3']") + " === 'in-1|…2|out 1|…3')"));
}

TEST_F(PageLayout, FiveFoldedTiersFitASmallLaptop) {
    start();
    // Twenty pods under a core, and above that a chain of switches without hosts.
    browser().value_of(R"(void rewrite('map', () => {
        const switches = [], cables = [];
        const add = (name, hosts) =>
            switches.push({guid: name, name, present: true, hosts, hosts_down: 0, load: null, errors_per_hour: null}) - 1;
        const several = (count, name, hosts) => Array.from({length: count}, (_, index) => add(`${name}-${index}`, hosts));
        const join = (a, b) => cables.push([a, 1, b, 1, 'up', null, null]);
        const cores = several(128, 'core', 0);
        for (let pod = 0; pod < 20; ++pod) {
            const leaves = several(10, `leaf${pod}`, 20);
            several(16, `spine${pod}`, 0).forEach((spine, plane) =>
                [...leaves, ...cores.slice(8 * plane, 8 * plane + 8)].forEach(other => join(spine, other)));
        }
        several(2, 'stray', 0).reduce((below, above) => (join(below, above), above), cores[0]);
        return {switches, cables, host_cables: []};
    }))");
    console("Unlink", "node00003");
    ASSERT_TRUE(browser().holds("painting().then(({names}) => names.some(({text}) => text === 'TIER 5'))"));
    EXPECT_TRUE(browser().holds(map_is_tidy));
    EXPECT_TRUE(browser().holds("$('#fabric').getBoundingClientRect().bottom <= innerHeight"));
}

TEST_F(PageLayout, APhoneCanPinchScrollAndSeeWhatItFound) {
    start(generated("torus 5x3 1"));
    EXPECT_TRUE(browser().holds(map_is_tidy));
    browser().resize(phone);
    EXPECT_TRUE(browser().holds(map_is_tidy));

    const Pixel middle = browser().pixel("middleOf($('#overlay'))");
    const auto beside = [middle](int right, int down) { return Pixel{middle.x + right, middle.y + down}; };
    browser().swipe({{beside(-20, 0), beside(-90, 0)}, {beside(20, 0), beside(90, 0)}});
    EXPECT_TRUE(browser().holds(
        "painting().then(({switches}) => switches.length < 15 && visualViewport.scale === 1 && !location.hash)"));

    search("node00007");
    ASSERT_TRUE(browser().shows("#view h2", "node00007"));
    EXPECT_TRUE(browser().holds("middleOf($('#view h2')).y < innerHeight / 2"));
    EXPECT_TRUE(browser().holds(nothing_is_cut));

    ASSERT_TRUE(browser().holds("(scrollTo(0, 0), new Promise(requestAnimationFrame)).then(() => scrollY === 0)"));
    browser().swipe({{beside(0, 80), beside(0, -80)}});
    EXPECT_TRUE(browser().holds("scrollY > 50"));
}

}  // namespace
}  // namespace weft::test
