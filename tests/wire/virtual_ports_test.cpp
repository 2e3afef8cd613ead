// No open library decodes the attributes of virtual ports, so these are held against bytes that are written by hand.
#include "wire/virtual_ports.hpp"

#include <gtest/gtest.h>

#include "wire/smp.hpp"

namespace weft::test {
namespace {

TEST(VirtualLayout, OfVirtualizationInfo) {
    const wire::SmpPayload bytes{0x01, 0x00, 0x00, 0x7F, 0xA0, 0x00, 0x02, 0x03};
    EXPECT_EQ(wire::payload_of(wire::VirtualizationInfo{256, 127, true, false, true, 2, 3}), bytes);
    EXPECT_EQ(wire::payload_of(wire::VirtualizationInfo{.reregister_all = true})[4], 0x40);
}

TEST(VirtualLayout, OfVPortInfo) {
    const wire::SmpPayload bytes{0x24, 0x08, 0x00, 0x21, 0x00, 0x01, 0x00, 0x02, 0x12, 0x34, 0x00, 0x05, 1, 2,
                                 3,    4,    5,    6,    7,    8,    0,    0,    0,    0,    0,    0,    0, 9};
    const wire::VPortInfo info{wire::PortState::init,       false, true, 8, 0x21, 1, 2, Lid{0x1234}, 5,
                               Guid{0x0102'0304'0506'0708}, 9};
    EXPECT_EQ(wire::payload_of(info), bytes);
    EXPECT_EQ(wire::payload_of(wire::VPortInfo{.client_reregister = true})[0], 0x08);
}

TEST(VirtualLayout, OfVNodeInfoAndTables) {
    EXPECT_EQ(wire::payload_of(wire::VNodeInfo{128, PortNum{1}, 2, Guid{0x0A0B}}),
              (wire::SmpPayload{0, 128, 1, 2, 0, 0, 0, 0, 0, 0, 0x0A, 0x0B}));
    // The even index takes the high nibble.
    const wire::VPortStateBlock states{{wire::PortState::active, wire::PortState::down, wire::PortState::init}};
    EXPECT_EQ(wire::payload_of(states), (wire::SmpPayload{0x41, 0x20}));
    EXPECT_EQ(wire::virtual_port_modifier(wire::IndexPlace::high_half, 5, 2), 0x0005'0002U);
    EXPECT_EQ(wire::virtual_port_modifier(wire::IndexPlace::low_half, 5, 2), 0x0002'0005U);
}

TEST(VirtualLayout, OfTrapsWithTheNumberInEitherPlace) {
    wire::SmpPayload bytes{};
    bytes[13] = 7;     // the LID
    bytes[23] = 3;     // the index that has changed
    bytes[62] = 0x04;  // 1144
    bytes[63] = 0x78;
    auto notice = wire::decode<wire::Notice>(bytes);
    EXPECT_EQ(wire::virtual_port_trap_of(notice), wire::VPortTrap::local_change);
    EXPECT_EQ(wire::decode<wire::VPortTrapDetails>(notice.details).lid, Lid{7});
    EXPECT_EQ(wire::decode<wire::VPortTrapDetails>(notice.details).changed_index, 3);

    notice.generic = true;
    EXPECT_EQ(wire::virtual_port_trap_of(notice), std::nullopt);
    notice.number = static_cast<wire::TrapNumber>(1146);
    EXPECT_EQ(wire::virtual_port_trap_of(notice), wire::VPortTrap::state_changed);
}

}  // namespace
}  // namespace weft::test
