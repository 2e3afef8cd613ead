#include "transport/umad/port_choice.hpp"

#include <gmock/gmock.h>

namespace weft {
namespace {

std::vector<HostPort> mixed_host() {
    return {{.device = "roce0", .number = PortNum{1}, .guid = Guid{1}, .infiniband = false, .link_up = true},
            {.device = "ib0", .number = PortNum{1}, .guid = Guid{2}},
            {.device = "ib0", .number = PortNum{2}, .guid = Guid{3}, .link_up = true},
            {.device = "ib1", .number = PortNum{1}, .guid = Guid{4}, .link_up = true}};
}

TEST(PortChoice, PicksTheFirstLiveInfinibandPortAndExplainsItself) {
    using testing::HasSubstr;
    const auto choice = choose_port(mixed_host(), {});
    EXPECT_EQ(choice->port.guid, Guid{3});
    EXPECT_THAT(choice->notes, testing::ElementsAre(HasSubstr("roce0 port 1: it is an Ethernet port"),
                                                    HasSubstr("ib0 port 1: its link is down"),
                                                    HasSubstr("ib1 port 1 has a link but no manager")));
}

TEST(PortChoice, HonoursAGuidOrListsThePorts) {
    EXPECT_EQ(choose_port(mixed_host(), Guid{2})->port.name(), "ib0 port 1");
    EXPECT_THAT(choose_port(mixed_host(), Guid{1}).error().cause,
                testing::HasSubstr("ib1 port 1 is 0x0000000000000004"));
}

TEST(PortChoice, PointsToTheDemoWhenThereIsNoPort) {
    EXPECT_THAT(choose_port({}, {}).error().remedy, testing::HasSubstr("weft demo"));
}

}  // namespace
}  // namespace weft
