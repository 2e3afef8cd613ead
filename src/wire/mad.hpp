// The common header of all MADs (management datagrams): class, method, status, transaction and attribute.
#pragma once

#include "wire/layout.hpp"

namespace weft::wire {

inline constexpr std::size_t mad_size = 256;
using Mad = std::array<std::uint8_t, mad_size>;

enum class MadClass : std::uint8_t {
    lid_routed = 0x01,
    administration = 0x03,
    performance = 0x04,
    congestion_control = 0x21,
    directed_route = 0x81,
};

enum class Method : std::uint8_t {
    get = 0x01,
    set = 0x02,
    send = 0x03,
    trap = 0x05,
    report = 0x06,
    trap_repress = 0x07,
    get_table = 0x12,
    get_multi = 0x14,
    delete_record = 0x15,
    get_response = 0x81,
    report_response = 0x86,
    get_table_response = 0x92,
};

constexpr bool is_response(Method method) {
    return (static_cast<unsigned>(method) & 0x80) != 0 || method == Method::trap_repress;
}

// The statuses that all classes share. Each class defines the upper byte for itself.
enum class Status : std::uint16_t {
    ok = 0,
    busy = 0x01,
    redirect = 0x02,
    bad_version = 0x04,
    unsupported_method = 0x08,
    unsupported_attribute = 0x0C,
    invalid_field = 0x1C,
};

struct AttributeId : Strong<AttributeId, std::uint16_t> {
    using Strong::Strong;
};

struct MadHeader {
    std::uint8_t base_version = 1;
    MadClass mad_class{};
    std::uint8_t class_version = 1;
    Method method{};
    bool returning = false;  // the D bit of a directed-route SMP; otherwise the status's top bit
    Status status{};
    std::uint8_t hop_pointer = 0;  // directed route only
    std::uint8_t hop_count = 0;    // directed route only
    // The TID. In a request, the kernel overwrites the upper half with the number of the sending agent.
    std::uint64_t transaction = 0;
    AttributeId attribute;
    std::uint32_t modifier = 0;

    using Layout = Fields<Field<&MadHeader::base_version, 0, 8>,    //
                          Field<&MadHeader::mad_class, 8, 8>,       //
                          Field<&MadHeader::class_version, 16, 8>,  //
                          Field<&MadHeader::method, 24, 8>,         //
                          Field<&MadHeader::returning, 32, 1>,      //
                          Field<&MadHeader::status, 33, 15>,        //
                          Field<&MadHeader::hop_pointer, 48, 8>,    //
                          Field<&MadHeader::hop_count, 56, 8>,      //
                          Field<&MadHeader::transaction, 64, 64>,   //
                          Field<&MadHeader::attribute, 128, 16>,    //
                          Field<&MadHeader::modifier, 160, 32>>;
};

inline constexpr std::size_t mad_header_size = MadHeader::Layout::bytes;

}  // namespace weft::wire
