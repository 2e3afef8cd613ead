#include "sim/device/device.hpp"

#include <algorithm>

namespace weft::sim {
namespace {

using wire::Capability;

constexpr std::uint8_t arbitration_capacity = 8;

// The traits of the node's fastest cable. Its uncabled ports are given the same.
LinkTraits best_link(const Node& node) {
    std::optional<LinkTraits> best;
    for (const Port& port : node.ports)
        if (port.peer && (!best || port.link.rate.megabits() > best->rate.megabits())) best = port.link;
    return best.value_or(LinkTraits{});
}

wire::PortInfo power_on_info(const wire::PortInfo& old) {
    return {.subnet_prefix = old.guid_capacity == 0 ? 0 : default_subnet_prefix,
            .capability_mask = old.capability_mask,
            .widths_enabled = old.widths_supported,
            .widths_supported = old.widths_supported,
            .width_active = 2,
            .speeds_supported = old.speeds_supported,
            .state = wire::PortState::down,
            .physical_state = wire::PhysicalState::polling,
            .link_down_default_state = 2,
            .speed_active = 1,
            .speeds_enabled = old.speeds_supported,
            .neighbour_mtu = old.mtu_capacity,
            .vl_capacity = old.vl_capacity,
            .vl_arbitration_high_capacity = old.vl_arbitration_high_capacity,
            .vl_arbitration_low_capacity = old.vl_arbitration_low_capacity,
            .mtu_capacity = old.mtu_capacity,
            .operational_vls = old.vl_capacity,
            .guid_capacity = old.guid_capacity,
            .response_time = old.response_time,
            .extended_speeds2_supported = old.extended_speeds2_supported,
            .extended_speeds2_enabled = old.extended_speeds2_supported,
            .capability_mask2 = old.capability_mask2,
            .extended_speeds_supported = old.extended_speeds_supported,
            .extended_speeds_enabled = old.extended_speeds_supported};
}

}  // namespace

Lid DevicePort::lid_of(std::uint16_t virtual_port) const {
    const Lid own = virtual_port == 0 ? Lid{} : virtualization.own_or_borrowed_lid(virtual_port);
    return own != Lid{} ? own : info.lid;
}

std::optional<std::uint16_t> DevicePort::pkey_index(Pkey partition, std::uint16_t virtual_port) const {
    const std::vector<Pkey>& table = pkeys_of(virtual_port);
    for (const Pkey wanted : {partition.full(), partition.limited()})
        if (const auto found = std::ranges::find(table, wanted); found != table.end()) return found - table.begin();
    return std::nullopt;
}

void DevicePort::support(LinkRate fastest) {
    // In the order of Speed.
    constexpr std::array<std::uint8_t, 9> basic{1, 3, 7, 7, 7, 7, 7, 7, 7}, extended{0, 0, 0, 0, 1, 3, 7, 15, 15};
    rate = fastest;
    const bool has_2x = fastest.speed >= Speed::hdr || fastest.width == Width::x2;
    info.widths_enabled = info.widths_supported =
        3 | (fastest.width >= Width::x8 ? 4 : 0) | (fastest.width == Width::x12 ? 8 : 0) | (has_2x ? 16 : 0);
    info.speeds_enabled = info.speeds_supported = basic[static_cast<std::size_t>(fastest.speed)];
    info.extended_speeds_enabled = info.extended_speeds_supported = extended[static_cast<std::size_t>(fastest.speed)];
    info.extended_speeds2_enabled = info.extended_speeds2_supported = fastest.speed == Speed::xdr ? 1 : 0;
}

std::vector<PortNum> Device::multicast_ports(Lid lid) const {
    std::vector<PortNum> members;
    // A top of 0 sets no limit.
    if (!lid.is_multicast() || (switch_info.mft_top != Lid{} && lid > switch_info.mft_top)) return members;
    const unsigned index = lid.value() - first_multicast_lid.value();
    for (unsigned position = 0; position * 16 < ports.size(); ++position) {
        const auto block = mft.find(wire::MftBlock::modifier(position, index / 32));
        if (block == mft.end()) continue;
        for (unsigned bit = 0; bit < 16 && (position * 16) + bit < ports.size(); ++bit)
            if ((block->second.masks[index % 32] >> bit & 1) != 0) members.emplace_back((position * 16) + bit);
    }
    return members;
}

const wire::Sl2VlTable& Device::sl2vl(PortNum input, PortNum output) const {
    static constexpr wire::Sl2VlTable all_on_vl0;
    return sl2vl_tables.empty() ? all_on_vl0
                                : sl2vl_tables[(is_switch() ? input.value() * ports.size() : 0) + output.value()];
}

void Device::set_sl2vl(PortNum input, PortNum output, const wire::Sl2VlTable& map) {
    if (map == sl2vl(input, output)) return;
    sl2vl_tables.resize((is_switch() ? ports.size() : 1) * ports.size());
    sl2vl_tables[(is_switch() ? input.value() * ports.size() : 0) + output.value()] = map;
}

void Device::set_capability(Capability capability, bool present) {
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(capability);
    for (const PortNum number : ports.ids()) {
        if (is_switch() != (number == management_port)) continue;
        wire::PortInfo& info = ports[number].info;
        const std::uint64_t old = info.capability_mask | std::uint64_t{info.capability_mask2} << 32;
        const std::uint64_t bits = present ? old | bit : old & ~bit;
        info.capability_mask = static_cast<std::uint32_t>(bits);
        info.capability_mask2 = static_cast<std::uint16_t>(bits >> 32);
    }
}

void Device::reset() {
    for (DevicePort& port : ports) {
        port.info = power_on_info(port.info);
        port.aliases.clear();
        port.pkeys.assign(1, default_pkey);
        port.arbitration.clear();
        port.counters = {};
        port.virtualization.reset();
    }
    lft.clear();
    mft.clear();
    sl2vl_tables.clear();
    congestion.ports.clear();
    if (!is_switch()) return;

    switch_info.lft_top = switch_info.mft_top = Lid{};
    switch_info.lifetime = 0;
    switch_info.port_state_changed = false;
    // Port 0 has no cable to wait for.
    wire::PortInfo& self = ports[management_port].info;
    self.state = wire::PortState::init;
    self.physical_state = wire::PhysicalState::link_up;
    ports[management_port].show(ports[management_port].rate);
}

void DevicePort::show(LinkRate active) {
    constexpr std::array<std::uint8_t, 9> basic{1, 2, 4, 4, 4, 4, 4, 4, 4}, extended{0, 0, 0, 0, 1, 2, 4, 8, 8};
    constexpr std::array<std::uint8_t, 13> widths{0, 1, 16, 0, 2, 0, 0, 0, 4, 0, 0, 0, 8};
    info.width_active = widths[static_cast<std::size_t>(active.width)];
    info.speed_active = basic[static_cast<std::size_t>(active.speed)];
    info.extended_speed_active = extended[static_cast<std::size_t>(active.speed)];
    info.extended_speed2_active = active.speed == Speed::xdr ? 1 : 0;
}

Device make_device(const Topology& topology, NodeId id) {
    const Node& node = topology[id];
    Device device{.node_info = {.base_version = 1,
                                .class_version = 1,
                                .node_type = static_cast<std::uint8_t>(node.type),
                                .port_count = static_cast<std::uint8_t>(node.ports.size() - 1),
                                .system_guid = node.system_guid ? node.system_guid : node.guid,
                                .node_guid = node.guid,
                                .partition_capacity = static_cast<std::uint16_t>(node.is_switch() ? 8 : 128),
                                .device_id = node.device_id,
                                .vendor_id = node.vendor_id},
                  .description = wire::NodeDescription::of(node.description)};
    device.ports.resize(node.ports.size());
    const LinkTraits usual = best_link(node);
    for (const PortNum number : node.ports.ids()) {
        const Port& given = node.ports[number];
        DevicePort& port = device.ports[number];
        port.cable = given.peer;
        const LinkTraits& link = given.peer || number == management_port ? given.link : usual;
        port.support(link.rate);
        port.info.mtu_capacity = link.mtu;
        port.info.vl_capacity = wire::encode_vl_count(link.vls);
        port.info.vl_arbitration_high_capacity = port.info.vl_arbitration_low_capacity = arbitration_capacity;
        if (node.is_switch() != (number == management_port)) continue;
        port.guid = given.end_port ? topology[given.end_port].guid : Guid{node.guid.value() + number.value()};
        port.info.guid_capacity = node.is_switch() ? 1 : 32;
        port.info.response_time = 16;
    }

    for (const Capability capability :
         {Capability::traps, Capability::sl_mapping, Capability::system_image_guid, Capability::extended_speeds,
          Capability::capability_mask2, Capability::capability_mask_notice, Capability::other_local_changes_notice,
          Capability::width_2x, Capability::hdr, Capability::ndr, Capability::extended_speeds2, Capability::xdr,
          node.is_switch() ? Capability::mft_top : Capability::client_reregister})
        device.set_capability(capability, true);
    device.set_capability(Capability::virtual_ports, node.type == NodeType::adapter);

    if (node.is_switch()) {
        const Switch& given = topology[node.switch_id];
        device.switch_info = {.lft_capacity = static_cast<std::uint16_t>(given.lft_capacity),
                              .mft_capacity = given.mft_capacity,
                              .optimised_sl2vl = 1,
                              .partition_enforcement_capacity = 32,
                              .can_enforce_inbound = true,
                              .can_enforce_outbound = true,
                              .can_filter_raw_inbound = true,
                              .can_filter_raw_outbound = true,
                              .enhanced_port0 = given.enhanced_port0};
    }
    device.reset();
    return device;
}

}  // namespace weft::sim
