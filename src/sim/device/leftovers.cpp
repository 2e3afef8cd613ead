// Fills devices with random state, as an earlier manager might have left it. Each value is legal, but they do not agree
// with each other. A new manager must cope with that.
#include "sim/world.hpp"

namespace weft::sim {
namespace {

void leave_in_end_port(World& world, DevicePort& port, std::size_t lids) {
    port.info.lid = Lid{world.happens(0.05) ? permissive_lid.value() : world.draw(lids)};
    port.info.sm_lid = Lid{1 + world.draw(lids)};
    port.info.subnet_prefix = default_subnet_prefix + world.draw(2);
    if (world.settings.leftover_pkeys && world.happens(0.3))
        port.pkeys = {world.happens(0.5) ? default_pkey : default_pkey.limited(), Pkey{0x8123}};
}

void leave_in_switch(World& world, Device& device, std::size_t lids) {
    wire::SwitchInfo& info = device.switch_info;
    device.lft.resize(std::min<std::size_t>(2 * lids, info.lft_capacity));
    for (PortNum& entry : device.lft) entry = PortNum{world.draw(device.ports.size())};
    if (!device.lft.empty()) info.lft_top = Lid{world.draw(device.lft.size())};

    const unsigned groups = world.draw(std::min<unsigned>(info.mft_capacity, 80) + 1);
    info.mft_top = last_unicast_lid + groups;
    for (unsigned group = 0; group < groups; ++group)
        for (const PortNum port : device.ports.ids())
            if (world.happens(0.3))
                device.mft[wire::MftBlock::modifier(port.value() / 16, group / 32)].masks[group % 32] |=
                    1U << (port.value() % 16);
}

// SL 0 stays on VL 0, as every manager leaves it.
void leave_in_sl2vl(World& world, Device& device) {
    wire::Sl2VlTable map;
    for (std::size_t sl = 1; sl < map.vls.size(); ++sl) map.vls[sl] = Vl{world.draw(16)};
    for (const PortNum input : device.ports.ids())
        for (const PortNum output : device.ports.ids()) device.set_sl2vl(input, output, map);
}

}  // namespace

void leave_leftovers(World& world) {
    const std::size_t lids = 2 * world.topology.end_ports().size() + 2;
    for (const NodeId node : world.devices.ids()) {
        Device& device = world[node];
        if (device.is_switch()) leave_in_switch(world, device, lids);
        if (world.happens(0.3)) leave_in_sl2vl(world, device);
        for (DevicePort& port : device.ports) {
            if (port.guid) leave_in_end_port(world, port, lids);
            if (world.happens(0.2)) port.info.neighbour_mtu = Mtu::bytes256;
            if (world.happens(0.2)) port.info.operational_vls = 1;
            // Only host links are left Armed or Active. With Active links between switches, the random LFTs would hold
            // loops that the manager under test did not cause.
            if (!device.is_switch() && port.info.link_is_up() && world.happens(0.5))
                port.info.state = world[port.cable].info.state =
                    world.happens(0.2) ? wire::PortState::armed : wire::PortState::active;
        }
    }
}

}  // namespace weft::sim
