// An opensm.conf that gives every cc_ setting a value of its own.
#pragma once

#include <string>

#include "base/format.hpp"

namespace weft::test {

// Entry n of the table is n % 4 : 100 + n.
inline std::string congestion_settings(unsigned entries = 70) {
    std::string table;
    for (unsigned index = 0; index < entries; ++index)
        table += fmt::format("{}{}:{}", index > 0 ? "," : "", index % 4, 100 + index);
    return R"(congestion_control TRUE
cc_max_outstanding_mads 20
cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0xff00000006
cc_sw_cong_setting_credit_mask 0x18
cc_sw_cong_setting_threshold 0xd
cc_sw_cong_setting_packet_size 8
cc_sw_cong_setting_credit_starvation_threshold 3
cc_sw_cong_setting_credit_starvation_return_delay 2:500
cc_sw_cong_setting_marking_rate 300
cc_ca_cong_setting_port_control 0x0001
cc_ca_cong_setting_control_map 0x0005
cc_ca_cong_setting_ccti_timer 0 150
cc_ca_cong_setting_ccti_timer 2 400
cc_ca_cong_setting_ccti_increase 0 1
cc_ca_cong_setting_ccti_increase 2 5
cc_ca_cong_setting_trigger_threshold 2 9
cc_ca_cong_setting_ccti_min 2 4
cc_cct )" + table +
           "\n";
}

}  // namespace weft::test
