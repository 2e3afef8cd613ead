#include "sm/election/standby.hpp"

#include "wire/notice.hpp"

namespace weft::sm {

using wire::SmState;

Task<> Standby::await_busy_master(Observer& observer) {
    const FollowedMaster& master = role_.followed_master;
    while (loop_.now() < master.may_be_busy_until && !find_leader()) {
        const EndPortId id = fabric_.topology.find_end_port(master.port);
        const bool is_found = id && fabric_.topology[id].present;
        const bool answers = std::ranges::count(others_.others(), id, &ManagerRecord::port) > 0;
        // It is not busy if it answers, has cleared IsSM, or is missing where no silent device could hide it.
        if (is_found ? answers || !fabric_.managers.contains(id) : devices_.quarantine.faulty().empty()) co_return;
        role_.enter(SmState::standby);
        intake_.mark_files_stale();
        co_await sleep_for(loop_, wanted_.config->master_poll_interval);
        if (is_found) agenda_.look_at(fabric_.target_of(fabric_.topology[id].at));
        co_await observer.observe();
        co_await others_.poll();
    }
}

std::optional<ManagerRecord> Standby::find_leader() const {
    // Two masters harm a fabric more than a wrong one does, so this need not be a trusted one.
    if (auto master = others_.best(SmState::master, false)) return master;
    auto candidate = others_.best(SmState::discovering);
    return candidate && OtherManagers::outranks(candidate->info, role_.own_info()) ? candidate : std::nullopt;
}

Task<> Standby::follow(ManagerRecord leader) {
    role_.enter(SmState::standby);
    followed_ = leader.port;
    reporter_.obstacle.reset();
    intake_.mark_files_stale();
    reporter_.log.info("Standing by, and writing nothing: the fabric belongs to the manager at {}.",
                       others_.name(leader));
    if (wanted_.config->once) co_return role_.finish(false);

    const Task<> watching = watch_.run(others_.is_weft(leader.port));
    co_await others_.follow(leader.port, role_.own_info(), role_.followed_master);
    followed_ = {};
    const FollowedMaster& lost = role_.followed_master;
    role_.last_master = {leader.info.guid, lost.port ? lost.silent_since : loop_.now()};
    reporter_.log.info("The manager at {} {}. Looking at the fabric again.", others_.name(leader),
                       role_.followed_master.port ? "does not answer" : "no longer leads");
    role_.begin_anew({});
}

bool Standby::is_rightly_standby() const {
    for (const auto& [port, master] : others_.others())
        if (port == followed_)
            return master.state == SmState::master && !(OtherManagers::outranks(role_.own_info(), master) &&
                                                        OtherManagers::is_trusted(*wanted_.config, master));
    return false;
}

bool Standby::stands_aside() const {
    return master().is_chosen && OtherManagers::outranks(role_.own_info(), master().info);
}

Diagnostics Standby::troubles() const {
    Diagnostics found = watch_.troubles();
    if (const auto& idle = others_.idle_master()) found.insert(found.begin(), *idle);
    return found;
}

// It sends trap 144 to the master.
void Standby::announce_priority() {
    const wire::PortInfo& own = fabric_[fabric_.own].info;
    const Lid master = fabric_[fabric_.topology[followed_].at].info.lid;
    if (!own.lid.is_unicast() || !master.is_unicast()) return;
    wire::Notice notice{.generic = true,
                        .type = wire::NoticeType::informational,
                        .producer = static_cast<std::uint32_t>(fabric_.topology[fabric_.own.node].type),
                        .number = wire::TrapNumber::capabilities_changed,
                        .issuer = own.lid};
    wire::encode(
        wire::CapabilityDetails{
            .lid = own.lid, .other_changes = true, .capability_mask = own.capability_mask, .priority_changed = true},
        notice.details);
    const wire::Smp trap{.header = {.mad_class = wire::MadClass::lid_routed,
                                    .method = wire::Method::trap,
                                    .transaction = role_.own_info().activity,
                                    .attribute = wire::Notice::id},
                         .payload = wire::payload_of(notice)};
    devices_.transport.send({.lid = master}, wire::to_mad(trap), {});
}

}  // namespace weft::sm
