// ibccquery judges what weftd writes, and OpenSM must leave the same.
#include <gmock/gmock.h>

#include <regex>

#include "support/congestion_settings.hpp"
#include "support/outside.hpp"

namespace weft::test {
namespace {

constexpr std::string_view small_fabric = R"(
Hca 1 "manager"
[1] "A"[1]

Hca 1 "host"
[1] "A"[2]

Switch 36 "A"
[1] "manager"[1]
[2] "host"[1]
)";

// What ibccquery prints after one run of the manager, as "Name=value " for each field. The host demands the CC_Key.
std::string settings_after(bool is_opensm) {
    OutsideFabric fabric(parsed(small_fabric));
    const auto ask = [&](const char* tool, Words words, std::string_view node) {
        words.insert(words.begin() + 1, std::to_string(lid_named(fabric.topology(), node).value()));
        words.insert(words.begin(), {tool, "-c", "0x1234"});
        const Finished finished = fabric.run("manager", words);
        EXPECT_EQ(finished.status, 0) << finished.output;
        return std::regex_replace(std::regex_replace(finished.output, std::regex(":\\.+"), "="), std::regex("\\s+"),
                                  " ");
    };
    const auto run_once = [&](const std::string& text) {
        const Words options{"-o", "-F", fabric.folder().write("opensm.conf", text)};
        const auto manager =
            is_opensm ? fabric.start_opensm("manager", options) : fabric.start_weftd("manager", options);
        EXPECT_EQ(manager->wait(30s), 0) << manager->output();
    };
    run_once("#");
    ask("ibccconfig", {"CK", "0x1234", "1", "0", "0"}, "host");
    run_once(congestion_settings() + "cc_key 0x1234\n");
    const std::string settings = ask("ibccquery", {"SS"}, "A") + ask("ibccquery", {"CS"}, "host") +
                                 ask("ibccquery", {"CT"}, "host") + ask("ibccquery", {"CK"}, "host");
    EXPECT_THAT(fabric.refusals(), testing::IsEmpty());
    return settings;
}

TEST(CongestionControl, IbccqueryReadsBackEverySettingAndOpenSmLeavesTheSame) {
    const std::string ours = settings_after(false);
    // The switch has dropped the victim mask's bits beyond port 36.
    Words expected{"Control_Map=0x0000001f Victim_Mask=" + std::string(54, '0') + "1f00000006 ",
                   "Credit_Mask=" + std::string(62, '0') + "18 ",
                   "Threshold=0x0d Packet_Size=8 CS_Threshold=0x03 CS_ReturnDelay=0x81f4 Marking_Rate=300 ",
                   "Port_Control=0x0001 Control_Map=0x0005 ",
                   "SL=0 CCTI_Timer=150 CCTI_Increase=1 Trigger_Threshold=0 CCTI_Min=0 ",
                   "SL=2 CCTI_Timer=400 CCTI_Increase=5 Trigger_Threshold=9 CCTI_Min=4 ",
                   "CCTI_Limit=69 ",
                   "CC_Key=0x0000000000001234 CC_KeyProtectBit=1 CC_KeyLeasePeriod=0 CC_KeyViolations=0 "};
    for (unsigned index = 0; index < 70; ++index)
        expected.push_back(fmt::format("Entry={} CCT_Shift={} CCT_Multiplier={} ", index, index % 4, 100 + index));
    for (const std::string& part : expected) EXPECT_THAT(ours, testing::HasSubstr(part));
    EXPECT_EQ(settings_after(true), ours);
}

}  // namespace
}  // namespace weft::test
