// The physical layer: links go down, train and come up.
#include "sim/world.hpp"

namespace weft::sim {
namespace {

using wire::PhysicalState;
using wire::PortState;

bool can_train(const World& world, PortRef at) {
    const DevicePort& port = world[at];
    return port.cable && !port.cut && world[at.node].powered && port.info.physical_state != PhysicalState::disabled;
}

bool enables(const wire::PortInfo& info, LinkRate rate) {
    DevicePort codes;
    codes.show(rate);
    if ((info.widths_enabled & codes.info.width_active) == 0) return false;
    if (rate.speed == Speed::xdr) return info.extended_speeds2_enabled != 0;
    if (rate.speed >= Speed::fdr) return (info.extended_speeds_enabled & codes.info.extended_speed_active) != 0;
    return (info.speeds_enabled & codes.info.speed_active) != 0;
}

// The widest and fastest that the cable carries and both ends have enabled.
std::optional<LinkRate> negotiate(const DevicePort& near, const DevicePort& far) {
    for (const Width width : {Width::x12, Width::x8, Width::x4, Width::x2, Width::x1})
        for (int speed = static_cast<int>(near.rate.speed); speed >= 0 && width <= near.rate.width; --speed)
            if (const LinkRate rate{width, static_cast<Speed>(speed)};
                enables(near.info, rate) && enables(far.info, rate))
                return rate;
    return std::nullopt;
}

void announce_change(World& world, PortRef at) {
    Device& device = world[at.node];
    if (!device.is_switch() || !device.powered) return;
    device.switch_info.port_state_changed = true;
    const PortRef self = world.end_port(at);
    raise_trap(world, self, wire::TrapNumber::link_state_changed, wire::LinkStateDetails{world[self].info.lid});
}

void take_down(World& world, PortRef at) {
    DevicePort& port = world[at];
    if (!port.info.link_is_up()) return;
    if (port.info.state == PortState::armed)
        world.history(at).interrupted = world.history(port.cable).interrupted = true;
    set_state(world, at, PortState::down);
    if (port.info.physical_state != PhysicalState::disabled) port.info.physical_state = PhysicalState::polling;
    ++port[wire::Counter::link_downed];
    announce_change(world, at);
}

}  // namespace

void set_state(World& world, PortRef at, PortState state) {
    world[at].info.state = state;
    PortHistory& history = world.history(at);
    ++history.changes;
    if (state == PortState::active) history.interrupted = false;
    history.read_at = Instant::max();
    update_virtual_ports(world, at);
}

void retrain(World& world, PortRef at) {
    const PortRef far = world[at].cable;
    if (!far) return;
    take_down(world, at);
    take_down(world, far);
    ++world.history(far).trainings;
    world.events.after(world.settings.training_time, [&world, at, training = ++world.history(at).trainings] {
        if (world.history(at).trainings == training) complete_training(world, at);
    });
}

void complete_training(World& world, PortRef at) {
    const PortRef far = world[at].cable;
    if (!can_train(world, at) || !can_train(world, far) || world[at].info.link_is_up()) return;
    const std::optional<LinkRate> rate = negotiate(world[at], world[far]);
    if (!rate) return;
    for (const PortRef end : {at, far}) {
        world[end].show(*rate);
        world[end].info.physical_state = PhysicalState::link_up;
        set_state(world, end, PortState::init);
        announce_change(world, end);
    }
}

}  // namespace weft::sim
