#include "routing/engines/option_checks.hpp"

#include <gtest/gtest.h>

#include "routing/engines/stored_tables.hpp"
#include "routing/engines/torus/layout.hpp"
#include "support/fabrics.hpp"

namespace weft::test {
namespace {

TEST(SameOptions, CompareATorusFileByWhatItSays) {
    const auto with = [](std::string_view text) {
        return RoutingOptions{.engines = {"torus-2QoS"},
                              .torus = std::make_shared<TorusLayout>(value_of(read_torus_layout(text, "torus.conf")))};
    };
    const RoutingOptions options = with("mesh 3 1 1\nxp_link 0x1 0x2\n");
    EXPECT_TRUE(route_the_same(options, with("# the ring\nmesh 3 1 1\nxp_link 0x1 0x2\n")));
    EXPECT_FALSE(route_the_same(options, with("mesh 3 1 1\nxp_link 0x1 0x3\n")));
}

TEST(SameOptions, CompareTableAndHopFilesByWhatTheySay) {
    const auto with = [](std::size_t line, PortNum table_port, PortNum nearest_port) {
        StoredTables tables;
        tables.switches.push_back({Guid{1}, line, {}});
        tables.switches.back().contents.set(Lid{2}, table_port);
        StoredHops hops;
        hops.switches.push_back({Guid{1}, line, {{{Lid{2}, 1, 0}}, {nearest_port}}});
        return RoutingOptions{.engines = {"file"},
                              .stored_tables = std::make_shared<StoredTables>(tables),
                              .stored_hops = std::make_shared<StoredHops>(hops)};
    };
    const RoutingOptions options = with(1, PortNum{1}, PortNum{1});
    EXPECT_TRUE(route_the_same(options, with(7, PortNum{1}, PortNum{1})));
    EXPECT_FALSE(route_the_same(options, with(1, PortNum{2}, PortNum{1})));
    EXPECT_FALSE(route_the_same(options, with(1, PortNum{1}, PortNum{2})));
}

TEST(SameOptions, IgnoreWhatNoEngineThatMayRunReads) {
    const GuidList roots{"roots", {{Guid{1}}}};
    EXPECT_TRUE(route_the_same({}, {.engines = {"AUTO", "updn"}, .roots = roots, .port_shifting = true}));
    EXPECT_TRUE(route_the_same({.engines = {"updn"}, .no_fallback = true},
                               {.engines = {"updn"}, .no_fallback = true, .qos = true}));
    EXPECT_FALSE(route_the_same({.engines = {"updn"}}, {.engines = {"updn"}, .roots = roots}));
    EXPECT_FALSE(route_the_same({.engines = {"updn"}}, {.engines = {"updn"}, .no_fallback = true}));
    EXPECT_FALSE(route_the_same({}, {.engines = {"updn"}}));
}

}  // namespace
}  // namespace weft::test
