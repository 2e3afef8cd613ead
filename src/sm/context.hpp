#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"
#include "sm/agenda.hpp"
#include "sm/directed_routes.hpp"
#include "sm/keyring.hpp"
#include "sm/port_info_echoes.hpp"
#include "store/storage.hpp"
#include "transport/scheduler.hpp"

namespace weft {

// How many devices or ports one step works on at a time. It is far above the scheduler's window, so that those that
// do not answer leave enough others to fill it.
inline constexpr std::size_t steps_at_once = 512;
// For steps that work on several blocks or ports of each switch.
inline constexpr std::size_t steps_per_device = 4;
inline constexpr std::size_t switches_at_once = steps_at_once / steps_per_device;

// What lasts as long as the manager does.
struct Surroundings {
    EventLoop& loop;
    Transport& transport;
    Storage& storage;
    const Log& log;
    ThrottledLog& warnings;
};

// What every step of one term shares. A term begins with a discovery, and ends when the manager changes its role.
class Context final : public Surroundings, private Addressing {
public:
    Context(const Surroundings& surroundings, std::shared_ptr<const Config> settings, std::uint64_t term);

    // Takes effect on the next request.
    void reconfigure(std::shared_ptr<const Config> settings);

    // Whether a step may talk to the device that holds this port.
    [[nodiscard]] bool is_usable(PortRef port) const {
        return fabric.is_present(port) && !quarantine.holds(fabric.target_of(port));
    }
    [[nodiscard]] bool is_usable(SwitchId id) const { return is_usable({fabric.topology[id].node, management_port}); }

    // A request has failed. The device is left alone until it answers a ping; then it is read again and marked dirty,
    // so the step need do no more. `task` completes "when asked to".
    void failed(Target target, Failure failure, std::string_view task, std::string_view name = {});
    // A write of SwitchInfo hides the usual sign of a restart, a LinearFDBTop of 0, so ask this of each reply to one.
    // If so, the switch is read again.
    bool may_have_restarted(SwitchId id, const wire::SwitchInfo& reply);
    // Says it once for this device or place.
    void warn(Target subject, Diagnostic diagnostic);
    // Says it each time.
    void report(const Diagnostic& diagnostic);
    // Such a cable has had its one message.
    [[nodiscard]] bool is_flapping(PortRef end) const {
        return quarantine.is_flapping(end, fabric.topology[end].peer, loop.now());
    }
    // For the line that sums up the pass.
    void note_change(std::string change);

    // Where the topology loses a cable or a switch, with all that was reached only through it.
    void remove_cable(PortRef end);
    // Returns the ports that led to it. The manager's own switch stays.
    std::vector<PortRef> remove_switch(NodeId node);
    // The same, and it is not looked for again for a while.
    void set_aside_switch(NodeId node);
    void recompute_routes();

    friend FramePool& frames_of(Context& context) { return context.frames; }

    FramePool frames;
    std::shared_ptr<const Config> config;
    std::vector<Drain> drains;
    FabricState fabric;
    Keyring keys{fabric, storage, transport.local_port().guid, config};
    Quarantine quarantine;
    DirectedRoutes directed_routes{fabric, quarantine};
    Agenda agenda{loop};
    Alarm ping_alarm{loop};  // a held device's ping may be due
    Scheduler smps;

    // The verified routing that is being installed. Null before the first.
    std::shared_ptr<const Routes> routes;

    // Set from the first read of a pass to its last write. Work beside the passes changes nothing meanwhile.
    bool in_pass = false;
    std::uint64_t passes_begun = 0;
    // Hears of every warning, also of those that the log is spared.
    std::function<void(const Diagnostic&)> on_warning = [](const Diagnostic&) {};
    PortInfoEchoes echoes;

    bool subnet_is_up = false;
    std::vector<std::string> changes;  // the first few
    std::size_t change_count = 0;

    // The M_Key to show to a device.
    std::uint64_t key_for(Target target) override { return keys.key_for(target); }

private:
    std::optional<wire::DirectedRoute> route_to(Target target) override { return directed_routes.route_to(target); }
    void try_another_way(Target target) override { directed_routes.try_another_way(target); }
    void answered(const SmpRequest::Question& question, std::uint64_t key, wire::Bytes sent,
                  wire::Bytes reply) override {
        keys.answered(question, key, sent, reply);
        if (question.method == wire::Method::set && question.attribute == wire::PortInfo::id)
            echoes.note(fabric.port_at(question.target).node, sent, reply);
    }
    void unanswered(Target target, std::uint64_t key) override { keys.unanswered(target, key); }
    void note_departure(PortRef port);
    void drop(const std::vector<SwitchId>& lost);
};

// For ThrottledLog.
constexpr std::uint64_t subject_of(Target target) {
    return std::uint64_t{target.via.value()} << 8 | target.exit.value();
}

}  // namespace weft
