// The link layer: packets follow the live tables or their directed route, and are checked at every port.
#include <absl/container/flat_hash_set.h>

#include "sim/world.hpp"

namespace weft::sim {
namespace {

using wire::Counter;
using wire::PortState;

constexpr unsigned packet_words = 72;

struct LinkHeader {
    Lid source, destination;
    Sl sl;
    Pkey pkey;
    bool on_vl15 = false;
    wire::AttributeId attribute;
    Guid destination_guid;  // of the GRH, if there is one
};

// Counts one packet over the cable. Returns the far end, or none if the cable loses the packet. Only MADs, which have
// an `attribute`, can be lost.
PortRef cross(World& world, PortRef from, wire::AttributeId attribute) {
    DevicePort& near = world[from];
    DevicePort& far = world[near.cable];
    const bool exposed = attribute != wire::AttributeId{} &&
                         (far.lossy_attribute == wire::AttributeId{} || far.lossy_attribute == attribute);
    if (exposed && world.happens(far.loss)) return {};
    ++near[Counter::transmit_packets];
    ++far[Counter::receive_packets];
    near[Counter::transmit_bytes] += packet_words;
    far[Counter::receive_bytes] += packet_words;
    return near.cable;
}

// Follows one LID-routed packet, and its copies if it is multicast, through the tables. The resulting `receivers` are
// the physical ports by which it came in, also on a switch.
class PacketWalk {
public:
    PacketWalk(World& world, const LinkHeader& header) : world_(world), header_(header) {}

    Delivery from(PortRef source) && {
        if (!carries(source, PortState::active))
            drop(source, Drop::link_not_active);
        else if (world_[source.node].is_switch())
            relay(source);
        else if (world_[source].answers_to(header_.destination))
            receive(source);
        else
            leave(source.port, source);

        while (!arrivals_.empty()) {
            const PortRef at = arrivals_.back();
            arrivals_.pop_back();
            enter(at);
        }
        return std::move(delivery_);
    }

private:
    void drop(PortRef at, Drop reason) { delivery_.drops.emplace_back(at, reason); }

    // An Armed port receives data, and only an Active one sends it.
    [[nodiscard]] bool carries(PortRef at, PortState needed) const {
        const Device& device = world_[at.node];
        if (at.port == management_port && !device.switch_info.enhanced_port0) return device.powered;
        return device.powered && world_[at].info.state >= (header_.on_vl15 ? PortState::init : needed);
    }

    void enter(PortRef at) {
        if (!carries(at, PortState::armed)) return drop(at, Drop::link_not_active);
        if (!world_[at.node].is_switch()) return receive(at);
        // Inbound enforcement: a packet may not claim full membership if the port's table has only the limited key.
        const auto permits = [this](Pkey own) { return own == header_.pkey || own == header_.pkey.full(); };
        if (!header_.on_vl15 && world_[at].info.enforce_inbound && std::ranges::none_of(world_[at].pkeys, permits))
            return bad_pkey(at, Counter::receive_constraint_errors);
        if (has_looped(at)) return drop(at, Drop::loop);
        relay(at);
    }

    bool has_looped(PortRef at) {
        if (header_.destination.is_multicast()) return !entered_.insert(at).second;
        return delivery_.hops > world_.topology.switches().size();
    }

    void relay(PortRef in) {
        const Device& device = world_[in.node];
        if (header_.destination.is_multicast()) {
            for (const PortNum out : device.multicast_ports(header_.destination))
                if (out != in.port) forward(in, out);
            return;
        }
        // A switch's packet to its own LID needs no LFT entry. Any other packet to that LID does.
        if (in.port == management_port && world_[in].holds(header_.destination)) return receive(in);
        const PortNum out = device.route(header_.destination);
        if (device.ports.has(out) && out != in.port) return forward(in, out);
        ++world_[in][Counter::relay_errors];
        drop(in, out == in.port && out != management_port ? Drop::loop : Drop::no_route);
    }

    void forward(PortRef in, PortNum out) {
        if (out == management_port) return receive(in);
        leave(in.port, {in.node, out});
    }

    void leave(PortNum in, PortRef out) {
        DevicePort& port = world_[out];
        if (!carries(out, PortState::active)) return discard(out, Drop::link_not_active);
        if (!header_.on_vl15) {
            const Vl vl = world_[out.node].sl2vl(in, out.port).vls[header_.sl.value() % 16];
            const auto operational = std::min(port.info.operational_vls, world_[port.cable].info.operational_vls);
            if (vl.value() >= wire::decode_vl_count(operational)) return discard(out, Drop::vl);
            if (port.info.enforce_outbound && !accepts_pkey(port.pkeys))
                return bad_pkey(out, Counter::transmit_constraint_errors);
        }
        ++delivery_.hops;
        const PortRef far = cross(world_, out, header_.attribute);
        if (!far) return;
        const bool is_multicast = header_.destination.is_multicast();
        ++port[is_multicast ? Counter::multicast_transmit_packets : Counter::unicast_transmit_packets];
        ++world_[far][is_multicast ? Counter::multicast_receive_packets : Counter::unicast_receive_packets];
        arrivals_.push_back(far);
    }

