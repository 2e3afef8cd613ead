#include "sim/device/traps.hpp"

#include "sim/world.hpp"

namespace weft::sim {
namespace {

wire::NoticeType type_of(wire::TrapNumber number) {
    if (number >= wire::TrapNumber::bad_m_key) return wire::NoticeType::security;
    return number >= wire::TrapNumber::capabilities_changed ? wire::NoticeType::informational
                                                            : wire::NoticeType::urgent;
}

}  // namespace

void Traps::raise(PortRef from, wire::Notice notice) {
    const wire::PortInfo& port = world_[from].info;
    if (port.sm_lid == Lid{} || !port.capabilities().has(wire::Capability::traps)) return;
    notice.type = type_of(notice.number);
    notice.producer = world_[from.node].node_info.node_type;
    notice.issuer = port.lid;

    // A new trap replaces a pending one of the same number. It gets a new transaction ID, so that a late TrapRepress
    // for the old one does not end it.
    std::vector<Trap>& open = open_[from];
    std::erase_if(open, [&](const Trap& trap) { return trap.notice.number == notice.number; });
    open.push_back({++last_transaction_, notice});
    world_.events.after(world_.settings.device_latency,
                        [this, from, transaction = last_transaction_] { send(from, transaction); });
}

void Traps::repress(PortRef at, std::uint64_t transaction) {
    if (const auto open = open_.find(at); open != open_.end())
        std::erase_if(open->second, [&](const Trap& trap) { return trap.transaction == transaction; });
}

void Traps::send(PortRef from, std::uint64_t transaction) {
    const std::vector<Trap>& open = open_[from];
    const auto trap = std::ranges::find(open, transaction, &Trap::transaction);
    if (trap == open.end()) return;
    world_.events.after(world_.settings.trap_interval, [this, from, transaction] { send(from, transaction); });
    if (world_[from.node].silent) return;

    const wire::PortInfo& port = world_[from].info;
    const wire::Mad mad = wire::to_mad({.header = {.mad_class = wire::MadClass::lid_routed,
                                                   .method = wire::Method::trap,
                                                   .transaction = transaction,
                                                   .attribute = wire::Notice::id},
                                        .m_key = port.m_key,
                                        .payload = wire::payload_of(trap->notice)});
    ++world_.statistics.traps;
    transmit(world_, from,
             {.bytes = {mad.begin(), mad.end()},
              .source = world_[from].holds(port.sm_lid) ? Lid{} : port.lid,
              .destination = port.sm_lid,
              .sl = port.sm_sl});
}

}  // namespace weft::sim
