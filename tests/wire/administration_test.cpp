// Every layout of subnet administration, member by member. libibmad's table has few of the records.
#include "wire/layout_check.hpp"
#include "wire/records.hpp"
#include "wire/registration_records.hpp"

namespace weft::test {
namespace {

using namespace wire;

// clang-format off
TEST(Layout, OfAdministrationPackets) {
    LayoutCheck<SaHeader>{}
        (&SaHeader::mad, BitRange{0, sizeof(ib_mad_t) * 8})
        (&SaHeader::rmpp_version, IB_SA_RMPP_VERS_F)
        (&SaHeader::rmpp_type, IB_SA_RMPP_TYPE_F)
        (&SaHeader::rmpp_flags, IB_SA_RMPP_FLAGS_F)
        (&SaHeader::key, IB_SA_MKEY_F)
        (&SaHeader::attribute_offset, IB_SA_ATTROFFS_F)
        (&SaHeader::components, IB_SA_COMPMASK_F);
    LayoutCheck<ClassPortInfo>{}
        (&ClassPortInfo::base_version, IB_CPI_BASEVER_F)
        (&ClassPortInfo::class_version, IB_CPI_CLASSVER_F)
        (&ClassPortInfo::capability_mask, IB_CPI_CAPMASK_F)
        (&ClassPortInfo::capability_mask2, IB_CPI_CAPMASK2_F)
        (&ClassPortInfo::response_time, IB_CPI_RESP_TIME_VALUE_F)
        (&ClassPortInfo::redirect_gid, IB_CPI_REDIRECT_GID_F)
        (&ClassPortInfo::redirect_traffic_class, IB_CPI_REDIRECT_TC_F)
        (&ClassPortInfo::redirect_sl, IB_CPI_REDIRECT_SL_F)
        (&ClassPortInfo::redirect_flow_label, IB_CPI_REDIRECT_FL_F)
        (&ClassPortInfo::redirect_lid, IB_CPI_REDIRECT_LID_F)
        (&ClassPortInfo::redirect_pkey, IB_CPI_REDIRECT_PKEY_F)
        (&ClassPortInfo::redirect_queue_pair, IB_CPI_REDIRECT_QP_F)
        (&ClassPortInfo::redirect_q_key, IB_CPI_REDIRECT_QKEY_F)
        (&ClassPortInfo::trap_q_key, IB_CPI_TRAP_QKEY_F);
}

TEST(Layout, OfRecordsOfTheFabric) {
    LayoutCheck<NodeRecord>{}
        (&NodeRecord::lid, BITS_OF(ib_node_record_t, lid))
        (&NodeRecord::info, BITS_OF(ib_node_record_t, node_info))
        (&NodeRecord::description, BITS_OF(ib_node_record_t, node_desc));
    LayoutCheck<PortInfoRecord>{}
        (&PortInfoRecord::lid, BITS_OF(ib_portinfo_record_t, lid))
        (&PortInfoRecord::port, BITS_OF(ib_portinfo_record_t, port_num))
        (&PortInfoRecord::options, BITS_OF(ib_portinfo_record_t, options))
        (&PortInfoRecord::info, BITS_OF(ib_portinfo_record_t, port_info));
    LayoutCheck<Sl2VlRecord>{}
        (&Sl2VlRecord::lid, BITS_OF(ib_slvl_table_record_t, lid))
        (&Sl2VlRecord::input, BITS_OF(ib_slvl_table_record_t, in_port_num))
        (&Sl2VlRecord::output, BITS_OF(ib_slvl_table_record_t, out_port_num))
        (&Sl2VlRecord::map, BITS_OF(ib_slvl_table_record_t, slvl_tbl));
    LayoutCheck<SwitchInfoRecord>{}
        (&SwitchInfoRecord::lid, BITS_OF(ib_switch_info_record_t, lid))
        (&SwitchInfoRecord::info, BITS_OF(ib_switch_info_record_t, switch_info));
    LayoutCheck<LftRecord>{}
        (&LftRecord::lid, BITS_OF(ib_lft_record_t, lid))
        (&LftRecord::block, BITS_OF(ib_lft_record_t, block_num))
        (&LftRecord::table, BITS_OF(ib_lft_record_t, lft));
    LayoutCheck<MftRecord>{}
        (&MftRecord::lid, BITS_OF(ib_mft_record_t, lid))
        (&MftRecord::position, BITS_OF(ib_mft_record_t, position_block_num, 0, 4))
        (&MftRecord::block, BITS_OF(ib_mft_record_t, position_block_num, 7, 9))
        (&MftRecord::table, BITS_OF(ib_mft_record_t, mft));
    LayoutCheck<SmInfoRecord>{}
        (&SmInfoRecord::lid, BITS_OF(ib_sminfo_record_t, lid))
        (&SmInfoRecord::info, BITS_OF(ib_sminfo_record_t, sm_info));
    LayoutCheck<LinkRecord>{}
        (&LinkRecord::from_lid, BITS_OF(ib_link_record_t, from_lid))
        (&LinkRecord::from_port, BITS_OF(ib_link_record_t, from_port_num))
        (&LinkRecord::to_port, BITS_OF(ib_link_record_t, to_port_num))
        (&LinkRecord::to_lid, BITS_OF(ib_link_record_t, to_lid));
    LayoutCheck<GuidInfoRecord>{}
        (&GuidInfoRecord::lid, IB_SA_GIR_LID_F)
        (&GuidInfoRecord::block, IB_SA_GIR_BLOCKNUM_F)
        (&GuidInfoRecord::table, BITS_OF(ib_guidinfo_record_t, guid_info));
    LayoutCheck<PkeyTableRecord>{}
        (&PkeyTableRecord::lid, BITS_OF(ib_pkey_table_record_t, lid))
        (&PkeyTableRecord::block, BITS_OF(ib_pkey_table_record_t, block_num))
        (&PkeyTableRecord::port, BITS_OF(ib_pkey_table_record_t, port_num))
        (&PkeyTableRecord::table, BITS_OF(ib_pkey_table_record_t, pkey_tbl));
    LayoutCheck<VlArbitrationRecord>{}
        (&VlArbitrationRecord::lid, BITS_OF(ib_vl_arb_table_record_t, lid))
        (&VlArbitrationRecord::port, BITS_OF(ib_vl_arb_table_record_t, port_num))
        (&VlArbitrationRecord::block, BITS_OF(ib_vl_arb_table_record_t, block_num))
        (&VlArbitrationRecord::table, BITS_OF(ib_vl_arb_table_record_t, vl_arb_tbl));
}

TEST(Layout, OfPaths) {
    LayoutCheck<PathRecord>{}
        (&PathRecord::service_id, BITS_OF(ib_path_rec_t, service_id))
        (&PathRecord::destination_gid, IB_SA_PR_DGID_F)
        (&PathRecord::source_gid, IB_SA_PR_SGID_F)
        (&PathRecord::destination_lid, IB_SA_PR_DLID_F)
        (&PathRecord::source_lid, IB_SA_PR_SLID_F)
        (&PathRecord::raw_traffic, BITS_OF(ib_path_rec_t, hop_flow_raw, 0, 1))
        (&PathRecord::flow_label, BITS_OF(ib_path_rec_t, hop_flow_raw, 4, 20))
        (&PathRecord::hop_limit, BITS_OF(ib_path_rec_t, hop_flow_raw, 24, 8))
        (&PathRecord::traffic_class, BITS_OF(ib_path_rec_t, tclass))
        (&PathRecord::reversible, BITS_OF(ib_path_rec_t, num_path, 0, 1))
        (&PathRecord::path_count, IB_SA_PR_NPATH_F)
        (&PathRecord::pkey, BITS_OF(ib_path_rec_t, pkey))
        (&PathRecord::qos_class, BITS_OF(ib_path_rec_t, qos_class_sl, 0, 12))
        (&PathRecord::sl, IB_SA_PR_SL_F)
        (&PathRecord::mtu, BITS_OF(ib_path_rec_t, mtu))
        (&PathRecord::rate, BITS_OF(ib_path_rec_t, rate))
        (&PathRecord::packet_life, BITS_OF(ib_path_rec_t, pkt_life))
        (&PathRecord::preference, BITS_OF(ib_path_rec_t, preference));
    LayoutCheck<MultiPathRecord>{}
        (&MultiPathRecord::raw_traffic, BITS_OF(ib_multipath_rec_t, hop_flow_raw, 0, 1))
        (&MultiPathRecord::flow_label, BITS_OF(ib_multipath_rec_t, hop_flow_raw, 4, 20))
        (&MultiPathRecord::hop_limit, BITS_OF(ib_multipath_rec_t, hop_flow_raw, 24, 8))
        (&MultiPathRecord::traffic_class, BITS_OF(ib_multipath_rec_t, tclass))
        (&MultiPathRecord::reversible, BITS_OF(ib_multipath_rec_t, num_path, 0, 1))
        (&MultiPathRecord::path_count, IB_SA_MP_NPATH_F)
        (&MultiPathRecord::pkey, BITS_OF(ib_multipath_rec_t, pkey))
        (&MultiPathRecord::qos_class, BITS_OF(ib_multipath_rec_t, qos_class_sl, 0, 12))
        (&MultiPathRecord::sl, BITS_OF(ib_multipath_rec_t, qos_class_sl, 12, 4))
        (&MultiPathRecord::mtu, BITS_OF(ib_multipath_rec_t, mtu))
        (&MultiPathRecord::rate, BITS_OF(ib_multipath_rec_t, rate))
        (&MultiPathRecord::packet_life, BITS_OF(ib_multipath_rec_t, pkt_life))
        (&MultiPathRecord::service_id_high, BITS_OF(ib_multipath_rec_t, service_id_8msb))
        (&MultiPathRecord::independence, BITS_OF(ib_multipath_rec_t, independence, 0, 2))
        (&MultiPathRecord::source_count, IB_SA_MP_NSRC_F)
        (&MultiPathRecord::destination_count, IB_SA_MP_NDEST_F)
        (&MultiPathRecord::service_id_low, BITS_OF(ib_multipath_rec_t, service_id_56lsb));
    LayoutCheck<Selected<Mtu>>{offsetof(ib_member_rec_t, mtu)}
        (&Selected<Mtu>::selector, BITS_OF(ib_member_rec_t, mtu, 0, 2))
        (&Selected<Mtu>::value, IB_SA_MCM_MTU_F);
}

TEST(Layout, OfRegistrations) {
    LayoutCheck<McMemberRecord>{}
        (&McMemberRecord::mgid, IB_SA_MCM_MGID_F)
        (&McMemberRecord::port_gid, IB_SA_MCM_PORTGID_F)
        (&McMemberRecord::q_key, IB_SA_MCM_QKEY_F)
        (&McMemberRecord::mlid, IB_SA_MCM_MLID_F)
        (&McMemberRecord::mtu, BITS_OF(ib_member_rec_t, mtu))
        (&McMemberRecord::traffic_class, IB_SA_MCM_TCLASS_F)
        (&McMemberRecord::pkey, IB_SA_MCM_PKEY_F)
        (&McMemberRecord::rate, BITS_OF(ib_member_rec_t, rate))
        (&McMemberRecord::packet_life, BITS_OF(ib_member_rec_t, pkt_life))
        (&McMemberRecord::sl, IB_SA_MCM_SL_F)
        (&McMemberRecord::flow_label, IB_SA_MCM_FLOW_LABEL_F)
        (&McMemberRecord::hop_limit, BITS_OF(ib_member_rec_t, sl_flow_hop, 24, 8))
        (&McMemberRecord::scope, BITS_OF(ib_member_rec_t, scope_state, 0, 4))
        (&McMemberRecord::join_state, IB_SA_MCM_JOIN_STATE_F)
        (&McMemberRecord::proxy_join, IB_SA_MCM_PROXY_JOIN_F);
    LayoutCheck<ServiceRecord>{}
        (&ServiceRecord::service_id, IB_SA_SR_ID_F)
        (&ServiceRecord::gid, IB_SA_SR_GID_F)
        (&ServiceRecord::pkey, IB_SA_SR_PKEY_F)
        (&ServiceRecord::lease_seconds, IB_SA_SR_LEASE_F)
        (&ServiceRecord::key, IB_SA_SR_KEY_F)
        (&ServiceRecord::name, IB_SA_SR_NAME_F)
        (&ServiceRecord::data8, BITS_OF(ib_service_record_t, service_data8))
        (&ServiceRecord::data16, BITS_OF(ib_service_record_t, service_data16))
        (&ServiceRecord::data32, BITS_OF(ib_service_record_t, service_data32))
        (&ServiceRecord::data64, BITS_OF(ib_service_record_t, service_data64));
    LayoutCheck<InformInfo>{}
        (&InformInfo::gid, BITS_OF(ib_inform_info_t, gid))
        (&InformInfo::first_lid, BITS_OF(ib_inform_info_t, lid_range_begin))
        (&InformInfo::last_lid, BITS_OF(ib_inform_info_t, lid_range_end))
        (&InformInfo::generic, BITS_OF(ib_inform_info_t, is_generic))
        (&InformInfo::subscribe, BITS_OF(ib_inform_info_t, subscribe))
        (&InformInfo::type, BITS_OF(ib_inform_info_t, trap_type))
        (&InformInfo::number, BITS_OF(ib_inform_info_t, g_or_v.generic.trap_num))
        (&InformInfo::queue_pair, BITS_OF(ib_inform_info_t, g_or_v.generic.qpn_resp_time_val, 0, 24))
        (&InformInfo::response_time, BITS_OF(ib_inform_info_t, g_or_v.generic.qpn_resp_time_val, 27, 5))
        (&InformInfo::producer, BITS_OF(ib_inform_info_t, g_or_v.generic.node_type_msb, 0, 24));
    LayoutCheck<InformInfoRecord>{}
        (&InformInfoRecord::subscriber, BITS_OF(ib_inform_info_record_t, subscriber_gid))
        (&InformInfoRecord::index, BITS_OF(ib_inform_info_record_t, subscriber_enum))
        (&InformInfoRecord::info, BITS_OF(ib_inform_info_record_t, inform_info));
    LayoutCheck<IssuedNotice>{}
        (&IssuedNotice::notice, BitRange{0, offsetof(ib_mad_notice_attr_t, issuer_gid) * 8})
        (&IssuedNotice::issuer, BITS_OF(ib_mad_notice_attr_t, issuer_gid));
}
// clang-format on

template <class Record, class Theirs>
void expect_record(std::uint16_t id) {
    EXPECT_EQ(Record::id.value(), be16toh(id));
    EXPECT_EQ(padded_size<Record>, (sizeof(Theirs) + 7) / 8 * 8) << Record::id.value();
}

TEST(Numbers, OfRecordsAndTheirSizesAreThoseThatOthersUse) {
    expect_record<NodeRecord, ib_node_record_t>(IB_MAD_ATTR_NODE_RECORD);
    expect_record<PortInfoRecord, ib_portinfo_record_t>(IB_MAD_ATTR_PORTINFO_RECORD);
    expect_record<Sl2VlRecord, ib_slvl_table_record_t>(IB_MAD_ATTR_SLVL_RECORD);
    expect_record<SwitchInfoRecord, ib_switch_info_record_t>(IB_MAD_ATTR_SWITCH_INFO_RECORD);
    expect_record<LftRecord, ib_lft_record_t>(IB_MAD_ATTR_LFT_RECORD);
    expect_record<MftRecord, ib_mft_record_t>(IB_MAD_ATTR_MFT_RECORD);
    expect_record<SmInfoRecord, ib_sminfo_record_t>(IB_MAD_ATTR_SMINFO_RECORD);
    expect_record<LinkRecord, ib_link_record_t>(IB_MAD_ATTR_LINK_RECORD);
    expect_record<GuidInfoRecord, ib_guidinfo_record_t>(IB_MAD_ATTR_GUIDINFO_RECORD);
    expect_record<PkeyTableRecord, ib_pkey_table_record_t>(IB_MAD_ATTR_PKEY_TBL_RECORD);
    expect_record<VlArbitrationRecord, ib_vl_arb_table_record_t>(IB_MAD_ATTR_VLARB_RECORD);
    expect_record<PathRecord, ib_path_rec_t>(IB_MAD_ATTR_PATH_RECORD);
    expect_record<McMemberRecord, ib_member_rec_t>(IB_MAD_ATTR_MCMEMBER_RECORD);
    expect_record<ServiceRecord, ib_service_record_t>(IB_MAD_ATTR_SERVICE_RECORD);
    expect_record<InformInfoRecord, ib_inform_info_record_t>(IB_MAD_ATTR_INFORM_INFO_RECORD);
    expect_record<InformInfo, ib_inform_info_t>(IB_MAD_ATTR_INFORM_INFO);
    expect_record<ClassPortInfo, ib_class_port_info_t>(IB_MAD_ATTR_CLASS_PORT_INFO);
    expect_record<IssuedNotice, ib_mad_notice_attr_t>(IB_MAD_ATTR_NOTICE);
    EXPECT_EQ(MultiPathRecord::id.value(), be16toh(IB_MAD_ATTR_MULTIPATH_RECORD));
}

// Components are numbered by counting, so a record's last one is right only if the count before it is.
TEST(Numbers, OfComponentsAreThoseThatOthersUse) {
    EXPECT_EQ(mask_of(&NodeRecord::description), be64toh(IB_NR_COMPMASK_NODEDESC));
    EXPECT_EQ(mask_within(&PortInfoRecord::info, &PortInfo::capability_mask), be64toh(IB_PIR_COMPMASK_CAPMASK));
    EXPECT_EQ(mask_within(&PortInfoRecord::info, &PortInfo::extended_speeds_enabled),
              be64toh(IB_PIR_COMPMASK_LINKSPDEXTENAB));
    EXPECT_EQ(mask_of(&Sl2VlRecord::output), be64toh(IB_SLVL_COMPMASK_OUT_PORT));
    EXPECT_EQ(mask_of(&LftRecord::block), be64toh(IB_LFTR_COMPMASK_BLOCK));
    EXPECT_EQ(mask_of(&MftRecord::block), be64toh(IB_MFTR_COMPMASK_BLOCK));
    EXPECT_EQ(mask_within(&SmInfoRecord::info, &SmInfo::state), be64toh(IB_SMIR_COMPMASK_SMSTATE));
    EXPECT_EQ(mask_of(&LinkRecord::to_lid), be64toh(IB_LR_COMPMASK_TO_LID));
    EXPECT_EQ(mask_of(&GuidInfoRecord::table), be64toh(IB_GIR_COMPMASK_GID0) * 0xFF);
    EXPECT_EQ(mask_of(&PkeyTableRecord::port), be64toh(IB_PKEY_COMPMASK_PORT));
    EXPECT_EQ(mask_of(&VlArbitrationRecord::block), be64toh(IB_VLA_COMPMASK_BLOCK));
    EXPECT_EQ(mask_of(&PathRecord::source_gid, &PathRecord::rate),
              be64toh(IB_PR_COMPMASK_SGID | IB_PR_COMPMASK_RATESELEC | IB_PR_COMPMASK_RATE));
    EXPECT_EQ(mask_of(&MultiPathRecord::service_id_low), be64toh(IB_MPR_COMPMASK_SERVICEID_LSB));
    EXPECT_EQ(mask_of(&McMemberRecord::proxy_join), be64toh(IB_MCR_COMPMASK_PROXY));
    EXPECT_EQ(mask_of(&ServiceRecord::data64), be64toh(IB_SR_COMPMASK_SDATA64_0 | IB_SR_COMPMASK_SDATA64_1));
    EXPECT_EQ(mask_within(&InformInfoRecord::info, &InformInfo::producer), be64toh(IB_IIR_COMPMASK_PRODTYPE));
}

TEST(Numbers, OfComponentsGiveTheMasksThatLinuxSends) {
    EXPECT_EQ(mask_of(&PathRecord::destination_gid, &PathRecord::source_gid, &PathRecord::traffic_class,
                      &PathRecord::path_count, &PathRecord::pkey),
              0x340C);
    EXPECT_EQ(
        mask_of(&McMemberRecord::mgid, &McMemberRecord::port_gid, &McMemberRecord::pkey, &McMemberRecord::join_state),
        0x10083);
}

}  // namespace
}  // namespace weft::test
