#include <gmock/gmock.h>

#include "config/options/option_table.hpp"
#include "support/config_files.hpp"
#include "support/congestion_settings.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

Files with_line(const std::string& line) { return {{options_path, congestion_settings() + line}}; }

TEST(CongestionKeys, AreReadAndWrittenBack) {
    EXPECT_EQ(messages("", with_line("")), "loaded ");
    const Config config = configured("--cckey 0x1234", with_line(""));
    const CongestionOptions& read = config.congestion;
    EXPECT_EQ(read.key, 0x1234);
    EXPECT_EQ(read.victim_mask[31], 0x06);
    EXPECT_EQ(read.victim_mask[27], 0xFF);
    EXPECT_EQ(read.ccti_timer, (CongestionOptions::PerSl{150, 0, 400}));
    EXPECT_EQ(read.table.at(69), (CctDelay{1, 169}));
    EXPECT_EQ(configured("", {{options_path, options_file_text(config)}}).congestion, read);
}

TEST(CongestionKeys, ABadValueRefusesAReloadAndTurnsAllOffAtAStart) {
    const Config running = configured("", with_line(""));
    for (const auto& [line, cause] : std::map<std::string, std::string>{
             {"cc_sw_cong_setting_threshold 16", "from 0 to 15"},
             {"cc_sw_cong_setting_control_map 0x20", "Write a"},
             {"cc_sw_cong_setting_victim_mask 0xfg", "not a hexadecimal number"},
             {"cc_sw_cong_setting_credit_mask 0x" + std::string(65, 'f'), "has 65 digits"},
             {"cc_sw_cong_setting_credit_starvation_return_delay 4:1", "shift is too large"},
             {"cc_ca_cong_setting_ccti_timer 16 1", "no SL 16"},
             {"cc_ca_cong_setting_ccti_increase 1 256", "256 is too large"},
             {"cc_ca_cong_setting_ccti_min 3", "not two numbers"},
             {"cc_cct 0:1,0:16384", "entry 2"},
             {congestion_settings(129).substr(congestion_settings().find("cc_cct")), "has 129 entries"}}) {
        const auto reloaded = reload_config(running, {}, {}, reader_of(with_line(line)));
        ASSERT_FALSE(reloaded) << line;
        EXPECT_THAT(text_of(reloaded.error()), AllOf(HasSubstr("opensm.conf:20:"), HasSubstr(cause)));
        EXPECT_THAT(messages("", with_line(line)), AllOf(StartsWith("loaded"), HasSubstr("E5016")));
        EXPECT_EQ(configured("", with_line(line)).congestion, CongestionOptions{.has_bad_value = true});
    }
}

TEST(CongestionKeys, ABadValueIsNoLossIfCongestionControlIsMeantToBeOff) {
    EXPECT_FALSE(configured("", {{options_path, "cc_cct 9:9"}}).congestion.has_bad_value);
    EXPECT_TRUE(configured("", {{options_path, "congestion_control TURE"}}).congestion.has_bad_value);
}

TEST(CongestionKeys, AValueThatCannotWorkIsPointedOut) {
    EXPECT_THAT(messages("", with_line("cc_ca_cong_setting_ccti_timer 1 5")),
                AllOf(HasSubstr("W5055"), HasSubstr("control_map 0x7")));
    EXPECT_THAT(messages("", with_line("cc_ca_cong_setting_ccti_min 0 70")), HasSubstr("W5056"));
    EXPECT_THAT(messages("", {{options_path, "cc_cct 0:1,0:2"}}), HasSubstr("--congestion_control"));
}

}  // namespace
}  // namespace weft::test
