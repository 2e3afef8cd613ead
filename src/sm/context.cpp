#include "sm/context.hpp"

namespace weft {
namespace {

constexpr std::size_t changes_named = 4;

Scheduler::Settings scheduler_settings(const Config& config, std::uint64_t term) {
    return {.window = config.window,
            .device_window = config.device_window,
            .timeout = config.timeout,
            .retries = config.retries,
            .first_sequence = static_cast<std::uint32_t>(term * 0x9E3779)};
}

}  // namespace

Context::Context(const Surroundings& surroundings, std::shared_ptr<const Config> settings, std::uint64_t term)
    : Surroundings(surroundings),
      config(std::move(settings)),
      smps(loop, transport, *this, scheduler_settings(*config, term)) {}

void Context::reconfigure(std::shared_ptr<const Config> settings) {
    config = std::move(settings);
    keys.reconfigure(config);
    smps.adjust(scheduler_settings(*config, 0));
}

void Context::failed(Target target, Failure failure, std::string_view task, std::string_view name) {
    if (quarantine.holds(target)) return;
    quarantine.hold(target, loop.now());
    ping_alarm.ring();
    agenda.doubt_route_to(target);
    // A routing was accepted on the understanding that every switch would take it.
    if (target.via && target.exit == management_port) fabric.needs_plan = true;

    const std::string cause =
        fmt::format("{} {} when asked to {}.", name.empty() ? fabric.name(target) : name, failure, task);
    if (!quarantine.is_faulty(target)) {
        log.debug("{}", cause);
        return;
    }
    warn(target, {"W1101", cause,
                  "It is left alone and tried again at growing intervals; the rest of the fabric is not affected. "
                  "Check that node and its cable, and its M_Key if it has one."});
}

bool Context::may_have_restarted(SwitchId id, const wire::SwitchInfo& reply) {
    if (!reply.port_state_changed) return false;
    fabric.forget_tables({fabric.topology[id].node, management_port});
    agenda.look_at(fabric.target_of(id));
    return true;
}

void Context::warn(Target subject, Diagnostic diagnostic) {
    on_warning(diagnostic);
    warnings.report(loop.now(), subject_of(subject), std::move(diagnostic));
}

void Context::report(const Diagnostic& diagnostic) {
    on_warning(diagnostic);
    log.report(diagnostic);
}

void Context::note_change(std::string change) {
    if (subnet_is_up && change_count++ < changes_named) changes.push_back(std::move(change));
}

void Context::note_departure(PortRef port) {
    if (const EndPortId id = port ? fabric.topology[port].end_port : EndPortId{}) fabric.departed.insert(id);
}

void Context::remove_cable(PortRef end) {
    const PortRef far = fabric.topology[end].peer;
    if (!far) return;
    fabric.topology.disconnect(end);
    fabric.needs_plan = true;
    for (const PortRef port : {end, far}) {
        note_departure(port);
        quarantine.forget(beyond(port));
        // Whatever is found there next is then taken for new.
        fabric.edit(port).info.state = wire::PortState::down;
    }
    drop(directed_routes.cut(end.node, far.node));
}

std::vector<PortRef> Context::remove_switch(NodeId node) {
    std::vector<PortRef> neighbours;
    if (node == fabric.own.node) return neighbours;
    for (const Port& port : fabric.topology[node].ports)
        if (port.peer) neighbours.push_back(port.peer);
    drop({fabric.topology[node].switch_id});
    recompute_routes();
    std::erase_if(neighbours, [this](PortRef port) { return !fabric.is_present(port); });
    return neighbours;
}

void Context::set_aside_switch(NodeId node) {
    for (const PortRef neighbour : remove_switch(node)) quarantine.set_aside(beyond(neighbour), loop.now());
    ping_alarm.ring();
}

void Context::recompute_routes() { drop(directed_routes.recompute()); }

void Context::drop(const std::vector<SwitchId>& lost) {
    for (const SwitchId id : lost) {
        const NodeId node = fabric.topology[id].node;
        note_change(fmt::format("switch {} is gone", fabric.topology.name(id)));
        note_departure({node, management_port});
        for (const PortNum port : fabric.topology[node].ports.ids()) {
            note_departure(fabric.topology[PortRef{node, port}].peer);
            quarantine.forget({node, port});
        }
        fabric.topology.set_present(id, false);
        fabric.forget_tables({node, management_port});
    }
}

}  // namespace weft