    void discard(PortRef at, Drop reason) {
        ++world_[at][Counter::transmit_discards];
        drop(at, reason);
    }

    void receive(PortRef in) {
        const PortRef at = world_.end_port(in);
        if (!carries(at, PortState::armed)) return drop(at, Drop::link_not_active);
        const DevicePort& port = world_[at];
        if (!header_.destination.is_multicast() && !port.answers_to(header_.destination))
            return drop(at, Drop::wrong_port);
        const std::uint16_t index = virtual_addressee(port);
        if (header_.on_vl15 || accepts_pkey(port.pkeys_of(index))) return delivery_.receivers.push_back(in);
        if (index == 0) return bad_pkey(at, Counter::receive_constraint_errors);
        drop(at, Drop::pkey);
        note_virtual_pkey_violation(world_, at, index);
    }

    // 0 for the physical port. Multicast is for whichever has its P_Key.
    [[nodiscard]] std::uint16_t virtual_addressee(const DevicePort& port) const {
        if (!header_.destination.is_multicast())
            return port.virtualization.addressee(header_.destination, header_.destination_guid);
        for (const auto& [index, virtual_port] : port.virtualization.ports)
            if (virtual_port.is_active() && accepts_pkey(virtual_port.pkeys)) return index;
        return 0;
    }

    [[nodiscard]] bool accepts_pkey(const std::vector<Pkey>& table) const {
        return std::ranges::any_of(table, [this](Pkey own) { return own.talks_to(header_.pkey); });
    }

    void bad_pkey(PortRef at, Counter counter) {
        drop(at, Drop::pkey);
        ++world_[at][counter];
        const PortRef self = world_.end_port(at);
        wire::PortInfo& info = world_[self].info;
        if (header_.destination.is_multicast() && info.multicast_pkey_trap_suppression != 0) return;
        if (at != self)
            return raise_trap(world_, self, wire::TrapNumber::bad_p_key_at_switch,
                              wire::SwitchPkeyDetails{header_.source, header_.destination, header_.pkey, header_.sl});
        if (info.p_key_violations < UINT16_MAX) ++info.p_key_violations;
        raise_trap(world_, self, wire::TrapNumber::bad_p_key,
                   wire::BadKeyDetails{header_.source, header_.destination, header_.pkey.value(), header_.sl});
    }

