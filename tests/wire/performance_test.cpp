#include "wire/performance.hpp"

#include "wire/layout_check.hpp"

namespace weft::test {
namespace {

// In the order of Counter. The n-th of a `select` field's counters is cleared by its bit n.
void expect_counters(const wire::CounterAttribute& attribute, wire::Counter first, MAD_FIELDS select,
                     std::size_t first_bit, std::initializer_list<MAD_FIELDS> fields) {
    const wire::BitRange selects = bits_in_libibmad(select);
    std::size_t index = index_of(first);
    for (const MAD_FIELDS field : fields) {
        const wire::CounterField& ours = attribute.fields[index];
        const wire::BitRange theirs = bits_in_libibmad(field);
        EXPECT_EQ(wire::counters[index++].standard_name, mad_field_name(field));
        EXPECT_EQ(ours.offset, theirs.offset) << mad_field_name(field);
        EXPECT_EQ(ours.width, theirs.width) << mad_field_name(field);
        EXPECT_EQ(ours.select, selects.offset + selects.width - 1 - first_bit++) << mad_field_name(field);
    }
}

TEST(Layout, OfCounters) {
    using enum wire::Counter;
    const wire::CounterAttribute &narrow = wire::port_counters, &extended = wire::extended_port_counters;
    EXPECT_EQ(narrow.id.value(), IB_GSI_PORT_COUNTERS);
    EXPECT_EQ(extended.id.value(), IB_GSI_PORT_COUNTERS_EXT);
    EXPECT_EQ(wire::performance_payload_at, IB_PC_DATA_OFFS);
    for (const MAD_FIELDS port : {IB_PC_PORT_SELECT_F, IB_PC_EXT_PORT_SELECT_F})
        EXPECT_EQ(bits_in_libibmad(port).offset, wire::port_select_at * 8);

    expect_counters(narrow, symbol_errors, IB_PC_COUNTER_SELECT_F, 0,
                    {IB_PC_ERR_SYM_F, IB_PC_LINK_RECOVERS_F, IB_PC_LINK_DOWNED_F, IB_PC_ERR_RCV_F, IB_PC_ERR_PHYSRCV_F,
                     IB_PC_ERR_SWITCH_REL_F, IB_PC_XMT_DISCARDS_F, IB_PC_ERR_XMTCONSTR_F, IB_PC_ERR_RCVCONSTR_F,
                     IB_PC_ERR_LOCALINTEG_F, IB_PC_ERR_EXCESS_OVR_F, IB_PC_VL15_DROPPED_F, IB_PC_XMT_BYTES_F,
                     IB_PC_RCV_BYTES_F, IB_PC_XMT_PKTS_F, IB_PC_RCV_PKTS_F});
    expect_counters(narrow, transmit_wait, IB_PC_COUNTER_SELECT2_F, 0, {IB_PC_XMT_WAIT_F});
    expect_counters(
        extended, symbol_errors, IB_PC_EXT_COUNTER_SELECT2_F, 0,
        {IB_PC_EXT_ERR_SYM_F, IB_PC_EXT_LINK_RECOVERS_F, IB_PC_EXT_LINK_DOWNED_F, IB_PC_EXT_ERR_RCV_F,
         IB_PC_EXT_ERR_PHYSRCV_F, IB_PC_EXT_ERR_SWITCH_REL_F, IB_PC_EXT_XMT_DISCARDS_F, IB_PC_EXT_ERR_XMTCONSTR_F,
         IB_PC_EXT_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_EXCESS_OVR_F, IB_PC_EXT_VL15_DROPPED_F});
    expect_counters(extended, transmit_wait, IB_PC_EXT_COUNTER_SELECT2_F, 12, {IB_PC_EXT_XMT_WAIT_F});
    expect_counters(extended, transmit_bytes, IB_PC_EXT_COUNTER_SELECT_F, 0,
                    {IB_PC_EXT_XMT_BYTES_F, IB_PC_EXT_RCV_BYTES_F, IB_PC_EXT_XMT_PKTS_F, IB_PC_EXT_RCV_PKTS_F});
    expect_counters(extended, unicast_transmit_packets, IB_PC_EXT_COUNTER_SELECT_F, 4,
                    {IB_PC_EXT_XMT_UPKTS_F, IB_PC_EXT_RCV_UPKTS_F, IB_PC_EXT_XMT_MPKTS_F, IB_PC_EXT_RCV_MPKTS_F});
}

TEST(Layout, OfCounterCapabilities) {
    const auto sources = [](std::uint16_t mask, std::uint32_t mask2 = 0) {
        const auto found =
            wire::counter_sources({.capability_mask = be16toh(mask), .capability_mask2 = be32toh(mask2)});
        return std::pair(found.narrow, found.extended);
    };
    EXPECT_TRUE(wire::sums_ports({.capability_mask = be16toh(IB_PM_ALL_PORT_SELECT)}));
    EXPECT_EQ(sources(0), std::pair(0xFFFFU, 0U));
    EXPECT_EQ(sources(IB_PM_PC_XMIT_WAIT_SUP), std::pair(0x1FFFFU, 0U));
    EXPECT_EQ(sources(IB_PM_EXT_WIDTH_NOIETF_SUP), std::pair(0xFFFU, 0xF000U));
    EXPECT_EQ(sources(IB_PM_EXT_WIDTH_SUPPORTED), std::pair(0xFFFU, 0x1EF000U));
    EXPECT_EQ(sources(IB_PM_EXT_WIDTH_SUPPORTED | IB_PM_PC_XMIT_WAIT_SUP, IB_PM_IS_ADDL_PORT_CTRS_EXT_SUP),
              std::pair(0U, 0x1FFFFFU));
}

}  // namespace
}  // namespace weft::test
