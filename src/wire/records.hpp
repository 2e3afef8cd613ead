// The SA records that describe the fabric: nodes, ports, links, tables and paths. A record identifies a switch by the
// LID of its port 0. components.hpp explains `divided_at` and `undivided`.
#pragma once

#include "wire/components.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft::wire {

struct NodeRecord {
    Lid lid;
    NodeInfo info{};
    NodeDescription description{};

    static constexpr AttributeId id{0x0011};
    using Layout = Fields<Field<&NodeRecord::lid, 0, 16>,     //
                          Field<&NodeRecord::info, 32, 320>,  //
                          Field<&NodeRecord::description, 352, 512>>;
};

struct PortInfoRecord {
    Lid lid;
    PortNum port;
    std::uint8_t options = 0;
    PortInfo info{};

    static constexpr AttributeId id{0x0012};
    static constexpr BitRange undivided{32 + 448, 8};
    using Layout = Fields<Field<&PortInfoRecord::lid, 0, 16>,      //
                          Field<&PortInfoRecord::port, 16, 8>,     //
                          Field<&PortInfoRecord::options, 24, 8>,  //
                          Field<&PortInfoRecord::info, 32, 512>>;
};

// A bit of a PortInfoRecord request's modifier: match the ports that have all the given capability bits, instead of
// exactly those.
inline constexpr std::uint32_t match_capability_bits = 1U << 31;

struct Sl2VlRecord {
    Lid lid;
    PortNum input;
    PortNum output;
    Sl2VlTable map{};

    static constexpr AttributeId id{0x0013};
    static constexpr BitRange undivided{64, 64};
    using Layout = Fields<Field<&Sl2VlRecord::lid, 0, 16>,     //
                          Field<&Sl2VlRecord::input, 16, 8>,   //
                          Field<&Sl2VlRecord::output, 24, 8>,  //
                          Field<&Sl2VlRecord::map, 64, 64>>;
};

struct SwitchInfoRecord {
    Lid lid;
    SwitchInfo info{};

    static constexpr AttributeId id{0x0014};
    using Layout = Fields<Field<&SwitchInfoRecord::lid, 0, 16>,  //
                          Field<&SwitchInfoRecord::info, 32, 160>>;
};

struct LftRecord {
    Lid lid;
    std::uint16_t block = 0;
    LftBlock table{};

    static constexpr AttributeId id{0x0015};
    static constexpr BitRange undivided{64, 512};
    using Layout = Fields<Field<&LftRecord::lid, 0, 16>,     //
                          Field<&LftRecord::block, 16, 16>,  //
                          Field<&LftRecord::table, 64, 512>>;
};

struct MftRecord {
    Lid lid;
    std::uint8_t position = 0;
    std::uint16_t block = 0;
    MftBlock table{};

    static constexpr AttributeId id{0x0017};
    static constexpr BitRange undivided{64, 512};
    using Layout = Fields<Field<&MftRecord::lid, 0, 16>,       //
                          Field<&MftRecord::position, 16, 4>,  //
                          Field<&MftRecord::block, 23, 9>,     //
                          Field<&MftRecord::table, 64, 512>>;
};

struct SmInfoRecord {
    Lid lid;
    SmInfo info{};

    static constexpr AttributeId id{0x0018};
    using Layout = Fields<Field<&SmInfoRecord::lid, 0, 16>,  //
                          Field<&SmInfoRecord::info, 32, 168>>;
};

struct LinkRecord {
    Lid from_lid;
    PortNum from_port;
    PortNum to_port;
    Lid to_lid;

    static constexpr AttributeId id{0x0020};
    using Layout = Fields<Field<&LinkRecord::from_lid, 0, 16>,   //
                          Field<&LinkRecord::from_port, 16, 8>,  //
                          Field<&LinkRecord::to_port, 24, 8>,    //
                          Field<&LinkRecord::to_lid, 32, 16>>;
};

struct GuidInfoRecord {
    Lid lid;
    std::uint8_t block = 0;
    GuidBlock table{};

    static constexpr AttributeId id{0x0030};
    static constexpr std::size_t divided_at = 32;
    using Layout = Fields<Field<&GuidInfoRecord::lid, 0, 16>,    //
                          Field<&GuidInfoRecord::block, 16, 8>,  //
                          Field<&GuidInfoRecord::table, 64, 512>>;
};

struct PkeyTableRecord {
    Lid lid;
    std::uint16_t block = 0;
    PortNum port;
    PkeyBlock table{};

    static constexpr AttributeId id{0x0033};
    static constexpr BitRange undivided{64, 512};
    using Layout = Fields<Field<&PkeyTableRecord::lid, 0, 16>,     //
                          Field<&PkeyTableRecord::block, 16, 16>,  //
                          Field<&PkeyTableRecord::port, 32, 8>,    //
                          Field<&PkeyTableRecord::table, 64, 512>>;
};

