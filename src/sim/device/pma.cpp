// The PMA (performance management agent) of every simulated device. It has its own copy of the counters' offsets, so
// that a mistake in the manager's copy shows up in tests.
#include "sim/world.hpp"
#include "wire/sa.hpp"

namespace weft::sim {
namespace {

using wire::Counter;
using wire::Status;
using Redirection = Pma::Redirection;

constexpr wire::AttributeId port_counters{0x0012}, extended_counters{0x001D};
constexpr std::size_t payload_at = 64;
constexpr std::uint8_t all_ports = 255;
constexpr unsigned most_waiting_queries = 8;

// A counter's offset and width in an attribute, and the offset of the CounterSelect bit that clears it. All are in
// bits.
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
                                  Slot{Counter::transmit_bytes, 192, 32, 19},
                                  Slot{Counter::receive_bytes, 224, 32, 18},
                                  Slot{Counter::transmit_packets, 256, 32, 17},
                                  Slot{Counter::receive_packets, 288, 32, 16},
                                  Slot{Counter::transmit_wait, 320, 32, 151}};

std::vector<Slot> slots_of(const Pma& agent, bool extended) {
    if (!extended) return {narrow_slots.begin(), narrow_slots.end() - (agent.counts_transmit_wait ? 0 : 1)};
    std::vector<Slot> slots;
    const auto add = [&](std::size_t counter, std::size_t word, std::size_t select) {
        slots.push_back({static_cast<Counter>(counter), word * 64, 64, select});
    };
    constexpr auto first_data = index_of(Counter::transmit_bytes);
    for (std::size_t i = 0; i < 4; ++i) add(first_data + i, 1 + i, 31 - i);
    if (agent.width == Pma::Width::extended_with_casts)
        for (std::size_t i = 0; i < 4; ++i) add(index_of(Counter::unicast_transmit_packets) + i, 5 + i, 27 - i);
    if (!agent.wide_errors) return slots;
    for (std::size_t i = 0; i < first_data; ++i) add(i, 9 + i, 63 - i);
    if (agent.counts_transmit_wait) add(index_of(Counter::transmit_wait), 21, 51);
    return slots;
}

Status serve_slots(Device& device, std::span<const Slot> slots, bool resets, std::uint8_t* payload) {
    const PortNum selected{payload[1]};
    const bool all = selected.value() == all_ports && device.is_switch();
    if (!all && (!device.ports.has(selected) || (selected == management_port && !device.switch_info.enhanced_port0)))
        return Status::invalid_field;
    for (const Slot& slot : slots) {
        std::uint64_t total = 0;
        for (const PortNum port : all ? device.ports.ids() : NumberRange<PortNum>(payload[1], payload[1] + 1)) {
            std::uint64_t& count = device.ports[port][slot.counter];
            if (resets && wire::read_bits(payload, slot.select, 1) != 0) count = 0;
            total += count;
        }
        // Counters saturate.
        wire::write_bits(payload, slot.offset, slot.width, std::min(total, UINT64_MAX >> (64 - slot.width)));
    }
    return Status::ok;
}

wire::ClassPortInfo class_info_of(const Device& device) {
    const Pma& agent = device.pma;
    constexpr std::array by_width{0, 0x400, 0x200};
    const int mask = (device.is_switch() ? 0x100 : 0) | by_width[static_cast<std::size_t>(agent.width)] |
                     (agent.counts_transmit_wait ? 0x1000 : 0);
    return {1, 1, static_cast<std::uint16_t>(mask), agent.wide_errors ? 2U : 0U};
}

Status serve(Device& device, const wire::MadHeader& header, wire::MutableBytes payload) {
    const Pma& agent = device.pma;
    const bool is_set = header.method == wire::Method::set;
    if (header.class_version != 1) return Status::bad_version;
    if (!is_set && header.method != wire::Method::get) return Status::unsupported_method;
    const bool extended = header.attribute == extended_counters && agent.width != Pma::Width::narrow;
    if (extended || header.attribute == port_counters)
        return serve_slots(device, slots_of(agent, extended), is_set && agent.obeys_clears, payload.data());
    if (header.attribute != wire::ClassPortInfo::id || is_set) return Status::unsupported_attribute;
    wire::encode(class_info_of(device), payload);
    return Status::ok;
}

// The node whose PMA listens on a given port and queue pair, and how many of its redirections it takes to get there.
struct Listener {
    NodeId node;
    std::size_t redirections = 0;
};

Listener listener_at(const World& world, PortRef self, std::uint32_t queue_pair) {
    if (queue_pair == 1) return {self.node};
    for (const NodeId node : world.devices.ids()) {
        std::size_t count = 0;
        for (const Redirection& step : world[node].pma.redirections)
            if (++count; step.queue_pair == queue_pair && (step.to ? step.to == self : node == self.node))
                return {node, count};
    }
    return {};
}

// Why the request would not reach the PMA. Empty if it would.
std::string_view misdirection(const World& world, PortRef self, Listener listener, const Datagram& request) {
    if (!listener.node) return "nothing listens on that queue pair";
    const Pma& agent = world[listener.node].pma;
    if (request.global && request.global->gid != Gid{world[self].info.subnet_prefix, world[self].guid})
        return "its GID is another port's";
    if (listener.redirections == 0) return agent.sl.value_or(request.sl) == request.sl ? "" : "its SL is wrong";
    const Redirection& step = agent.redirections[listener.redirections - 1];
    if (step.q_key != Redirection{}.q_key) return "its Q_Key is wrong";
    if (step.pkey.limited() != request.pkey.limited()) return "its P_Key is wrong";
    if (step.names_gid != request.global.has_value()) return "it must have a GRH if and only if a GID was named";
    return step.sl == request.sl ? "" : "its SL is wrong";
}

Status redirect(const World& world, PortRef self, const Redirection& step, wire::MutableBytes payload) {
    const DevicePort& port = world[step.to ? step.to : self];
    wire::encode(wire::ClassPortInfo{.base_version = 1,
                                     .class_version = 1,
                                     .redirect_gid = step.names_gid ? Gid{port.info.subnet_prefix, port.guid} : Gid{},
                                     .redirect_sl = step.sl,
                                     .redirect_lid = step.names_lid ? port.info.lid : Lid{},
                                     .redirect_pkey = step.pkey,
                                     .redirect_queue_pair = step.queue_pair,
                                     .redirect_q_key = step.q_key},
                 payload);
    return Status::redirect;
}

Datagram answer(World& world, PortRef self, Listener listener, const Datagram& request) {
    Device& device = world[listener.node];
    const Pma& agent = device.pma;
    Datagram reply = request.reply(request.bytes);
    reply.source_qp = request.destination_qp;
    if (const auto index = world[self].pkey_index(request.pkey)) reply.pkey = world[self].pkeys[*index];

    wire::MadHeader header = request.header();
    const auto payload = wire::MutableBytes(reply.bytes).subspan(payload_at);
    const std::size_t steps = agent.redirections.size();
    if (listener.redirections < steps || (steps > 0 && agent.redirects_for_ever))
        header.status = redirect(world, self, agent.redirections[listener.redirections % steps], payload);
    else if (header.status = serve(device, header, payload); header.status != Status::ok)
        world.refuse(fmt::format("{}, performance attribute {:#06x}: status {:#x}", world.topology.name(listener.node),
                                 header.attribute.value(), static_cast<int>(header.status)));
    header.method = wire::Method::get_response;
    wire::encode(header, reply.bytes);
    if (!agent.rewrite) return reply;
    reply.forged = reply.bytes;
    agent.rewrite(request.bytes, *reply.forged);
    return reply;
}

}  // namespace

void serve_counters(World& world, PortRef at, const Datagram& request) {
    const PortRef self = world.end_port(at);
    const Listener listener = listener_at(world, self, request.destination_qp);
    if (const std::string_view why = misdirection(world, self, listener, request); !why.empty())
        return world.refuse(fmt::format("{}, a performance request: {}", world.topology.name(self), why));

    Pma& agent = world[listener.node].pma;
    const wire::MadHeader header = request.header();
    ++(header.attribute == wire::ClassPortInfo::id ? agent.class_queries
       : header.method == wire::Method::set        ? agent.clears
                                                   : agent.counter_queries);
    unsigned& waiting = world.histories[listener.node].waiting_queries;
    if (agent.silent || waiting >= most_waiting_queries) return;
    agent.most_waiting = std::max(agent.most_waiting, ++waiting);
    world.events.after(world[at.node].latency.value_or(world.settings.device_latency),
                       [&world, &waiting, self, ready = answer(world, self, listener, request)] {
                           --waiting;
                           transmit(world, self, ready);
                       });
}

}  // namespace weft::sim
