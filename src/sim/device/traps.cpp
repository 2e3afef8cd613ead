// The traps that simulated devices raise. Each is sent to the port's MasterSMLID again and again, until a TrapRepress
// arrives.
#include "sim/world.hpp"

namespace weft::sim {
namespace {

wire::NoticeType type_of(wire::TrapNumber number) {
    if (number >= wire::TrapNumber::bad_m_key) return wire::NoticeType::security;
    return number >= wire::TrapNumber::capabilities_changed ? wire::NoticeType::informational
                                                            : wire::NoticeType::urgent;
}

void send_trap(World& world, PortRef from, std::uint64_t transaction) {
    const std::vector<OpenTrap>& open = world.traps[from];
    const auto trap = std::ranges::find(open, transaction, &OpenTrap::transaction);
    if (trap == open.end()) return;
    world.events.after(world.settings.trap_interval,
                       [&world, from, transaction] { send_trap(world, from, transaction); });
    if (world[from.node].silent) return;

    const wire::PortInfo& port = world[from].info;
    const wire::Mad mad = wire::to_mad({.header = {.mad_class = wire::MadClass::lid_routed,
                                                   .method = wire::Method::trap,
                                                   .transaction = transaction,
                                                   .attribute = wire::Notice::id},
                                        .m_key = port.m_key,
                                        .payload = wire::payload_of(trap->notice)});
    ++world.statistics.traps;
    transmit(world, from,
             {.bytes = {mad.begin(), mad.end()},
              .source = world[from].holds(port.sm_lid) ? Lid{} : port.lid,
              .destination = port.sm_lid,
              .sl = port.sm_sl});
}

}  // namespace

void raise_trap(World& world, PortRef from, wire::Notice notice) {
    const wire::PortInfo& port = world[from].info;
    if (port.sm_lid == Lid{} || !port.capabilities().has(wire::Capability::traps)) return;
    notice.type = type_of(notice.number);
    notice.producer = world[from.node].node_info.node_type;
    notice.issuer = port.lid;

    // A new trap replaces a pending one of the same number. It gets a new transaction ID, so that a late TrapRepress
    // for the old one does not end it.
    std::vector<OpenTrap>& open = world.traps[from];
    std::erase_if(open, [&](const OpenTrap& trap) {
        return trap.notice.number == notice.number && virtual_port_trap_of(trap.notice) == virtual_port_trap_of(notice);
    });
    open.push_back({++world.last_trap_transaction, notice});
    world.events.after(world.settings.device_latency, [&world, from, transaction = world.last_trap_transaction] {
        send_trap(world, from, transaction);
    });
}

}  // namespace weft::sim
