#include "sm/discovery/trap_handler.hpp"

namespace weft::sm {
namespace {

using wire::TrapNumber;

constexpr Duration window = 1s;
// A switch may lose all its cables at once, so that many are no flood.
constexpr unsigned traps_per_window = 100;
constexpr Duration first_delay = 100ms;
constexpr Duration longest_delay = 2s;

bool reports_a_change(TrapNumber number) {
    return number == TrapNumber::link_state_changed || number == TrapNumber::capabilities_changed ||
           number == TrapNumber::system_guid_changed;
}

std::string_view link_trouble(TrapNumber number) {
    if (number == TrapNumber::link_integrity) return "more physical errors than its threshold";
    if (number == TrapNumber::buffer_overrun) return "more buffer overruns than its threshold";
    return "that flow-control updates have stopped";
}

// A limited member's multicast, such as each ARP request, also travels to the other limited members, and is rightly
// dropped there.
bool is_limited_multicast(const wire::Notice& notice) {
    const auto details = wire::decode<wire::BadKeyDetails>(notice.details);
    const Pkey key = notice.number == TrapNumber::bad_p_key_at_switch
                         ? wire::decode<wire::SwitchPkeyDetails>(notice.details).pkey
                         : Pkey{details.key};
    return notice.number != TrapNumber::bad_q_key && details.destination.is_multicast() && !key.is_full();
}

}  // namespace

TrapHandler::TrapHandler(Subnet& subnet, Poller& poller)
    : SubnetAccess(subnet), poller_(poller), catch_up_(subnet.loop, [this] {
          for (const EndPortId source : deferred_.take()) look_at(source);
      }) {}

std::optional<wire::Notice> TrapHandler::receive(wire::Smp trap, const Address& from) {
    if (!fabric_.own || trap.header.attribute != wire::Notice::id) return std::nullopt;
    const EndPortId sender = port_with(from.lid);
    const bool is_known = sender && fabric_.is_present(fabric_.topology[sender].at);
    trap.header.method = wire::Method::trap_repress;
    trap.m_key = devices_.key_for(is_known ? fabric_.target_of(fabric_.topology[sender].at) : Target{});
    Address back = from;
    // The local port's traps come from LID 0, to which nothing can be sent.
    if (from.lid == Lid{}) back.lid = fabric_[fabric_.own].info.lid;
    if (back.lid.is_unicast()) devices_.transport.send(back, wire::to_mad(trap), {});

    const auto notice = wire::decode<wire::Notice>(trap.payload);
    return take(notice, from.lid) ? std::optional(notice) : std::nullopt;
}

bool TrapHandler::take(const wire::Notice& notice, Lid sender) {
    if (const auto trap = wire::virtual_port_trap_of(notice); trap && wanted_.config->virtual_ports.are_managed())
        return take_virtual(*trap, wire::decode<wire::VPortTrapDetails>(notice.details), sender);
    if (!notice.generic) return true;
    // The packet's source LID is set by hardware, while a host can forge IssuerLID. LID 0 is the local port.
    const EndPortId source = sender == Lid{} ? fabric_.own_end_port() : fabric_.topology.owner_of(sender);
    const bool is_known =
        source && fabric_.is_present(fabric_.topology[source].at) &&
        (sender == Lid{} || fabric_[fabric_.topology[source].at].info.lid == fabric_.topology[source].lid);
    if (!is_known) {
        if (reports_a_change(notice.number) && wanted_.config->sweep_on_trap) poller_.sweep_soon();
        return false;
    }

    const Duration delay = damp(source);
    if (!reports_a_change(notice.number)) {
        report(notice, source);
    } else if (!wanted_.config->sweep_on_trap) {
        reporter_.log.debug("Trap {} from {} waits for the next sweep.", static_cast<int>(notice.number),
                            fabric_.topology.name(source));
    } else if (delay == Duration{}) {
        look_at(source);
    } else {
        deferred_.insert(source);
        catch_up_.start_no_later_than(loop_.now() + delay);
    }
    return delay == Duration{};
}

bool TrapHandler::take_virtual(wire::VPortTrap trap, const wire::VPortTrapDetails& details, Lid sender) {
    const EndPortId source = port_with(sender);
    if (!source) return false;
    const Duration delay = damp(source);
    if (trap == wire::VPortTrap::bad_p_key || trap == wire::VPortTrap::bad_q_key)
        reporter_.warn(
            {fabric_.topology[source].at.node},
            {"W1406",
             fmt::format("Virtual port {} of {} dropped a packet with a wrong {}.", details.violated_index,
                         fabric_.topology.name(source), trap == wire::VPortTrap::bad_q_key ? "Q_Key" : "P_Key"),
             "Check which partitions it is in, and which the sender uses."});
    else if (wanted_.config->sweep_on_trap)
        agenda_.look_at_virtual_ports(source, trap == wire::VPortTrap::local_change ? details.changed_index : 0, delay);
    return delay == Duration{};
}

// The physical port that sends from this LID. LID 0 is the local port.
EndPortId TrapHandler::port_with(Lid lid) const {
    if (const VirtualPort* port = fabric_.virtual_ports.with_own_lid(lid)) return port->owner;
    return lid == Lid{} ? fabric_.own_end_port() : fabric_.topology.owner_of(lid);
}

Duration TrapHandler::damp(EndPortId id) {
    const Instant now = loop_.now();
    Source& source = sources_[id];
    if (now - source.window_began >= window) {
        const bool still_floods = source.traps > traps_per_window && now - source.window_began < 2 * window;
        source = {now, 0, still_floods ? std::min(source.delay * 2, longest_delay) : Duration{}};
    }
    if (++source.traps > traps_per_window && source.delay == Duration{}) {
        source.delay = first_delay;
        reporter_.warn(
            {fabric_.topology[id].at.node},
            {"W1160",
             fmt::format("{} sends more than {} traps a second. They are merged, and acted on with a growing "
                         "delay, until it calms down.",
                         fabric_.topology.name(id), traps_per_window),
             "Look for a bad cable on that node, or for a host that uses a wrong key."});
    }
    return source.delay;
}

void TrapHandler::look_at(EndPortId source) {
    const PortRef port = fabric_.topology[source].at;
    if (fabric_.is_present(port)) agenda_.look_at(fabric_.target_of(port));
}

std::string TrapHandler::name(Lid lid) const {
    const EndPortId owner = fabric_.topology.owner_of(lid);
    if (const VirtualPort* port = fabric_.virtual_ports.with_own_lid(lid))
        return fmt::format("virtual port {} of {}", port->index, fabric_.topology.name(port->owner));
    if (lid.is_multicast()) return fmt::format("the group with MLID {:#x}", lid.value());
    return owner ? fabric_.topology.name(owner) : fmt::format("LID {}", lid);
}

void TrapHandler::report(const wire::Notice& notice, EndPortId source) {
    const Topology& topology = fabric_.topology;
    const NodeId node = topology[source].at.node;
    switch (notice.number) {
        case TrapNumber::link_integrity:
        case TrapNumber::buffer_overrun:
        case TrapNumber::flow_control_watchdog: {
            const PortNum number = wire::decode<wire::PortErrorDetails>(notice.details).port;
            const PortRef port = topology[node].ports.has(number) ? PortRef{node, number} : topology[source].at;
            const PortRef peer = topology[port].peer;
            reporter_.warn(beyond(port), {"W1161",
                                          fmt::format("{}{} reports {}.", topology.name(port),
                                                      peer ? fmt::format(", cabled to {},", topology.name(peer)) : "",
                                                      link_trouble(notice.number)),
                                          "Reseat or replace that cable."});
            break;
        }
        case TrapNumber::bad_m_key:
            reporter_.warn({node},
                           {"W1162",
                            fmt::format("{} got a management packet with a wrong M_Key from {}.", topology.name(source),
                                        name(wire::decode<wire::BadMKeyDetails>(notice.details).offender)),
                            "Look for a stray manager, or a diagnostic tool that is run without the key."});
            break;
        case TrapNumber::bad_p_key:
        case TrapNumber::bad_q_key:
        case TrapNumber::bad_p_key_at_switch: {
            const auto details = wire::decode<wire::BadKeyDetails>(notice.details);
            if (is_limited_multicast(notice)) break;
            reporter_.warn(
                {node}, {"W1163",
                         fmt::format("{} dropped a packet with a wrong {} from {} to {}.", topology.name(source),
                                     notice.number == TrapNumber::bad_q_key ? "Q_Key" : "P_Key", name(details.source),
                                     name(details.destination)),
                         "Check that the two are meant to talk, and which partition the sender uses."});
            break;
        }
        default: reporter_.log.debug("Trap {} from {}.", static_cast<int>(notice.number), topology.name(source));
    }
}

}  // namespace weft::sm
