// The way to the fabric's devices. It gives each SMP its directed route and its M_Key, and keeps requests away from
// devices that have failed.
#pragma once

#include <memory>
#include <string_view>

#include "sm/devices/directed_routes.hpp"
#include "sm/devices/keyring.hpp"
#include "sm/devices/port_info_echoes.hpp"
#include "sm/state/agenda.hpp"
#include "sm/state/reporter.hpp"
#include "transport/smp/scheduler.hpp"

namespace weft::sm {

class Devices final : private Addressing {
public:
    // `term` keeps late answers to an earlier term's requests apart from this one's.
    Devices(EventLoop& loop, Transport& port, Storage& storage, FabricState& fabric, Agenda& agenda, Reporter& reporter,
            const std::shared_ptr<const Config>& config, std::uint64_t term);

    // Takes effect on the next request.
    void reconfigure(const std::shared_ptr<const Config>& config);

    template <class Attribute>
    auto get(Target target, std::uint32_t modifier = 0, Effort effort = Effort::full) {
        return smps.get<Attribute>(target, modifier, effort);
    }
    template <class Attribute>
    auto set(Target target, const Attribute& value, std::uint32_t modifier = 0, Effort effort = Effort::full) {
        return smps.set(target, value, modifier, effort);
    }

    // Whether the device that holds this port is present, and not in quarantine.
    [[nodiscard]] bool is_usable(PortRef port) const {
        return fabric_.is_present(port) && !quarantine.holds(fabric_.target_of(port));
    }
    [[nodiscard]] bool is_usable(SwitchId id) const { return is_usable({fabric_.topology[id].node, management_port}); }
    [[nodiscard]] bool is_flapping(PortRef end) const {
        return quarantine.is_flapping(end, fabric_.topology[end].peer, loop_.now());
    }

    // A request has failed. The device goes into quarantine until it answers a ping; then it is read again and marked
    // dirty, so the caller need do no more. `task` completes the words "when asked to".
    void failed(Target target, Failure failure, std::string_view task, std::string_view name = {});
    // The device answers, but cannot be used. It is not looked at again for a while.
    void set_aside(Target target);
    // The usual sign that a switch has restarted is a LinearFDBTop of 0, which a Set of SwitchInfo overwrites. So ask
    // this of each reply to such a Set. If the answer is yes, the switch is read again.
    bool may_have_restarted(SwitchId id, const wire::SwitchInfo& reply);

    // The M_Key to send to a device.
    std::uint64_t key_for(Target target) override { return keys.key_for(target); }

    FramePool frames;  // for the coroutines that await requests
    Transport& transport;
    Keyring keys;
    Quarantine quarantine;
    Alarm ping_alarm;  // rung when a ping of a device in quarantine may be due
    DirectedRoutes directed_routes;
    PortInfoEchoes echoes;
    Scheduler smps;

private:
    std::optional<wire::DirectedRoute> route_to(Target target) override { return directed_routes.route_to(target); }
    void try_another_way(Target target) override { directed_routes.try_another_way(target); }
    void answered(const SmpRequest::Question& question, std::uint64_t key, wire::Bytes sent,
                  wire::Bytes reply) override;
    void unanswered(Target target, std::uint64_t key) override { keys.unanswered(target, key); }

    EventLoop& loop_;
    FabricState& fabric_;
    Agenda& agenda_;
    Reporter& reporter_;
};

}  // namespace weft::sm