struct VlArbitrationRecord {
    Lid lid;
    PortNum port;
    std::uint8_t block = 0;
    VlArbitrationBlock table{};

    static constexpr AttributeId id{0x0036};
    static constexpr BitRange undivided{64, 512};
    using Layout = Fields<Field<&VlArbitrationRecord::lid, 0, 16>,    //
                          Field<&VlArbitrationRecord::port, 16, 8>,   //
                          Field<&VlArbitrationRecord::block, 24, 8>,  //
                          Field<&VlArbitrationRecord::table, 64, 512>>;
};

struct PathRecord {
    std::uint64_t service_id = 0;
    Gid destination_gid;
    Gid source_gid;
    Lid destination_lid;
    Lid source_lid;
    bool raw_traffic = false;
    std::uint32_t flow_label = 0;
    std::uint8_t hop_limit = 0;
    std::uint8_t traffic_class = 0;
    bool reversible = false;
    std::uint8_t path_count = 0;  // NumbPath: the most paths to return for a pair of ports
    Pkey pkey;
    std::uint16_t qos_class = 0;
    Sl sl;
    Selected<Mtu> mtu{};
    Selected<Rate> rate{};
    Selected<std::uint8_t> packet_life{};
    std::uint8_t preference = 0;

    static constexpr AttributeId id{0x0035};
    static constexpr std::size_t divided_at = 8;
    using Layout = Fields<Field<&PathRecord::service_id, 0, 64>,         //
                          Field<&PathRecord::destination_gid, 64, 128>,  //
                          Field<&PathRecord::source_gid, 192, 128>,      //
                          Field<&PathRecord::destination_lid, 320, 16>,  //
                          Field<&PathRecord::source_lid, 336, 16>,       //
                          Field<&PathRecord::raw_traffic, 352, 1>,       //
                          Field<&PathRecord::flow_label, 356, 20>,       //
                          Field<&PathRecord::hop_limit, 376, 8>,         //
                          Field<&PathRecord::traffic_class, 384, 8>,     //
                          Field<&PathRecord::reversible, 392, 1>,        //
                          Field<&PathRecord::path_count, 393, 7>,        //
                          Field<&PathRecord::pkey, 400, 16>,             //
                          Field<&PathRecord::qos_class, 416, 12>,        //
                          Field<&PathRecord::sl, 428, 4>,                //
                          Field<&PathRecord::mtu, 432, 8>,               //
                          Field<&PathRecord::rate, 440, 8>,              //
                          Field<&PathRecord::packet_life, 448, 8>,       //
                          Field<&PathRecord::preference, 456, 8>>;
};

// A request only. The source GIDs follow it, then the destination GIDs; the answer is a table of PathRecords.
struct MultiPathRecord {
    bool raw_traffic = false;
    std::uint32_t flow_label = 0;
    std::uint8_t hop_limit = 0;
    std::uint8_t traffic_class = 0;
    bool reversible = false;
    std::uint8_t path_count = 0;  // NumbPath: the most paths to return in all
    Pkey pkey;
    std::uint16_t qos_class = 0;
    Sl sl;
    Selected<Mtu> mtu{};
    Selected<Rate> rate{};
    Selected<std::uint8_t> packet_life{};
    std::uint8_t service_id_high = 0;
    std::uint8_t independence = 0;
    std::uint8_t source_count = 0;
    std::uint8_t destination_count = 0;
    std::uint64_t service_id_low = 0;

    static constexpr AttributeId id{0x003A};
    using Layout = Fields<Field<&MultiPathRecord::raw_traffic, 0, 1>,          //
                          Field<&MultiPathRecord::flow_label, 4, 20>,          //
                          Field<&MultiPathRecord::hop_limit, 24, 8>,           //
                          Field<&MultiPathRecord::traffic_class, 32, 8>,       //
                          Field<&MultiPathRecord::reversible, 40, 1>,          //
                          Field<&MultiPathRecord::path_count, 41, 7>,          //
                          Field<&MultiPathRecord::pkey, 48, 16>,               //
                          Field<&MultiPathRecord::qos_class, 64, 12>,          //
                          Field<&MultiPathRecord::sl, 76, 4>,                  //
                          Field<&MultiPathRecord::mtu, 80, 8>,                 //
                          Field<&MultiPathRecord::rate, 88, 8>,                //
                          Field<&MultiPathRecord::packet_life, 96, 8>,         //
                          Field<&MultiPathRecord::service_id_high, 104, 8>,    //
                          Field<&MultiPathRecord::independence, 112, 2>,       //
                          Field<&MultiPathRecord::source_count, 120, 8>,       //
                          Field<&MultiPathRecord::destination_count, 128, 8>,  //
                          Field<&MultiPathRecord::service_id_low, 136, 56>>;
};

}  // namespace weft::wire
