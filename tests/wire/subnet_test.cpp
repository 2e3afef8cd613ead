// Every layout of subnet management, member by member.
#include "wire/layout_check.hpp"
#include "wire/node.hpp"
#include "wire/notice.hpp"
#include "wire/port_info.hpp"
#include "wire/smp.hpp"
#include "wire/tables.hpp"
#include "wire/vendor_port_info.hpp"

namespace weft::test {
namespace {

using namespace wire;

// clang-format off
TEST(Layout, OfPackets) {
    LayoutCheck<MadHeader>{}
        (&MadHeader::base_version, IB_MAD_BASEVER_F)
        (&MadHeader::mad_class, IB_MAD_MGMTCLASS_F)
        (&MadHeader::class_version, IB_MAD_CLASSVER_F)
        (&MadHeader::method, BITS_OF(ib_mad_t, method))
        (&MadHeader::returning, IB_DRSMP_DIRECTION_F)
        (&MadHeader::status, IB_DRSMP_STATUS_F)
        (&MadHeader::hop_pointer, IB_DRSMP_HOPPTR_F)
        (&MadHeader::hop_count, IB_DRSMP_HOPCNT_F)
        (&MadHeader::transaction, IB_MAD_TRID_F)
        (&MadHeader::attribute, IB_MAD_ATTRID_F)
        (&MadHeader::modifier, IB_MAD_ATTRMOD_F);
    LayoutCheck<Smp>{}
        (&Smp::header, BitRange{0, sizeof(ib_mad_t) * 8})
        (&Smp::m_key, IB_MAD_MKEY_F)
        (&Smp::directed_source, IB_DRSMP_DRSLID_F)
        (&Smp::directed_destination, IB_DRSMP_DRDLID_F)
        (&Smp::payload, BITS_OF(ib_smp_t, data))
        (&Smp::initial_path, IB_DRSMP_PATH_F)
        (&Smp::return_path, IB_DRSMP_RPATH_F);
}

TEST(Layout, OfNodes) {
    LayoutCheck<NodeDescription>{}
        (&NodeDescription::bytes, IB_NODE_DESC_F);
    LayoutCheck<NodeInfo>{}
        (&NodeInfo::base_version, IB_NODE_BASE_VERS_F)
        (&NodeInfo::class_version, IB_NODE_CLASS_VERS_F)
        (&NodeInfo::node_type, IB_NODE_TYPE_F)
        (&NodeInfo::port_count, IB_NODE_NPORTS_F)
        (&NodeInfo::system_guid, IB_NODE_SYSTEM_GUID_F)
        (&NodeInfo::node_guid, IB_NODE_GUID_F)
        (&NodeInfo::port_guid, IB_NODE_PORT_GUID_F)
        (&NodeInfo::partition_capacity, IB_NODE_PARTITION_CAP_F)
        (&NodeInfo::device_id, IB_NODE_DEVID_F)
        (&NodeInfo::revision, IB_NODE_REVISION_F)
        (&NodeInfo::local_port, IB_NODE_LOCAL_PORT_F)
        (&NodeInfo::vendor_id, IB_NODE_VENDORID_F);
    LayoutCheck<SwitchInfo>{}
        (&SwitchInfo::lft_capacity, IB_SW_LINEAR_FDB_CAP_F)
        (&SwitchInfo::random_capacity, IB_SW_RANDOM_FDB_CAP_F)
        (&SwitchInfo::mft_capacity, IB_SW_MCAST_FDB_CAP_F)
        (&SwitchInfo::lft_top, IB_SW_LINEAR_FDB_TOP_F)
        (&SwitchInfo::default_port, IB_SW_DEF_PORT_F)
        (&SwitchInfo::default_multicast_primary_port, IB_SW_DEF_MCAST_PRIM_F)
        (&SwitchInfo::default_multicast_other_port, IB_SW_DEF_MCAST_NOT_PRIM_F)
        (&SwitchInfo::lifetime, IB_SW_LIFE_TIME_F)
        (&SwitchInfo::port_state_changed, IB_SW_STATE_CHANGE_F)
        (&SwitchInfo::optimised_sl2vl, IB_SW_OPT_SLTOVL_MAPPING_F)
        (&SwitchInfo::lids_per_port, IB_SW_LIDS_PER_PORT_F)
        (&SwitchInfo::partition_enforcement_capacity, IB_SW_PARTITION_ENFORCE_CAP_F)
        (&SwitchInfo::can_enforce_inbound, IB_SW_PARTITION_ENF_INB_F)
        (&SwitchInfo::can_enforce_outbound, IB_SW_PARTITION_ENF_OUTB_F)
        (&SwitchInfo::can_filter_raw_inbound, IB_SW_FILTER_RAW_INB_F)
        (&SwitchInfo::can_filter_raw_outbound, IB_SW_FILTER_RAW_OUTB_F)
        (&SwitchInfo::enhanced_port0, IB_SW_ENHANCED_PORT0_F)
        (&SwitchInfo::mft_top, IB_SW_MCAST_FDB_TOP_F);
    LayoutCheck<SmInfo>{}
        (&SmInfo::guid, IB_SMINFO_GUID_F)
        (&SmInfo::key, IB_SMINFO_KEY_F)
        (&SmInfo::activity, IB_SMINFO_ACT_F)
        (&SmInfo::priority, IB_SMINFO_PRIO_F)
        (&SmInfo::state, IB_SMINFO_STATE_F);
}

// The three fields for XDR are newer than both references, and lie in a byte that they reserve.
TEST(Layout, OfPortInfo) {
    LayoutCheck<PortInfo>{}
        (&PortInfo::m_key, IB_PORT_MKEY_F)
        (&PortInfo::subnet_prefix, IB_PORT_GID_PREFIX_F)
        (&PortInfo::lid, IB_PORT_LID_F)
        (&PortInfo::sm_lid, IB_PORT_SMLID_F)
        (&PortInfo::capability_mask, IB_PORT_CAPMASK_F)
        (&PortInfo::diagnostic_code, IB_PORT_DIAG_F)
        (&PortInfo::m_key_lease_seconds, IB_PORT_MKEY_LEASE_F)
        (&PortInfo::local_port, IB_PORT_LOCAL_PORT_F)
        (&PortInfo::widths_enabled, IB_PORT_LINK_WIDTH_ENABLED_F)
        (&PortInfo::widths_supported, IB_PORT_LINK_WIDTH_SUPPORTED_F)
        (&PortInfo::width_active, IB_PORT_LINK_WIDTH_ACTIVE_F)
        (&PortInfo::speeds_supported, IB_PORT_LINK_SPEED_SUPPORTED_F)
        (&PortInfo::state, IB_PORT_STATE_F)
        (&PortInfo::physical_state, IB_PORT_PHYS_STATE_F)
        (&PortInfo::link_down_default_state, IB_PORT_LINK_DOWN_DEF_F)
        (&PortInfo::m_key_protection, IB_PORT_MKEY_PROT_BITS_F)
        (&PortInfo::lmc, IB_PORT_LMC_F)
        (&PortInfo::speed_active, IB_PORT_LINK_SPEED_ACTIVE_F)
        (&PortInfo::speeds_enabled, IB_PORT_LINK_SPEED_ENABLED_F)
        (&PortInfo::neighbour_mtu, IB_PORT_NEIGHBOR_MTU_F)
        (&PortInfo::sm_sl, IB_PORT_SMSL_F)
        (&PortInfo::vl_capacity, IB_PORT_VL_CAP_F)
        (&PortInfo::init_type, IB_PORT_INIT_TYPE_F)
        (&PortInfo::vl_high_limit, IB_PORT_VL_HIGH_LIMIT_F)
        (&PortInfo::vl_arbitration_high_capacity, IB_PORT_VL_ARBITRATION_HIGH_CAP_F)
        (&PortInfo::vl_arbitration_low_capacity, IB_PORT_VL_ARBITRATION_LOW_CAP_F)
        (&PortInfo::init_type_reply, IB_PORT_INIT_TYPE_REPLY_F)
        (&PortInfo::mtu_capacity, IB_PORT_MTU_CAP_F)
        (&PortInfo::vl_stall_count, IB_PORT_VL_STALL_COUNT_F)
        (&PortInfo::head_of_queue_life, IB_PORT_HOQ_LIFE_F)
        (&PortInfo::operational_vls, IB_PORT_OPER_VLS_F)
        (&PortInfo::enforce_inbound, IB_PORT_PART_EN_INB_F)
        (&PortInfo::enforce_outbound, IB_PORT_PART_EN_OUTB_F)
        (&PortInfo::filter_raw_inbound, IB_PORT_FILTER_RAW_INB_F)
        (&PortInfo::filter_raw_outbound, IB_PORT_FILTER_RAW_OUTB_F)
        (&PortInfo::m_key_violations, IB_PORT_MKEY_VIOL_F)
        (&PortInfo::p_key_violations, IB_PORT_PKEY_VIOL_F)
        (&PortInfo::q_key_violations, IB_PORT_QKEY_VIOL_F)
        (&PortInfo::guid_capacity, IB_PORT_GUID_CAP_F)
        (&PortInfo::client_reregister, IB_PORT_CLIENT_REREG_F)
        (&PortInfo::multicast_pkey_trap_suppression, IB_PORT_MCAST_PKEY_SUPR_ENAB_F)
        (&PortInfo::subnet_timeout, IB_PORT_SUBN_TIMEOUT_F)
        (&PortInfo::response_time, IB_PORT_RESP_TIME_VAL_F)
        (&PortInfo::physical_error_threshold, IB_PORT_LOCAL_PHYS_ERR_F)
        (&PortInfo::overrun_threshold, IB_PORT_OVERRUN_ERR_F)
        (&PortInfo::max_credit_hint, IB_PORT_MAX_CREDIT_HINT_F)
        (&PortInfo::extended_speed2_active, BITS_OF(ib_port_info_t, link_rt_latency, 1, 2))
        (&PortInfo::extended_speeds2_supported, BITS_OF(ib_port_info_t, link_rt_latency, 3, 2))
        (&PortInfo::extended_speeds2_enabled, BITS_OF(ib_port_info_t, link_rt_latency, 5, 3))
        (&PortInfo::round_trip_latency, IB_PORT_LINK_ROUND_TRIP_F)
        (&PortInfo::capability_mask2, IB_PORT_CAPMASK2_F)
        (&PortInfo::extended_speed_active, IB_PORT_LINK_SPEED_EXT_ACTIVE_F)
        (&PortInfo::extended_speeds_supported, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F)
        (&PortInfo::extended_speeds_enabled, IB_PORT_LINK_SPEED_EXT_ENABLED_F);
}

TEST(Layout, OfVendorPortInfo) {
    LayoutCheck<VendorPortInfo>{}
        (&VendorPortInfo::change_speeds, IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F)
        (&VendorPortInfo::fdr10_supported, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F)
        (&VendorPortInfo::fdr10_enabled, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F)
        (&VendorPortInfo::fdr10_active, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F);
}

TEST(Layout, OfTables) {
    LayoutCheck<GuidBlock>{}
        (&GuidBlock::guids, BITS_OF(ib_guid_info_t, guid));
    LayoutCheck<PkeyBlock>{}
        (&PkeyBlock::keys, BITS_OF(ib_pkey_table_t, pkey_entry));
    LayoutCheck<Sl2VlTable>{}
        (&Sl2VlTable::vls, IB_SLTOVL_MAPPING_TABLE_F);
    LayoutCheck<VlArbitrationBlock>{}
        (&VlArbitrationBlock::entries, IB_VL_ARBITRATION_TABLE_F);
    LayoutCheck<VlArbitrationEntry>{}
        (&VlArbitrationEntry::vl, BITS_OF(ib_vl_arb_element_t, vl, 4, 4))
        (&VlArbitrationEntry::weight, BITS_OF(ib_vl_arb_element_t, weight));
    LayoutCheck<LftBlock>{}
        (&LftBlock::ports, IB_LINEAR_FORW_TBL_F);
    LayoutCheck<MftBlock>{}
        (&MftBlock::masks, IB_MULTICAST_FORW_TBL_F);
}

TEST(Layout, OfNotices) {
    using Theirs = ib_mad_notice_attr_t;
    constexpr std::size_t details = offsetof(Theirs, data_details);
    LayoutCheck<Notice>{}
        (&Notice::generic, IB_NOTICE_IS_GENERIC_F)
        (&Notice::type, IB_NOTICE_TYPE_F)
        (&Notice::producer, IB_NOTICE_PRODUCER_F)
        (&Notice::number, IB_NOTICE_TRAP_NUMBER_F)
        (&Notice::issuer, IB_NOTICE_ISSUER_LID_F)
        (&Notice::toggle, IB_NOTICE_TOGGLE_F)
        (&Notice::count, IB_NOTICE_COUNT_F)
        (&Notice::details, IB_NOTICE_DATA_DETAILS_F);
    LayoutCheck<GidDetails>{details}
        (&GidDetails::gid, BITS_OF(Theirs, data_details.ntc_64_67.gid));
    LayoutCheck<LinkStateDetails>{details}
        (&LinkStateDetails::lid, IB_NOTICE_DATA_LID_F);
    LayoutCheck<PortErrorDetails>{details}
        (&PortErrorDetails::lid, BITS_OF(Theirs, data_details.ntc_129_131.lid))
        (&PortErrorDetails::port, BITS_OF(Theirs, data_details.ntc_129_131.port_num));
    LayoutCheck<CapabilityDetails>{details}
        (&CapabilityDetails::lid, IB_NOTICE_DATA_144_LID_F)
        (&CapabilityDetails::other_changes, BITS_OF(Theirs, data_details.ntc_144.local_changes, 7, 1))
        (&CapabilityDetails::capability_mask, IB_NOTICE_DATA_144_CAPMASK_F)
        (&CapabilityDetails::priority_changed, BITS_OF(Theirs, data_details.ntc_144.change_flgs, 12, 1))
        (&CapabilityDetails::speeds_changed, BITS_OF(Theirs, data_details.ntc_144.change_flgs, 13, 1))
        (&CapabilityDetails::widths_changed, BITS_OF(Theirs, data_details.ntc_144.change_flgs, 14, 1))
        (&CapabilityDetails::description_changed, BITS_OF(Theirs, data_details.ntc_144.change_flgs, 15, 1));
    LayoutCheck<SystemGuidDetails>{details}
        (&SystemGuidDetails::lid, BITS_OF(Theirs, data_details.ntc_145.lid))
        (&SystemGuidDetails::system_guid, BITS_OF(Theirs, data_details.ntc_145.new_sys_guid));
    LayoutCheck<BadMKeyDetails>{details}
        (&BadMKeyDetails::offender, BITS_OF(Theirs, data_details.ntc_256.lid))
        (&BadMKeyDetails::method, BITS_OF(Theirs, data_details.ntc_256.method))
        (&BadMKeyDetails::attribute, BITS_OF(Theirs, data_details.ntc_256.attr_id))
        (&BadMKeyDetails::modifier, BITS_OF(Theirs, data_details.ntc_256.attr_mod))
        (&BadMKeyDetails::m_key, BITS_OF(Theirs, data_details.ntc_256.mkey));
    LayoutCheck<BadKeyDetails>{details}
        (&BadKeyDetails::source, BITS_OF(Theirs, data_details.ntc_257_258.lid1))
        (&BadKeyDetails::destination, BITS_OF(Theirs, data_details.ntc_257_258.lid2))
        (&BadKeyDetails::key, BITS_OF(Theirs, data_details.ntc_257_258.key))
        (&BadKeyDetails::sl, BITS_OF(Theirs, data_details.ntc_257_258.qp1, 0, 4))
        (&BadKeyDetails::source_qp, BITS_OF(Theirs, data_details.ntc_257_258.qp1, 8, 24))
        (&BadKeyDetails::destination_qp, BITS_OF(Theirs, data_details.ntc_257_258.qp2, 8, 24))
        (&BadKeyDetails::source_gid, BITS_OF(Theirs, data_details.ntc_257_258.gid1))
        (&BadKeyDetails::destination_gid, BITS_OF(Theirs, data_details.ntc_257_258.gid2));
    LayoutCheck<SwitchPkeyDetails>{details}
        (&SwitchPkeyDetails::source, BITS_OF(Theirs, data_details.ntc_259.lid1))
        (&SwitchPkeyDetails::destination, BITS_OF(Theirs, data_details.ntc_259.lid2))
        (&SwitchPkeyDetails::pkey, BITS_OF(Theirs, data_details.ntc_259.pkey))
        (&SwitchPkeyDetails::sl, BITS_OF(Theirs, data_details.ntc_259.sl_qp1, 0, 4));
}
// clang-format on

TEST(Layout, PutsTheFirstElementOfAnArrayFirstAndItsHighBitsFirst) {
    const SmpPayload bytes{0x12, 0x34, 0x56};
    ib_slvl_table_t lanes;
    std::memcpy(&lanes, bytes.data(), sizeof(lanes));
    for (std::uint8_t sl = 0; sl < 16; ++sl)
        EXPECT_EQ(decode<Sl2VlTable>(bytes).vls[sl].value(), ib_slvl_table_get(&lanes, sl));
    EXPECT_EQ(decode<PkeyBlock>(bytes).keys[1], Pkey{0x5600});
    EXPECT_EQ(decode<MftBlock>(bytes).masks[0], 0x1234);
    EXPECT_EQ(decode<GuidBlock>(bytes).guids[0].value(), mad_get_field64(SmpPayload(bytes).data(), 0, IB_GI_GUID0_F));
}

TEST(Numbers, OfAttributesAndCapabilitiesAreThoseThatOthersUse) {
    EXPECT_THAT(
        (std::array{Notice::id, NodeDescription::id, NodeInfo::id, SwitchInfo::id, GuidBlock::id, PortInfo::id,
                    PkeyBlock::id, Sl2VlTable::id, VlArbitrationBlock::id, LftBlock::id, MftBlock::id, SmInfo::id}),
        testing::ElementsAreArray(ids({IB_MAD_ATTR_NOTICE, IB_MAD_ATTR_NODE_DESC, IB_MAD_ATTR_NODE_INFO,
                                       IB_MAD_ATTR_SWITCH_INFO, IB_MAD_ATTR_GUID_INFO, IB_MAD_ATTR_PORT_INFO,
                                       IB_MAD_ATTR_P_KEY_TABLE, IB_MAD_ATTR_SLVL_TABLE, IB_MAD_ATTR_VL_ARBITRATION,
                                       IB_MAD_ATTR_LIN_FWD_TBL, IB_MAD_ATTR_MCAST_FWD_TBL, IB_MAD_ATTR_SM_INFO})));

    const auto first = [](std::uint32_t mask) { return std::countr_zero(be32toh(mask)); };
    const auto second = [](std::uint16_t mask) { return 32 + std::countr_zero(be16toh(mask)); };
    for (const auto& [ours, theirs] : std::map<Capability, int>{
             {Capability::is_sm, first(IB_PORT_CAP_IS_SM)},
             {Capability::notices, first(IB_PORT_CAP_HAS_NOTICE)},
             {Capability::traps, first(IB_PORT_CAP_HAS_TRAP)},
             {Capability::sl_mapping, first(IB_PORT_CAP_HAS_SL_MAP)},
             {Capability::sm_disabled, first(IB_PORT_CAP_SM_DISAB)},
             {Capability::system_image_guid, first(IB_PORT_CAP_HAS_SYS_IMG_GUID)},
             {Capability::extended_speeds, first(IB_PORT_CAP_HAS_EXT_SPEEDS)},
             {Capability::capability_mask2, first(IB_PORT_CAP_HAS_CAP_MASK2)},
             {Capability::capability_mask_notice, first(IB_PORT_CAP_HAS_CAP_NTC)},
             {Capability::client_reregister, first(IB_PORT_CAP_HAS_CLIENT_REREG)},
             {Capability::other_local_changes_notice, first(IB_PORT_CAP_HAS_OTHER_LOCAL_CHANGES_NTC)},
             {Capability::multicast_pkey_trap_suppression, first(IB_PORT_CAP_HAS_MCAST_PKEY_TRAP_SUPPRESS)},
             {Capability::mft_top, first(IB_PORT_CAP_HAS_MCAST_FDB_TOP)},
             {Capability::width_2x, second(IB_PORT_CAP2_IS_LINK_WIDTH_2X_SUPPORTED)},
             {Capability::hdr, second(IB_PORT_CAP2_IS_LINK_SPEED_HDR_SUPPORTED)}})
        EXPECT_EQ(static_cast<int>(ours), theirs);
}

TEST(DirectedRequest, IsWhatLibibmadBuilds) {
    ib_rpc_t rpc{
        .mgtclass = IB_SMI_DIRECT_CLASS, .method = IB_MAD_METHOD_GET, .attr = {IB_ATTR_PORT_INFO, 7}, .trid = 9};
    ib_dr_path_t path{.cnt = 2, .p = {0, 1, 17}, .drslid = 0xFFFF, .drdlid = 0xFFFF};
    alignas(8) Mad theirs{};
    ASSERT_NE(mad_encode(theirs.data(), &rpc, &path, nullptr), nullptr);
    Smp ours = directed_request(DirectedRoute().then(PortNum{1}).then(PortNum{17}), Method::get, PortInfo::id, 7);
    ours.header.transaction = 9;
    EXPECT_EQ(to_mad(ours), theirs);
}

}  // namespace
}  // namespace weft::test
