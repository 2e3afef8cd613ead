#include "sm/election/succession.hpp"

namespace weft::sm {
namespace {

// How long a master of lower rank gets to hand over, before this one writes regardless.
constexpr Duration longest_wait_for_rival = 1min;
constexpr Duration pause_after_refused_handover = 10min;

}  // namespace

using wire::SmControl;
using wire::SmState;

Task<> Succession::acknowledge_handover(Guid predecessor) {
    const EndPortId port = fabric_.topology.find_end_port(predecessor);
    wire::SmInfo own = role_.own_info();
    own.state = SmState::standby;
    if (port && fabric_.managers.contains(port)) co_await others_.tell(port, SmControl::acknowledge, own);
}

// A manager that has taken over shows in two ways: its SMInfo says master, and our port's MasterSMLID is no longer
// ours.
Task<> Succession::watch_for_pauses() {
    while (true) {
        while (!pause_guard_.holds_writes()) co_await pause_guard_.paused.wait();
        const std::uint64_t pauses = pause_guard_.pauses();
        const Lid own = fabric_.topology[fabric_.own_end_port()].lid;
        const Lid named = subnet_.progress.subnet_is_up ? own : fabric_[fabric_.own].info.sm_lid;
        const Task<> polling = others_.poll();
        const auto port = co_await devices_.get<wire::PortInfo>(Target{fabric_.own.node}, fabric_.own.port.value());
        co_await polling;
        if (!port || (port->sm_lid != named && port->sm_lid != own) || others_.best(SmState::master, false)) break;
        pause_guard_.clear(pauses);
    }
    reporter_.log.report(
        {"W1174",
         "This manager stood still, and another may have taken over meanwhile. It writes nothing until "
         "it has looked at the fabric again.",
         "Find what stopped it: a signal, a frozen virtual machine or heavy swapping."});
    intake_.mark_files_stale();
    role_.begin_anew({});
}

std::optional<ManagerRecord> Succession::face_rival() {
    auto rival = others_.best(SmState::master, false);
    if (!rival) return std::nullopt;
    const bool trusted = OtherManagers::is_trusted(*wanted_.config, rival->info);
    if (trusted && OtherManagers::outranks(rival->info, role_.own_info())) return rival;
    if (!std::exchange(has_met_rival_, true)) {
        hold_writes_until_ = trusted ? loop_.now() + longest_wait_for_rival : Instant::max();
        reporter_.obstacle = {"W1172",
                              fmt::format("The manager at {} is a master too. Nothing is written until it stands down.",
                                          others_.name(*rival)),
                              trusted
                                  ? "This is usual when two fabrics are joined, and ends by itself."
                                  : "It is not trusted, so neither yields. Stop one of the two, or part the fabrics."};
        reporter_.log.report(*reporter_.obstacle);
    }
    // An older OpenSM shows its key only once we ask as a master.
    if (trusted && hold_writes_until_ == Instant::max()) hold_writes_until_ = loop_.now() + longest_wait_for_rival;
    if (trusted && loop_.now() < hold_writes_until_) agenda_.alarm.ring_at(hold_writes_until_);
    return std::nullopt;
}

// One that is still discovering counts, as it does for OpenSM: it is then spared a second discovery.
std::optional<ManagerRecord> Succession::rightful_master() const {
    if (loop_.now() < role_.no_handover_before) return std::nullopt;
    for (const ManagerRecord& other : others_.others()) {
        const bool is_willing = other.info.state == SmState::standby || other.info.state == SmState::discovering;
        if (is_willing && is_ready(other) && OtherManagers::is_trusted(*wanted_.config, other.info) &&
            OtherManagers::outranks(other.info, role_.own_info()))
            return other;
    }
    return std::nullopt;
}

Task<bool> Succession::hand_over(ManagerRecord successor) {
    reporter_.log.info("Handing over to the manager at {}.", others_.name(successor));
    co_await peers_.await_standbys(Peers::Scope::everything);
    const wire::SmInfo as_master = role_.own_info();
    // The successor must never see two masters.
    role_.enter(SmState::standby);
    const Failure failure = co_await others_.tell(successor.port, SmControl::handover, as_master);
    if (failure.kind == Failure::Kind::none) {
        // It may take a moment to call itself master.
        co_await sleep_for(loop_, wanted_.config->master_poll_interval);
        co_return true;
    }
    if (failure.kind == Failure::Kind::refusal) {
        role_.no_handover_before = loop_.now() + pause_after_refused_handover;
        reporter_.log.report(
            {"W1173", fmt::format("The manager at {} ranks higher, but refuses the fabric.", others_.name(successor)),
             "Make sm_key and allowed_sm_guids agree on the two. It is asked again in ten minutes."});
    }
    // After a silence, it may have accepted all the same.
    role_.begin_anew({});
    co_return false;
}

Task<> Succession::leave() {
    if (role_.is_master()) co_await peers_.await_standbys(Peers::Scope::everything);
    const wire::SmInfo own = role_.own_info();
    role_.enter(SmState::inactive);
    // The successor's first sweep must not find a manager here that will no longer answer.
    std::ignore = devices_.transport.set_is_sm(false);
    while (own.state == SmState::master) {
        auto successor = others_.best(SmState::standby);
        for (const ManagerRecord& other : others_.others())
            if (successor && !is_ready(*successor) && other.info.state == SmState::standby && is_ready(other) &&
                OtherManagers::is_trusted(*wanted_.config, other.info))
                successor = other;
        if (!successor) break;
        reporter_.log.info("Leaving the fabric to the manager at {}.", others_.name(*successor));
        const Failure failure = co_await others_.tell(successor->port, SmControl::handover, own);
        if (failure.kind == Failure::Kind::none) break;
    }
    role_.finish(true);
}

}  // namespace weft::sm
