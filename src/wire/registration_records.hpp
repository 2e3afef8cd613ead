// The SA records that hosts create: multicast memberships, services and event subscriptions. Also the reports that
// subscribers get.
#pragma once

#include "base/link.hpp"
#include "wire/components.hpp"
#include "wire/notice.hpp"

namespace weft::wire {

// The bits of a JoinState.
namespace join {
inline constexpr std::uint8_t full = 1;
inline constexpr std::uint8_t non_member = 2;
inline constexpr std::uint8_t send_only = 4;
inline constexpr std::uint8_t send_only_full = 8;

inline constexpr std::uint8_t receiving = full | non_member;
// Only these create a group, and keep it alive.
inline constexpr std::uint8_t sustaining = full | send_only_full;
}  // namespace join

struct McMemberRecord {
    Gid mgid;
    Gid port_gid;
    std::uint32_t q_key = 0;
    Lid mlid;
    Selected<Mtu> mtu{};
    std::uint8_t traffic_class = 0;
    Pkey pkey;
    Selected<Rate> rate{};
    Selected<std::uint8_t> packet_life{};
    Sl sl;
    std::uint32_t flow_label = 0;
    std::uint8_t hop_limit = 0;
    std::uint8_t scope = 0;
    std::uint8_t join_state = 0;
    bool proxy_join = false;

    static constexpr AttributeId id{0x0038};
    using Layout = Fields<Field<&McMemberRecord::mgid, 0, 128>,           //
                          Field<&McMemberRecord::port_gid, 128, 128>,     //
                          Field<&McMemberRecord::q_key, 256, 32>,         //
                          Field<&McMemberRecord::mlid, 288, 16>,          //
                          Field<&McMemberRecord::mtu, 304, 8>,            //
                          Field<&McMemberRecord::traffic_class, 312, 8>,  //
                          Field<&McMemberRecord::pkey, 320, 16>,          //
                          Field<&McMemberRecord::rate, 336, 8>,           //
                          Field<&McMemberRecord::packet_life, 344, 8>,    //
                          Field<&McMemberRecord::sl, 352, 4>,             //
                          Field<&McMemberRecord::flow_label, 356, 20>,    //
                          Field<&McMemberRecord::hop_limit, 376, 8>,      //
                          Field<&McMemberRecord::scope, 384, 4>,          //
                          Field<&McMemberRecord::join_state, 388, 4>,     //
                          Field<&McMemberRecord::proxy_join, 392, 1>>;
};

inline constexpr std::uint32_t endless_lease = UINT32_MAX;

struct ServiceRecord {
    std::uint64_t service_id = 0;
    Gid gid;
    Pkey pkey;
    std::uint32_t lease_seconds = 0;
    std::array<std::uint8_t, 16> key{};
    std::array<char, 64> name{};
    std::array<std::uint8_t, 16> data8{};
    std::array<std::uint16_t, 8> data16{};
    std::array<std::uint32_t, 4> data32{};
    std::array<std::uint64_t, 2> data64{};

    static constexpr AttributeId id{0x0031};
    static constexpr BitRange undivided{256, 128};
    using Layout = Fields<Field<&ServiceRecord::service_id, 0, 64>,       //
                          Field<&ServiceRecord::gid, 64, 128>,            //
                          Field<&ServiceRecord::pkey, 192, 16>,           //
                          Field<&ServiceRecord::lease_seconds, 224, 32>,  //
                          Field<&ServiceRecord::key, 256, 128>,           //
                          Field<&ServiceRecord::name, 384, 512>,          //
                          Field<&ServiceRecord::data8, 896, 128>,         //
                          Field<&ServiceRecord::data16, 1024, 128>,       //
                          Field<&ServiceRecord::data32, 1152, 128>,       //
                          Field<&ServiceRecord::data64, 1280, 128>>;
};

// A subscription. All ones in `first_lid`, `type`, `number` or `producer` mean "any".
struct InformInfo {
    Gid gid;  // if set, it replaces the range of LIDs
    Lid first_lid;
    Lid last_lid;  // 0 if the range is `first_lid` alone
    std::uint8_t generic = 0;
    std::uint8_t subscribe = 0;
    std::uint16_t type = 0;
    std::uint16_t number = 0;
    std::uint32_t queue_pair = 0;
    std::uint8_t response_time = 0;
    std::uint32_t producer = 0;

    static constexpr AttributeId id{0x0003};
    using Layout = Fields<Field<&InformInfo::gid, 0, 128>,            //
                          Field<&InformInfo::first_lid, 128, 16>,     //
                          Field<&InformInfo::last_lid, 144, 16>,      //
                          Field<&InformInfo::generic, 176, 8>,        //
                          Field<&InformInfo::subscribe, 184, 8>,      //
                          Field<&InformInfo::type, 192, 16>,          //
                          Field<&InformInfo::number, 208, 16>,        //
                          Field<&InformInfo::queue_pair, 224, 24>,    //
                          Field<&InformInfo::response_time, 251, 5>,  //
                          Field<&InformInfo::producer, 264, 24>>;
};

struct InformInfoRecord {
    Gid subscriber;
    std::uint16_t index = 0;
    InformInfo info{};

    static constexpr AttributeId id{0x00F3};
    using Layout = Fields<Field<&InformInfoRecord::subscriber, 0, 128>,  //
                          Field<&InformInfoRecord::index, 128, 16>,      //
                          Field<&InformInfoRecord::info, 192, 288>>;
};

// A Notice as the SA's Report carries it: followed by the GID of its issuer.
struct IssuedNotice {
    Notice notice{};
    Gid issuer;

    static constexpr AttributeId id{0x0002};
    using Layout = Fields<Field<&IssuedNotice::notice, 0, 512>,  //
                          Field<&IssuedNotice::issuer, 512, 128>>;
};

}  // namespace weft::wire
