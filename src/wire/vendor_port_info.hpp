// Mellanox's ExtendedPortInfo attribute. Only it can tell FDR10 from QDR, or turn FDR10 on and off.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire {

inline constexpr std::uint32_t mellanox_vendor_id = 0x0002C9;

// The modifier is the port number. In each field, bit 0 stands for FDR10.
struct VendorPortInfo {
    std::uint8_t change_speeds = 0;  // in a Set: apply `fdr10_enabled`
    std::uint8_t fdr10_supported = 0;
    std::uint8_t fdr10_enabled = 0;
    std::uint8_t fdr10_active = 0;

    static constexpr AttributeId id{0xFF90};
    using Layout = Fields<Field<&VendorPortInfo::change_speeds, 24, 8>,    //
                          Field<&VendorPortInfo::fdr10_supported, 56, 8>,  //
                          Field<&VendorPortInfo::fdr10_enabled, 88, 8>,    //
                          Field<&VendorPortInfo::fdr10_active, 120, 8>>;
};

}  // namespace weft::wire
