// The layouts against libibmad's field table, and the component masks against those that hosts send.
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <random>

#include "wire/records.hpp"
#include "wire/registration_records.hpp"

namespace weft::wire {
namespace {

static_assert(mask_of(&PathRecord::destination_gid, &PathRecord::source_gid, &PathRecord::traffic_class,
                      &PathRecord::path_count, &PathRecord::pkey) == 0x340C);
static_assert(mask_of(&PathRecord::service_id, &PathRecord::preference) == (0x3 | 1 << 22));
static_assert(mask_of(&MemberRecord::mgid, &MemberRecord::port_gid, &MemberRecord::pkey, &MemberRecord::join_state) ==
              0x10083);
static_assert(mask_of(&MemberRecord::mtu, &MemberRecord::proxy_join) == (0x30 | 1 << 17));
static_assert(mask_of(&NodeRecord::description) == 1 << 14);
static_assert(mask_within(&PortInfoRecord::info, &PortInfo::lmc) == 1 << 20);
static_assert(mask_within(&PortInfoRecord::info, &PortInfo::capability_mask2) == std::uint64_t{1} << 53);
static_assert(mask_within(&PortInfoRecord::info, &PortInfo::extended_speeds_enabled) == std::uint64_t{1} << 57);
static_assert(mask_within(&SmInfoRecord::info, &SmInfo::state) == 1 << 6);
static_assert(mask_within(&InformInfoRecord::info, &InformInfo::producer) == 1 << 15);
static_assert(mask_of(&MulticastRecord::position, &MulticastRecord::block) == 0xA);
static_assert(mask_of(&GuidRecord::table) == 0xFF0);
static_assert(mask_of(&MultiPathRecord::service_id_high, &MultiPathRecord::service_id_low) == (1 << 16 | 1 << 21));
static_assert(mask_of(&ServiceRecord::key, &ServiceRecord::name) == 0x60);
static_assert(mask_of(&ServiceRecord::data64) == std::uint64_t{3} << 35);

static_assert(padded_size<NodeRecord> == 112 && padded_size<PortInfoRecord> == 72 && padded_size<PathRecord> == 64 &&
              padded_size<MemberRecord> == 56 && padded_size<ServiceRecord> == 176 && padded_size<LinkRecord> == 8 &&
              padded_size<SmInfoRecord> == 32 && padded_size<SwitchInfoRecord> == 24 &&
              padded_size<InformInfoRecord> == 64 && padded_size<ClassPortInfo> == 72 && sa_header_size == 56);

class SaLayouts : public testing::Test {
protected:
    SaLayouts() { std::ranges::generate(bytes, std::mt19937(1)); }

    template <class T>
    void expect(const T& ours, MAD_FIELDS field, std::size_t width = 32) {
        Mad expected{}, actual{};
        if (width > 32)
            mad_get_array(bytes.data(), 0, field, expected.data());
        else
            write_bits(expected.data(), 0, width, mad_get_field(bytes.data(), 0, field));
        write_field(ours, actual.data(), 0, width);
        EXPECT_EQ(actual, expected) << mad_field_name(field) << " (field " << field << ")";
    }

    Mad bytes{};
};

TEST_F(SaLayouts, OfHeadersAgreeWithLibibmad) {
    const auto header = decode<SaHeader>(bytes);
    expect(header.rmpp_version, IB_SA_RMPP_VERS_F);
    expect(header.rmpp_type, IB_SA_RMPP_TYPE_F);
    expect(header.rmpp_flags, IB_SA_RMPP_FLAGS_F);
    expect(header.key, IB_SA_MKEY_F, 64);
    expect(header.attribute_offset, IB_SA_ATTROFFS_F);
    expect(header.components, IB_SA_COMPMASK_F, 64);

    const auto info = decode<ClassPortInfo>(bytes);
    expect(info.capability_mask, IB_CPI_CAPMASK_F);
    expect(info.capability_mask2, IB_CPI_CAPMASK2_F);
    expect(info.response_time, IB_CPI_RESP_TIME_VALUE_F);
    expect(info.redirect_gid, IB_CPI_REDIRECT_GID_F, 128);
    expect(info.redirect_sl, IB_CPI_REDIRECT_SL_F);
    expect(info.redirect_lid, IB_CPI_REDIRECT_LID_F);
    expect(info.redirect_pkey, IB_CPI_REDIRECT_PKEY_F);
    expect(info.redirect_queue_pair, IB_CPI_REDIRECT_QP_F);
    expect(info.redirect_q_key, IB_CPI_REDIRECT_QKEY_F);
}

TEST_F(SaLayouts, OfRecordsAgreeWithLibibmad) {
    const auto node = decode<NodeRecord>(bytes);
    expect(node.lid, IB_SA_NR_LID_F);
    expect(node.info.port_guid, IB_SA_NR_PORT_GUID_F, 64);
    expect(node.description, IB_SA_NR_NODEDESC_F, 512);

    const auto path = decode<PathRecord>(bytes);
    expect(path.destination_gid, IB_SA_PR_DGID_F, 128);
    expect(path.source_gid, IB_SA_PR_SGID_F, 128);
    expect(path.destination_lid, IB_SA_PR_DLID_F);
    expect(path.source_lid, IB_SA_PR_SLID_F);
    expect(path.path_count, IB_SA_PR_NPATH_F);
    expect(path.sl, IB_SA_PR_SL_F);

    const auto multiple = decode<MultiPathRecord>(bytes);
    expect(multiple.path_count, IB_SA_MP_NPATH_F);
    expect(multiple.source_count, IB_SA_MP_NSRC_F);
    expect(multiple.destination_count, IB_SA_MP_NDEST_F);

    const auto member = decode<MemberRecord>(bytes);
    expect(member.mgid, IB_SA_MCM_MGID_F, 128);
    expect(member.port_gid, IB_SA_MCM_PORTGID_F, 128);
    expect(member.q_key, IB_SA_MCM_QKEY_F);
    expect(member.mlid, IB_SA_MCM_MLID_F);
    expect(member.mtu.value, IB_SA_MCM_MTU_F);
    expect(member.rate.value, IB_SA_MCM_RATE_F);
    expect(member.traffic_class, IB_SA_MCM_TCLASS_F);
    expect(member.pkey, IB_SA_MCM_PKEY_F);
    expect(member.sl, IB_SA_MCM_SL_F);
    expect(member.flow_label, IB_SA_MCM_FLOW_LABEL_F);
    expect(member.join_state, IB_SA_MCM_JOIN_STATE_F);
    expect(member.proxy_join, IB_SA_MCM_PROXY_JOIN_F);

    const auto service = decode<ServiceRecord>(bytes);
    expect(service.service_id, IB_SA_SR_ID_F, 64);
    expect(service.gid, IB_SA_SR_GID_F, 128);
    expect(service.pkey, IB_SA_SR_PKEY_F);
    expect(service.lease_seconds, IB_SA_SR_LEASE_F);
    expect(service.key, IB_SA_SR_KEY_F, 128);
    expect(service.name, IB_SA_SR_NAME_F, 512);

    const auto guids = decode<GuidRecord>(bytes);
    expect(guids.block, IB_SA_GIR_BLOCKNUM_F);
    expect(guids.table.guids[7], IB_SA_GIR_GUID7_F, 64);
}

}  // namespace
}  // namespace weft::wire
