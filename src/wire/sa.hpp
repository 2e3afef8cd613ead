// What all SA (subnet administration) MADs share: the header, statuses, rate codes and selectors. Also ClassPortInfo.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire {

// Bit n says that the record's nth component is given in a request.
using ComponentMask = std::uint64_t;

struct SaHeader {
    MadHeader mad{.mad_class = MadClass::administration, .class_version = class_version};
    std::uint8_t rmpp_version = 0;
    std::uint8_t rmpp_type = 0;
    std::uint8_t rmpp_flags = 0;
    std::uint64_t key = 0;
    std::uint16_t attribute_offset = 0;  // from one record to the next, in units of 8 bytes
    ComponentMask components = 0;

    // Marks the MAD as an RMPP transfer, which may have any length. The kernel segments it and fills in the other RMPP
    // fields.
    constexpr void use_rmpp() { rmpp_version = rmpp_type = rmpp_flags = 1; }

    static constexpr std::uint8_t class_version = 2;
    using Layout = Fields<Field<&SaHeader::mad, 0, 192>,                //
                          Field<&SaHeader::rmpp_version, 192, 8>,       //
                          Field<&SaHeader::rmpp_type, 200, 8>,          //
                          Field<&SaHeader::rmpp_flags, 213, 3>,         //
                          Field<&SaHeader::key, 288, 64>,               //
                          Field<&SaHeader::attribute_offset, 352, 16>,  //
                          Field<&SaHeader::components, 384, 64>>;
};

inline constexpr std::size_t sa_header_size = SaHeader::Layout::bytes;

// The well-known Q_Key of QP1.
inline constexpr std::uint32_t general_q_key = 0x8001'0000;

// The bytes that a record takes in a GetTable response, which pads each to a multiple of 8.
template <HasLayout Record>
inline constexpr std::size_t padded_size = (Record::Layout::bytes + 7) / 8 * 8;

namespace sa_status {
inline constexpr Status no_resources{0x0100};
inline constexpr Status invalid_request{0x0200};
inline constexpr Status no_records{0x0300};
inline constexpr Status too_many_records{0x0400};
inline constexpr Status invalid_gid{0x0500};
inline constexpr Status insufficient_components{0x0600};
inline constexpr Status denied{0x0700};
}  // namespace sa_status

// A rate code of the specification. Codes are not ordered by speed: compare them through megabits_of().
enum class Rate : std::uint8_t {};

// Mb/s by rate code, with 0 for the undefined codes.
inline constexpr std::array<std::uint32_t, 26> rate_megabits{
    0,       0,       2'500,  10'000,  30'000,  5'000,   20'000,    40'000,   60'000,
    80'000,  120'000, 14'000, 56'000,  112'000, 168'000, 25'000,    100'000,  200'000,
    300'000, 28'000,  50'000, 400'000, 600'000, 800'000, 1'200'000, 1'600'000};

constexpr std::uint32_t megabits_of(Rate rate) {
    const auto code = static_cast<std::size_t>(rate);
    return code < rate_megabits.size() ? rate_megabits[code] : 0;
}

// The code of the fastest rate that does not exceed `megabits`, or an undefined code if there is none. Old hosts know
// no code above 18, which is 300 Gb/s.
constexpr Rate rate_within(std::uint32_t megabits, bool for_old_hosts = false) {
    const std::size_t known_codes = for_old_hosts ? 19 : rate_megabits.size();
    std::size_t best = 0;
    for (std::size_t code = 0; code < known_codes; ++code)
        if (rate_megabits[code] <= megabits && rate_megabits[code] > rate_megabits[best]) best = code;
    return static_cast<Rate>(best);
}

enum class Selector : std::uint8_t { greater_than, less_than, exactly, best };

// An MTU, rate or packet lifetime with its selector, which says how the answer must compare with it. It takes two bits
// of a component mask.
template <class T>
struct Selected {
    Selector selector{};
    T value{};

    using Layout = Fields<Field<&Selected::selector, 0, 2>, Field<&Selected::value, 2, 6>>;
};

template <class T>
constexpr Selected<T> exactly(T value) {
    return {Selector::exactly, value};
}

// An agent's capabilities, or where it redirects requests to. Every class but subnet management has one. Of its trap
// fields, Weft needs only the Q_Key.
struct ClassPortInfo {
    std::uint8_t base_version = 0;
    std::uint8_t class_version = 0;
    std::uint16_t capability_mask = 0;
    std::uint32_t capability_mask2 = 0;
    std::uint8_t response_time = 0;  // 4.096 us * 2^n
    Gid redirect_gid;
    std::uint8_t redirect_traffic_class = 0;
    Sl redirect_sl;
    std::uint32_t redirect_flow_label = 0;
    Lid redirect_lid;
    Pkey redirect_pkey;
    std::uint32_t redirect_queue_pair = 0;
    std::uint32_t redirect_q_key = 0;
    std::uint32_t trap_q_key = 0;

    static constexpr AttributeId id{0x0001};
    using Layout = Fields<Field<&ClassPortInfo::base_version, 0, 8>,              //
                          Field<&ClassPortInfo::class_version, 8, 8>,             //
                          Field<&ClassPortInfo::capability_mask, 16, 16>,         //
                          Field<&ClassPortInfo::capability_mask2, 32, 27>,        //
                          Field<&ClassPortInfo::response_time, 59, 5>,            //
                          Field<&ClassPortInfo::redirect_gid, 64, 128>,           //
                          Field<&ClassPortInfo::redirect_traffic_class, 192, 8>,  //
                          Field<&ClassPortInfo::redirect_sl, 200, 4>,             //
                          Field<&ClassPortInfo::redirect_flow_label, 204, 20>,    //
                          Field<&ClassPortInfo::redirect_lid, 224, 16>,           //
                          Field<&ClassPortInfo::redirect_pkey, 240, 16>,          //
                          Field<&ClassPortInfo::redirect_queue_pair, 264, 24>,    //
                          Field<&ClassPortInfo::redirect_q_key, 288, 32>,         //
                          Field<&ClassPortInfo::trap_q_key, 544, 32>>;
};

// A request or a response that fits one packet.
template <HasLayout Record>
Mad sa_mad(SaHeader header, const Record& record) {
    Mad mad{};
    header.mad.attribute = Record::id;
    header.attribute_offset = padded_size<Record> / 8;
    encode(header, mad);
    encode(record, MutableBytes(mad).subspan(sa_header_size));
    return mad;
}

}  // namespace weft::wire
