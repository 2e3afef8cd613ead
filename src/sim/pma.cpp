// The performance management agent inside every device.
#include "sim/world.hpp"

namespace weft::sim {
namespace {

using wire::Status;

constexpr wire::AttributeId class_port_info{0x0001}, port_counters{0x0012}, extended_counters{0x001D};
constexpr std::size_t payload_at = 64;
constexpr std::uint8_t all_ports = 255;

// Where a counter lies in an attribute, and the bit of the attribute that selects it for a reset.
struct Slot {
    Counter counter;
    std::size_t offset, width, select;
};
constexpr std::array narrow_slots{Slot{Counter::symbol_errors, 32, 16, 31},
                                  Slot{Counter::link_recoveries, 48, 8, 30},
                                  Slot{Counter::link_downed, 56, 8, 29},
                                  Slot{Counter::receive_errors, 64, 16, 28},
                                  Slot{Counter::remote_physical_errors, 80, 16, 27},
                                  Slot{Counter::relay_errors, 96, 16, 26},
                                  Slot{Counter::transmit_discards, 112, 16, 25},
                                  Slot{Counter::transmit_constraint_errors, 128, 8, 24},
                                  Slot{Counter::receive_constraint_errors, 136, 8, 23},
                                  Slot{Counter::link_integrity_errors, 152, 4, 22},
                                  Slot{Counter::buffer_overruns, 156, 4, 21},
                                  Slot{Counter::vl15_dropped, 176, 16, 20},
                                  Slot{Counter::transmit_data, 192, 32, 19},
                                  Slot{Counter::receive_data, 224, 32, 18},
                                  Slot{Counter::transmit_packets, 256, 32, 17},
                                  Slot{Counter::receive_packets, 288, 32, 16},
                                  Slot{Counter::transmit_wait, 320, 32, 151}};
constexpr std::array wide_slots{Slot{Counter::transmit_data, 64, 64, 31}, Slot{Counter::receive_data, 128, 64, 30},
                                Slot{Counter::transmit_packets, 192, 64, 29},
                                Slot{Counter::receive_packets, 256, 64, 28}};

Status serve_slots(Device& device, std::span<const Slot> slots, bool resets, std::uint8_t* payload) {
    const PortNum selected{payload[1]};
    const bool all = selected.value() == all_ports && device.is_switch();
    if (!all && (!device.ports.has(selected) || (selected == management_port && !device.switch_info.enhanced_port0)))
        return Status::invalid_field;
    for (const Slot& slot : slots) {
        std::uint64_t total = 0;
        for (const PortNum port : device.ports.ids()) {
            if (!all && port != selected) continue;
            if (resets && wire::read_bits(payload, slot.select, 1) != 0) device.ports[port][slot.counter] = 0;
            total += device.ports[port][slot.counter];
        }
        // Counters saturate.
        wire::write_bits(payload, slot.offset, slot.width, std::min(total, UINT64_MAX >> (64 - slot.width)));
    }
    return Status::ok;
}

Status serve(Device& device, const wire::MadHeader& header, std::uint8_t* payload) {
    const bool is_set = header.method == wire::Method::set;
    if (header.class_version != 1) return Status::bad_version;
    if (!is_set && header.method != wire::Method::get) return Status::unsupported_method;
    if (header.attribute == port_counters) return serve_slots(device, narrow_slots, is_set, payload);
    if (header.attribute == extended_counters) return serve_slots(device, wide_slots, is_set, payload);
    if (header.attribute != class_port_info || is_set) return Status::unsupported_attribute;

    // Versions, then capabilities: PortXmitWait, 64-bit data counters, and on a switch all ports at once.
    wire::write_bits(payload, 0, 32, device.is_switch() ? 0x0101'1500 : 0x0101'1400);
    return Status::ok;
}

}  // namespace

void serve_counters(World& world, PortRef at, const Datagram& request) {
    Datagram reply = request.reply(request.bytes);
    wire::MadHeader header = request.header();
    header.status = serve(world[at.node], header, reply.bytes.data() + payload_at);
    if (header.status != Status::ok)
        world.refuse(fmt::format("{}, performance attribute {:#06x}: status {:#x}", world.topology.name(at.node),
                                 header.attribute.value(), static_cast<int>(header.status)));
    header.method = wire::Method::get_response;
    wire::encode(header, reply.bytes);

    const PortRef self = world.end_port(at);
    if (const auto index = world[self].pkey_index(request.pkey)) reply.pkey = world[self].pkeys[*index];
    world.agenda.after(world[at.node].latency.value_or(world.settings.device_latency),
                       [&world, self, ready = std::move(reply)] { transmit(world, self, ready); });
}

}  // namespace weft::sim
