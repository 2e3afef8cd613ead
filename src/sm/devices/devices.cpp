#include "sm/devices/devices.hpp"

namespace weft::sm {
namespace {

Scheduler::Settings scheduler_settings(const Config& config, std::uint64_t term) {
    return {.window = config.window,
            .device_window = config.device_window,
            .timeout = config.timeout,
            .retries = config.retries,
            .first_sequence = static_cast<std::uint32_t>(term * 0x9E3779)};
}

}  // namespace

Devices::Devices(EventLoop& loop, Transport& port, Storage& storage, FabricState& fabric, Agenda& agenda,
                 Reporter& reporter, const std::shared_ptr<const Config>& config, std::uint64_t term)
    : transport(port),
      keys(fabric, storage, port.local_port().guid, config),
      ping_alarm(loop),
      directed_routes(fabric, quarantine),
      smps(loop, port, *this, scheduler_settings(*config, term)),
      loop_(loop),
      fabric_(fabric),
      agenda_(agenda),
      reporter_(reporter) {}

void Devices::reconfigure(const std::shared_ptr<const Config>& config) {
    keys.reconfigure(config);
    smps.adjust(scheduler_settings(*config, 0));
}

void Devices::failed(Target target, Failure failure, std::string_view task, std::string_view name) {
    if (quarantine.holds(target)) return;
    quarantine.hold(target, loop_.now());
    ping_alarm.ring();
    agenda_.doubt_route_to(target);
    // The routes were verified on the assumption that every switch takes its LFT.
    if (target.via && target.exit == management_port) fabric_.needs_plan = true;

    const std::string cause =
        fmt::format("{} {} when asked to {}.", name.empty() ? fabric_.name(target) : name, failure, task);
    if (!quarantine.is_faulty(target)) return reporter_.log.debug("{}", cause);
    reporter_.warn(target,
                   {"W1101", cause,
                    "It is left alone and tried again at growing intervals; the rest of the fabric is not affected. "
                    "Check that node and its cable, and its M_Key if it has one."});
}

void Devices::set_aside(Target target) {
    quarantine.set_aside(target, loop_.now());
    ping_alarm.ring();
}

bool Devices::may_have_restarted(SwitchId id, const wire::SwitchInfo& reply) {
    if (!reply.port_state_changed) return false;
    fabric_.forget_tables({fabric_.topology[id].node, management_port});
    agenda_.look_at(fabric_.target_of(id));
    return true;
}

void Devices::answered(const SmpRequest::Question& question, std::uint64_t key, wire::Bytes sent, wire::Bytes reply) {
    keys.answered(question, key, sent, reply);
    if (question.method == wire::Method::set && question.attribute == wire::PortInfo::id)
        echoes.note(fabric_.port_at(question.target).node, sent, reply);
}

}  // namespace weft::sm
