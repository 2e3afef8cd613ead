// How a simulated SMA serves PortInfo: the checks on a Set, and the port state machine that it drives.
#include "sim/device/smp_exchange.hpp"

namespace weft::sim {
namespace {

using wire::PhysicalState;
using wire::PortInfo;
using wire::PortState;

// A field like LinkWidthEnabled. In a Set, 0 means no change, `all` means all that is supported, `none` disables all,
// and any other value must be a subset of what is supported.
struct Enabled {
    std::uint8_t PortInfo::* field;
    std::uint8_t PortInfo::* supported;
    std::uint8_t all;
    std::uint8_t none = 0;
};
constexpr std::array enabled_fields{
    Enabled{&PortInfo::widths_enabled, &PortInfo::widths_supported, 255},
    Enabled{&PortInfo::speeds_enabled, &PortInfo::speeds_supported, 15},
    Enabled{&PortInfo::extended_speeds_enabled, &PortInfo::extended_speeds_supported, 31, 30},
    Enabled{&PortInfo::extended_speeds2_enabled, &PortInfo::extended_speeds2_supported, 7, 6}};

std::string_view address_objection(const PortInfo& wanted, bool base_port0) {
    if (!wanted.lid.is_unicast()) return "the LID is not a unicast LID";
    if (!wanted.sm_lid.is_unicast()) return "MasterSMLID is not a unicast LID";
    if (wanted.lid.value() % (1U << wanted.lmc) != 0) return "the LID is not aligned to the LMC";
    if (base_port0 && wanted.lmc != 0) return "a base port 0 has no LMC";
    return "";
}

std::string_view link_objection(const Device& device, const PortInfo& now, const PortInfo& wanted) {
    if (!is_valid(wanted.neighbour_mtu) || wanted.neighbour_mtu > now.mtu_capacity)
        return "NeighborMTU is beyond MTUCap";
    if (wanted.operational_vls > now.vl_capacity) return "OperationalVLs is beyond VLCap";
    if (wanted.physical_state > PhysicalState::disabled) return "that physical state cannot be set";
    if (wanted.state == PortState::init || wanted.state > PortState::active) return "that state cannot be set";
    if (wanted.link_down_default_state > 2) return "LinkDownDefaultState is neither Sleep nor Polling";
    for (const Enabled& enabled : enabled_fields)
        if (const auto value = wanted.*enabled.field;
            value != enabled.all && value != enabled.none && (value & ~(now.*enabled.supported)) != 0)
            return "a width or speed is enabled that is not supported";
    if (device.is_switch() && ((wanted.enforce_inbound && !device.switch_info.can_enforce_inbound) ||
                               (wanted.enforce_outbound && !device.switch_info.can_enforce_outbound)))
        return "the switch cannot enforce partitions";
    return "";
}

// Changes that the specification allows, but that OpenSM never makes, so no hardware is known to accept them. They are
// applied, and count as refusals.
std::string_view untried_change(PortRef at, const PortInfo& now, const PortInfo& wanted) {
    const std::uint8_t vls = wanted.operational_vls != 0 ? wanted.operational_vls : now.operational_vls;
    if (at.port == management_port)
        return vls > now.operational_vls ? "OperationalVLs is raised on an enhanced port 0" : "";
    const bool changes = vls != now.operational_vls || wanted.neighbour_mtu != now.neighbour_mtu;
    return changes && now.link_is_up() && wanted.state != PortState::down
               ? "an adapter's MTU or VLs change without PortState Down"
               : "";
}

std::string_view state_objection(const PortInfo& now, const PortInfo* far, PortState wanted) {
    if (wanted == PortState::armed && now.state != PortState::init) return "only a port in Init can be armed";
    if (wanted != PortState::active) return "";
    if (now.state != PortState::armed) return "only an Armed port can be made Active";
    return far != nullptr && far->state < PortState::armed ? "the far end is not yet Armed" : "";
}

void apply_addresses(PortInfo& now, const PortInfo& wanted) {
    now.m_key = wanted.m_key;
    now.m_key_lease_seconds = wanted.m_key_lease_seconds;
    now.m_key_protection = wanted.m_key_protection;
    now.subnet_prefix = wanted.subnet_prefix;
    now.lid = wanted.lid;
    now.lmc = wanted.lmc;
    now.sm_lid = wanted.sm_lid;
    now.sm_sl = wanted.sm_sl;
    now.subnet_timeout = wanted.subnet_timeout;
    now.multicast_pkey_trap_suppression = wanted.multicast_pkey_trap_suppression;
    for (const auto count : {&PortInfo::m_key_violations, &PortInfo::p_key_violations, &PortInfo::q_key_violations})
        if (wanted.*count == 0) now.*count = 0;
}

void apply_link(PortInfo& now, const PortInfo& wanted, bool on_switch) {
    for (const Enabled& enabled : enabled_fields)
        if (const auto value = wanted.*enabled.field; value != 0)
            now.*enabled.field = value == enabled.none ? 0 : value & now.*enabled.supported;
    if (wanted.link_down_default_state != 0) now.link_down_default_state = wanted.link_down_default_state;
    if (wanted.operational_vls != 0) now.operational_vls = wanted.operational_vls;
    now.neighbour_mtu = wanted.neighbour_mtu;
    now.vl_high_limit = wanted.vl_high_limit;
    now.physical_error_threshold = wanted.physical_error_threshold;
    now.overrun_threshold = wanted.overrun_threshold;
    if (!on_switch) return;
    now.vl_stall_count = wanted.vl_stall_count;
    now.head_of_queue_life = wanted.head_of_queue_life;
    now.enforce_inbound = wanted.enforce_inbound;
    now.enforce_outbound = wanted.enforce_outbound;
    now.filter_raw_inbound = wanted.filter_raw_inbound;
    now.filter_raw_outbound = wanted.filter_raw_outbound;
}

// Returns whether the link is about to go down.
bool apply_states(World& world, PortRef at, const PortInfo& wanted) {
    if (wanted.state > PortState::init) set_state(world, at, wanted.state);
    if (wanted.state == PortState::active) watch_link_activation(world);
    if (wanted.state != PortState::down && wanted.physical_state == PhysicalState::no_change) return false;
    if (at.port == management_port) {
        set_state(world, at, PortState::init);
        return false;
    }
    // Take the link down only after the reply has left by it.
    world.events.after(0ns, [&world, at, physical = wanted.physical_state] {
        if (physical != PhysicalState::no_change)
            world[at].info.physical_state = physical == PhysicalState::disabled ? physical : PhysicalState::polling;
        retrain(world, at);
    });
    return true;
}

void request_reregistration(World& world, PortRef at) {
    ++world[at].reregistrations;
    world.events.after(0ns, [&world, at] {
        if (world.reregister_observer) world.reregister_observer(at);
    });
}

bool set_port_info(SmpExchange& exchange, PortRef at) {
    World& world = exchange.world;
    const auto wanted = exchange.wanted<PortInfo>();
    PortInfo& now = world[at].info;
    const bool is_end_port = world.end_port(at) == at;
    const bool has_link = !exchange.is_base_port0(at.port);
    const PortRef far = world[at].cable;

    std::string_view why;
    if (!exchange.device.is_switch() && at != exchange.in) why = "an adapter's port can be set only through itself";
    if (why.empty() && is_end_port) why = address_objection(wanted, !has_link);
    if (why.empty() && has_link) why = link_objection(exchange.device, now, wanted);
    if (why.empty() && !has_link && wanted.state != PortState::no_change) why = "a base port 0 has no state";
    if (!why.empty()) return exchange.refuse(why), false;

    // As on hardware, the rest is applied even if the change of state is then refused.
    if (is_end_port) apply_addresses(now, wanted);
    if (is_end_port && wanted.client_reregister && exchange.has(wire::Capability::client_reregister))
        request_reregistration(world, at);
    if (!has_link) return false;
    // If the port has been reset since the sender read it, the sender cannot know that its values are a change.
    if (const auto untried = untried_change(at, now, wanted);
        is_end_port && !untried.empty() && knew_state(exchange, at))
        exchange.objection = untried;
    apply_link(now, wanted, !is_end_port);

    why = state_objection(now, far ? &world[far].info : nullptr, wanted.state);
    if (!why.empty()) {
        exchange.excused = !now.link_is_up() || world.history(at).interrupted || !knew_state(exchange, at) ||
                           (far && now.state == PortState::armed && !knew_state(exchange, far));
        return exchange.refuse(why), false;
    }
    if (far && wanted.state == PortState::active &&
        (now.neighbour_mtu > world[far].info.mtu_capacity || now.operational_vls > world[far].info.vl_capacity))
        exchange.objection = "the port is made Active with a larger MTU or more VLs than the far end has";
    return apply_states(world, at, wanted);
}

}  // namespace

bool knew_state(SmpExchange& exchange, PortRef at) {
    const PortHistory& history = exchange.world.history(at);
    return history.read_at <= exchange.datagram.first_sent &&
           (!history.reader || history.reader == exchange.datagram.sender);
}

void serve_port_info(SmpExchange& exchange) {
    const Device& device = exchange.device;
    const bool extended = (exchange.modifier() & wire::understands_extended_speeds) != 0;
    const std::uint32_t number = exchange.modifier() & ~wire::understands_extended_speeds;
    if (number >= device.ports.size()) return exchange.refuse("there is no such port");
    if (extended && !exchange.has(wire::Capability::extended_speeds))
        return exchange.refuse("the device does not know the modifier's extended-speeds bit");
    const PortRef at{exchange.in.node, number == 0 ? device.end_port(exchange.in.port) : PortNum{number}};

    // Capacities may have been edited since power-on.
    PortInfo& port = exchange.device.ports[at.port].info;
    port.neighbour_mtu = std::min(port.neighbour_mtu, port.mtu_capacity);
    port.operational_vls = std::min(port.operational_vls, port.vl_capacity);

    const bool going_down = exchange.is_set() && set_port_info(exchange, at);
    PortInfo info = port;
    info.local_port = exchange.in.port;
    if (going_down) info.state = PortState::down;
    if (!exchange.is_set() && info.m_key_protection != 0 && exchange.request.m_key != info.m_key) info.m_key = 0;
    if (device.hides_extended_speeds && !extended) info.extended_speed_active = info.extended_speed2_active = 0;
    exchange.answer(info);
    // After a Set whose reply was lost, a Get must not count as telling the sender the new state: the kernel's retry of
    // that Set would then be taken for a mistake.
    const bool set_is_unanswered =
        port.state >= PortState::armed && exchange.world.history(at).read_at == Instant::max();
    if (exchange.is_set() || !set_is_unanswered) exchange.describes = at;
}

}  // namespace weft::sim