    World& world_;
    LinkHeader header_;
    Delivery delivery_;
    std::vector<PortRef> arrivals_;
    absl::flat_hash_set<PortRef> entered_;
};

// How far a MAD has got. `at` is none once it has been dropped.
struct Position {
    PortRef at;
    unsigned hops = 0;
    Duration longest_wait{};  // in the queue of any switch that relayed it
};

// Queues a directed-route SMP for the switch's CPU to pass on. False if that queue is full.
bool queue_for_relay(World& world, Position& position) {
    const Settings& settings = world.settings;
    Instant& until = world.histories[position.at.node].relaying_until;
    const Duration wait = std::max(until - world.events.now(), Duration{});
    if (wait > settings.relay_time * settings.relay_buffer) {
        ++world.statistics.overflows;
        ++world[position.at][Counter::vl15_dropped];
        return false;
    }
    until = world.events.now() + wait + settings.relay_time;
    position.longest_wait = std::max(position.longest_wait, wait);
    return true;
}

void follow_tables(World& world, Position& position, const LinkHeader& header) {
    const Delivery delivery = PacketWalk(world, header).from(world.end_port(position.at));
    position.at = delivery.receivers.size() == 1 ? delivery.receivers.front() : PortRef{};
    position.hops += delivery.hops;
}

// One hop of a directed route. Only switches pass such SMPs on; an adapter can only start the route, from the port that
// was opened.
void step(World& world, Position& position, PortNum out, bool first, wire::AttributeId attribute) {
    const Device& device = world[position.at.node];
    const bool allowed = device.is_switch() ? out != management_port : first && out == position.at.port;
    const bool possible = allowed && device.ports.has(out) && device.ports[out].info.link_is_up() &&
                          (first || queue_for_relay(world, position));
    position.at = possible ? cross(world, {position.at.node, out}, attribute) : PortRef{};
    ++position.hops;
}

// The route may begin with a LID-routed part.
void follow_directed_route(World& world, Position& position, Datagram& datagram) {
    auto smp = wire::decode<wire::Smp>(datagram.bytes);
    const unsigned count = smp.header.hop_count;
    if (smp.header.returning) {
        for (unsigned hop = count; hop > 0 && position.at; --hop)
            step(world, position, smp.return_path[hop], hop == count, smp.header.attribute);
        if (position.at && smp.directed_source != permissive_lid && smp.directed_source != Lid{})
            follow_tables(world, position, {.destination = smp.directed_source, .on_vl15 = true});
        smp.header.hop_pointer = 0;
    } else {
        if (datagram.destination != permissive_lid)
            follow_tables(world, position, {.destination = datagram.destination, .on_vl15 = true});
        for (unsigned hop = 1; hop <= count && position.at; ++hop) {
            step(world, position, smp.initial_path[hop], hop == 1, smp.header.attribute);
            smp.return_path[hop] = position.at.port;
        }
        smp.header.hop_pointer = count + 1;
    }
    datagram.source = datagram.destination = permissive_lid;
    wire::encode(smp, datagram.bytes);
}

bool is_for_sma(const wire::MadHeader& header) {
    if (!is_smp(header.mad_class)) return false;
    if (header.method == wire::Method::trap_repress) return true;
    return !wire::is_response(header.method) && header.method != wire::Method::trap &&
           header.attribute != wire::SmInfo::id;
}

bool is_for_congestion_agent(const wire::MadHeader& header) {
    return header.mad_class == wire::MadClass::congestion_control && !wire::is_response(header.method);
}

void arrive(World& world, PortRef at, const wire::MadHeader& header, Datagram& datagram) {
    if (!world[at.node].powered || world[at.node].silent) return;
    if (is_for_sma(header))
        serve_smp(world, at, std::move(datagram));
    else if (header.mad_class == wire::MadClass::performance && !wire::is_response(header.method))
        serve_counters(world, at, datagram);
    else if (is_for_congestion_agent(header))
        serve_congestion_control(world, at, datagram);
    else if (const auto real = world.real_kernels.find(at); real != world.real_kernels.end())
        real->second(datagram);
    else
        world.kernel.receive(at, datagram);
}

}  // namespace

void transmit(World& world, PortRef from, Datagram datagram) {
    const wire::MadHeader header = datagram.header();
    if (is_for_congestion_agent(header)) {
        ++world.statistics.congestion_mads;
        world.statistics.congestion_sets += header.method == wire::Method::set ? 1 : 0;
    }
    Position position{from};
    const std::uint16_t virtual_port = datagram.sending_virtual_port;
    if (!world[from.node].powered || (virtual_port != 0 && world[from].virtualization.active(virtual_port) == nullptr))
        position.at = {};
    else if (header.mad_class == wire::MadClass::directed_route)
        follow_directed_route(world, position, datagram);
    else
        follow_tables(world, position,
                      {datagram.source, datagram.destination, datagram.sl, datagram.pkey, is_smp(header.mad_class),
                       header.attribute, datagram.global ? datagram.global->gid.guid : Guid{}});
    if (!position.at) return void(++world.statistics.unroutable);
    if (datagram.forged) datagram.bytes = std::move(*datagram.forged);

    const Noise noise = position.hops == 0 ? Noise{} : world.settings.noise;
    if (world.happens(noise.loss)) return void(++world.statistics.lost);
    Duration latency = ((position.hops + 1) * world.settings.hop_latency) + position.longest_wait;
    if (header.mad_class == wire::MadClass::directed_route && position.hops > 1)
        latency += (position.hops - 1) * world.settings.relay_time;
    // A Set that took effect after its timeout would defeat any manager. So requests that may be Sets get no such
    // delay, and Sets to an SMA have a shorter one of their own.
    if (!is_for_sma(header) && !is_for_congestion_agent(header) && world.happens(noise.delay))
        latency += Duration(world.draw(noise.longest_delay.count() + 1));
    if (is_for_sma(header) && header.method == wire::Method::set && world.happens(noise.late_sets))
        latency += Duration(world.draw(noise.latest_set.count() + 1));

    const auto deliver = [&](Datagram copy) {
        world.events.after(latency, [&world, at = position.at, header, carried = std::move(copy)]() mutable {
            arrive(world, at, header, carried);
        });
    };
    if (world.happens(noise.duplication)) deliver(datagram);
    deliver(std::move(datagram));
}

Delivery send_data(World& world, const DataPacket& packet) {
    const PortRef from = world.end_port(packet.from);
    const DevicePort& source = world[from];
    const std::uint16_t sender = packet.from_virtual_port;
    if (sender != 0 && source.virtualization.active(sender) == nullptr)
        return {.drops = {{from, Drop::link_not_active}}};
    const auto index = source.pkey_index(packet.partition, sender);
    if (!index) return {.drops = {{from, Drop::pkey}}};
    const LinkHeader header{.source = source.lid_of(sender),
                            .destination = packet.to,
                            .sl = packet.sl,
                            .pkey = source.pkeys_of(sender)[*index],
                            .destination_guid = packet.to_guid};
    Delivery delivery = PacketWalk(world, header).from(from);
    for (PortRef& receiver : delivery.receivers) receiver = world.end_port(receiver);
    std::ranges::sort(delivery.receivers);
    return delivery;
}

}  // namespace weft::sim
