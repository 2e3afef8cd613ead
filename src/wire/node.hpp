// The SMP attributes that describe a node as a whole: NodeDescription, NodeInfo, SwitchInfo and SMInfo.
#pragma once

#include <string>
#include <string_view>

#include "wire/mad.hpp"

namespace weft::wire {

struct NodeDescription {
    std::array<char, 64> bytes{};

    // Up to the first NUL, if there is one.
    [[nodiscard]] std::string text() const { return {bytes.begin(), std::ranges::find(bytes, '\0')}; }
    static NodeDescription of(std::string_view text) {
        NodeDescription description;
        text.copy(description.bytes.data(), description.bytes.size());
        return description;
    }

    static constexpr AttributeId id{0x0010};
    using Layout = Fields<Field<&NodeDescription::bytes, 0, 512>>;
};

struct NodeInfo {
    std::uint8_t base_version = 0;
    std::uint8_t class_version = 0;
    std::uint8_t node_type = 0;  // 1 adapter, 2 switch, 3 router
    std::uint8_t port_count = 0;
    Guid system_guid;
    Guid node_guid;
    Guid port_guid;
    std::uint16_t partition_capacity = 0;
    std::uint16_t device_id = 0;
    std::uint32_t revision = 0;
    PortNum local_port;  // the port by which the request came in
    std::uint32_t vendor_id = 0;

    static constexpr AttributeId id{0x0011};
    using Layout = Fields<Field<&NodeInfo::base_version, 0, 8>,           //
                          Field<&NodeInfo::class_version, 8, 8>,          //
                          Field<&NodeInfo::node_type, 16, 8>,             //
                          Field<&NodeInfo::port_count, 24, 8>,            //
                          Field<&NodeInfo::system_guid, 32, 64>,          //
                          Field<&NodeInfo::node_guid, 96, 64>,            //
                          Field<&NodeInfo::port_guid, 160, 64>,           //
                          Field<&NodeInfo::partition_capacity, 224, 16>,  //
                          Field<&NodeInfo::device_id, 240, 16>,           //
                          Field<&NodeInfo::revision, 256, 32>,            //
                          Field<&NodeInfo::local_port, 288, 8>,           //
                          Field<&NodeInfo::vendor_id, 296, 24>>;
};

struct SwitchInfo {
    std::uint16_t lft_capacity = 0;     // LinearFDBCap: the entries of the LFT
    std::uint16_t random_capacity = 0;  // RandomFDBCap
    std::uint16_t mft_capacity = 0;     // MulticastFDBCap: the entries of the MFT
    Lid lft_top;                        // LinearFDBTop: higher LIDs are not forwarded
    PortNum default_port;
    PortNum default_multicast_primary_port;
    PortNum default_multicast_other_port;
    std::uint8_t lifetime = 0;        // LifeTimeValue
    bool port_state_changed = false;  // writing 1 clears it
    std::uint8_t optimised_sl2vl = 0;
    std::uint16_t lids_per_port = 0;
    std::uint16_t partition_enforcement_capacity = 0;
    bool can_enforce_inbound = false;
    bool can_enforce_outbound = false;
    bool can_filter_raw_inbound = false;
    bool can_filter_raw_outbound = false;
    bool enhanced_port0 = false;
    Lid mft_top;  // MulticastFDBTop: higher MLIDs are not forwarded

    static constexpr AttributeId id{0x0012};
    using Layout = Fields<Field<&SwitchInfo::lft_capacity, 0, 16>,                      //
                          Field<&SwitchInfo::random_capacity, 16, 16>,                  //
                          Field<&SwitchInfo::mft_capacity, 32, 16>,                     //
                          Field<&SwitchInfo::lft_top, 48, 16>,                          //
                          Field<&SwitchInfo::default_port, 64, 8>,                      //
                          Field<&SwitchInfo::default_multicast_primary_port, 72, 8>,    //
                          Field<&SwitchInfo::default_multicast_other_port, 80, 8>,      //
                          Field<&SwitchInfo::lifetime, 88, 5>,                          //
                          Field<&SwitchInfo::port_state_changed, 93, 1>,                //
                          Field<&SwitchInfo::optimised_sl2vl, 94, 2>,                   //
                          Field<&SwitchInfo::lids_per_port, 96, 16>,                    //
                          Field<&SwitchInfo::partition_enforcement_capacity, 112, 16>,  //
                          Field<&SwitchInfo::can_enforce_inbound, 128, 1>,              //
                          Field<&SwitchInfo::can_enforce_outbound, 129, 1>,             //
                          Field<&SwitchInfo::can_filter_raw_inbound, 130, 1>,           //
                          Field<&SwitchInfo::can_filter_raw_outbound, 131, 1>,          //
                          Field<&SwitchInfo::enhanced_port0, 132, 1>,                   //
                          Field<&SwitchInfo::mft_top, 144, 16>>;
};

enum class SmState : std::uint8_t { inactive, discovering, standby, master };

constexpr std::string_view to_string(SmState state) {
    switch (state) {
        case SmState::inactive: return "inactive";
        case SmState::discovering: return "discovering";
        case SmState::standby: return "standby";
        case SmState::master: return "master";
    }
    return "in an unknown state";
}

// What a Set(SMInfo) asks the other manager to do. It travels as the attribute modifier.
enum class SmControl : std::uint32_t { handover = 1, acknowledge, disable, standby, discover };

struct SmInfo {
    Guid guid;
    std::uint64_t key = 0;       // SM_Key
    std::uint32_t activity = 0;  // ActCount, which rises while the manager is alive
    std::uint8_t priority = 0;
    SmState state{};

    static constexpr AttributeId id{0x0020};
    using Layout = Fields<Field<&SmInfo::guid, 0, 64>,        //
                          Field<&SmInfo::key, 64, 64>,        //
                          Field<&SmInfo::activity, 128, 32>,  //
                          Field<&SmInfo::priority, 160, 4>,   //
                          Field<&SmInfo::state, 164, 4>>;
};

}  // namespace weft::wire
