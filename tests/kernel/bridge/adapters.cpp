#include "kernel/bridge/adapters.hpp"

#include <cstring>

#include "sim/link/datagram.hpp"
#include "wire/sa.hpp"

namespace weft::sim {
namespace {

// Of the simulator's time, which passes at once.
constexpr Duration longest_sma_delay = 1ms;

soft_frame new_frame(soft_kind kind, std::size_t adapter) {
    return {.kind = kind, .adapter = static_cast<std::uint32_t>(adapter)};
}

soft_port port_of(const Device& device, const DevicePort& port) {
    const wire::PortInfo& info = port.info;
    const Speed speed = info.active_rate(info.capabilities()).value_or(LinkRate{}).speed;
    soft_port state{.node_guid = device.node_info.node_guid.value(),
                    .system_guid = device.node_info.system_guid.value(),
                    .guid = port.guid.value(),
                    .subnet_prefix = info.subnet_prefix,
                    .capabilities = info.capability_mask,
                    .capabilities2 = info.capability_mask2,
                    .lid = info.lid.value(),
                    .sm_lid = info.sm_lid.value(),
                    .speed = static_cast<std::uint16_t>(1U << static_cast<unsigned>(speed)),
                    .subnet_timeout = info.subnet_timeout,
                    .lmc = info.lmc,
                    .state = static_cast<std::uint8_t>(info.state),
                    .physical_state = static_cast<std::uint8_t>(info.physical_state),
                    .mtu = static_cast<std::uint8_t>(info.neighbour_mtu),
                    .mtu_capacity = static_cast<std::uint8_t>(info.mtu_capacity),
                    .vl_capacity = info.vl_capacity,
                    .width = info.width_active,
                    .sm_sl = info.sm_sl.value(),
                    .reregistrations = static_cast<std::uint8_t>(port.reregistrations)};
    std::ranges::transform(port.pkeys, state.pkeys, &Pkey::value);
    std::ranges::copy(wire::payload_of(device.description), state.description);
    return state;
}

soft_packet packet_of(const Datagram& datagram) {
    soft_packet packet{.source_qp = datagram.source_qp,
                       .destination_qp = is_smp(datagram.header().mad_class) ? 0U : 1U,
                       .q_key = wire::general_q_key,
                       .length = static_cast<std::uint32_t>(datagram.bytes.size()),
                       .source_lid = datagram.source.value(),
                       .destination_lid = datagram.destination.value(),
                       .pkey = datagram.pkey.value(),
                       .sl = datagram.sl.value()};
    std::ranges::copy(datagram.bytes, packet.bytes);
    if (!datagram.global) return packet;
    packet.has_grh = 1;
    packet.flow_label = datagram.global->flow_label;
    packet.traffic_class = datagram.global->traffic_class;
    packet.hop_limit = datagram.global->hop_limit;
    wire::write_field(datagram.source_gid, packet.source_gid, 0, 128);
    wire::write_field(datagram.global->gid, packet.destination_gid, 0, 128);
    return packet;
}

}  // namespace

GuestAdapters::GuestAdapters(EventLoop& loop, Fabric& fabric, std::vector<PortRef> ports, Sender send)
    : loop_(loop), fabric_(fabric), ports_(std::move(ports)), send_(std::move(send)) {
    for (const PortRef at : ports_)
        fabric_.replace_kernel(at, [this, at](const Datagram& datagram) { receive_mad(at, datagram); });
    set_power(false);
}

bool GuestAdapters::take(const soft_frame& frame) {
    if (frame.adapter >= ports_.size()) return false;
    const PortRef at = ports_[frame.adapter];
    const soft_packet& packet = frame.packet;
    if (frame.kind == SOFT_LOADED || frame.kind == SOFT_UNLOADING) {
        set_power(frame.kind == SOFT_LOADED);
        if (!loaded_) send_({.kind = SOFT_ANSWER, .call = frame.call});
    } else if (frame.kind == SOFT_CAPABILITIES) {
        set_capabilities(at, frame.capabilities);
    } else if (frame.kind == SOFT_LOCAL_SMP && packet.length == wire::mad_size) {
        ask_sma(frame);
    } else if (frame.kind == SOFT_PACKET && packet.destination_qp > 1) {
        send_data(at, packet);
    } else if (frame.kind == SOFT_PACKET && packet.length == wire::mad_size) {
        send_mad(at, packet);
    } else {
        return false;
    }
    return true;
}

void GuestAdapters::report_ports() {
    static_assert(std::has_unique_object_representations_v<soft_port>);
    for (std::size_t adapter = 0; loaded_ && adapter < ports_.size(); ++adapter) {
        const soft_port now = port_of(fabric_[ports_[adapter].node], fabric_[ports_[adapter]]);
        if (std::memcmp(&now, &reported_[adapter], sizeof(now)) == 0) continue;
        soft_frame frame = new_frame(SOFT_PORT, adapter);
        frame.port = reported_[adapter] = now;
        send_(frame);
    }
}

void GuestAdapters::set_power(bool on) {
    loaded_ = on;
    reported_.assign(ports_.size(), {});
    for (const PortRef at : ports_) {
        fabric_.set_power(at.node, on);
        fabric_.set_is_sm(at, false);
    }
}

void GuestAdapters::set_capabilities(PortRef at, soft_capabilities change) {
    constexpr std::uint32_t is_sm = 1U << static_cast<unsigned>(wire::Capability::is_sm);
    if (((change.set | change.clear) & is_sm) != 0) fabric_.set_is_sm(at, (change.set & is_sm) != 0);
    std::uint32_t& mask = fabric_.edit(at.node).ports[at.port].info.capability_mask;
    mask = (mask | change.set) & ~change.clear;
}

void GuestAdapters::ask_sma(const soft_frame& question) {
    sma_response_ = {};
    send_mad(ports_[question.adapter], question.packet);
    loop_.run_until([this] { return sma_response_.length != 0; }, longest_sma_delay);
    report_ports();
    send_({.kind = SOFT_ANSWER, .call = question.call, .packet = sma_response_});
}

void GuestAdapters::send_mad(PortRef from, const soft_packet& packet) {
    // A Datagram has no Q_Key, so the receiving port's check is made here.
    if (packet.destination_qp == 1 && packet.q_key != wire::general_q_key) return;
    Datagram datagram{.bytes = {packet.bytes, packet.bytes + packet.length},
                      .source = Lid{packet.source_lid},
                      .destination = Lid{packet.destination_lid},
                      .source_qp = packet.source_qp,
                      .sl = Sl{packet.sl},
                      .pkey = Pkey{packet.pkey},
                      .sender = from,
                      .first_sent = loop_.now(),
                      .destination_qp = packet.destination_qp};
    if (is_smp(datagram.header().mad_class) != (packet.destination_qp == 0)) return;
    if (packet.has_grh != 0) {
        datagram.global = GlobalRoute{
            .flow_label = packet.flow_label, .hop_limit = packet.hop_limit, .traffic_class = packet.traffic_class};
        wire::read_field(datagram.global->gid, packet.destination_gid, 0, 128);
        wire::read_field(datagram.source_gid, packet.source_gid, 0, 128);
    }
    fabric_.transmit(std::move(datagram));
}

void GuestAdapters::send_data(PortRef from, const soft_packet& packet) {
    const DataPacket data{from, Lid{packet.destination_lid}, Sl{packet.sl}, Pkey{packet.pkey}};
    for (const PortRef receiver : fabric_.send_data(data).receivers) deliver(receiver, packet);
}

void GuestAdapters::receive_mad(PortRef at, const Datagram& datagram) {
    soft_packet packet = packet_of(datagram);
    if (wire::MadHeader header = datagram.header(); header.mad_class == wire::MadClass::directed_route) {
        if (header.hop_count == 0 && header.returning) return void(sma_response_ = packet);
        // The simulator has moved the hop pointer over the last step, which the receiving kernel does itself.
        header.hop_pointer = header.returning ? 1 : header.hop_count;
        wire::encode(header, packet.bytes);
    }
    deliver(at, packet);
}

void GuestAdapters::deliver(PortRef at, const soft_packet& packet) {
    const auto port = std::ranges::find(ports_, at);
    if (port == ports_.end()) return;
    report_ports();
    soft_frame frame = new_frame(SOFT_PACKET, port - ports_.begin());
    frame.packet = packet;
    send_(frame);
}

}  // namespace weft::sim
