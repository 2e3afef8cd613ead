#include "sm/election/succession.hpp"

namespace weft::sm {
namespace {

// How long a master of lower rank gets to hand over, before this one writes regardless.
constexpr Duration longest_wait_for_rival = 1min;
constexpr Duration pause_after_refused_handover = 10min;
constexpr Duration stray_poll_interval = 1ms;

}  // namespace

using wire::SmControl;
using wire::SmState;

Task<> Succession::accept_handover(Guid predecessor) {
    if (!predecessor) co_return;
    for (const ManagerRecord& other : others_.others()) role_.pass_over(others_.last_answer(other.port));
    const EndPortId port = fabric_.topology.find_end_port(predecessor);
    MarkedSmInfo own{role_.own_info()};
    own.info.state = SmState::standby;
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

void Succession::start_roll_call() {
    if (roll_call_.done()) roll_call_ = others_.poll();
}

// As a clause. Empty if it is fit.
std::string Succession::why_unfit(const ManagerRecord& other) const {
    if (others_.has_missed_a_poll(other.port)) return "does not answer";
    if (!OtherManagers::is_trusted(*wanted_.config, other.info))
        return "has another SM_Key, or is not among the allowed managers";
    if (other.info.state != SmState::standby) return fmt::format("is {}", to_string(other.info.state));
    if (!is_ready(other)) return "is not in step with this manager's journal";
    if (others_.last_answer(other.port).candidacy == 0 && OtherManagers::outranks(role_.own_info(), other.info))
        return "is another program or an earlier release, and would hand the fabric straight back unless it is given "
               "the higher priority";
    return {};
}

Result<ManagerRecord> Succession::fit_successor(Guid asked) const {
    std::vector<std::string> reasons;
    for (const ManagerRecord& other : others_.others()) {
        if (asked && other.info.guid != asked) continue;
        const std::string reason = why_unfit(other);
        if (reason.empty()) return other;
        reasons.push_back(fmt::format("the manager at {} {}", others_.name(other), reason));
    }
    if (asked == role_.own_info().guid)
        reasons.emplace_back("that is this manager, the master already");
    else if (reasons.empty())
        reasons.push_back(asked ? fmt::format("no manager answers on the port {}", asked) : "no other manager answers");
    return Diagnostic{"E8130", fmt::format("no standby can take the fabric: {}.", fmt::join(reasons, "; ")),
                      "Nothing has changed. `weft status` lists the managers."};
}

void Succession::choose(Guid successor) {
    chosen_ = successor;
    agenda_.alarm.ring();
}

bool Succession::passes_over(const ManagerRecord& other) const {
    return OtherManagers::outranks(other.info, role_.own_info()) && role_.passes_over(others_.last_answer(other.port));
}

bool Succession::has_just_refused(const ManagerRecord& other) const {
    const auto found = role_.no_handover_before.find({other.info.guid, others_.last_answer(other.port).candidacy});
    return found != role_.no_handover_before.end() && loop_.now() < found->second;
}

// One that is still discovering counts, as it does for OpenSM: it is then spared a second discovery.
std::optional<ManagerRecord> Succession::rightful_master() const {
    if (chosen_)
        if (const auto successor = fit_successor(chosen_)) return *successor;
    for (const ManagerRecord& other : others_.others()) {
        const bool is_willing = other.info.state == SmState::standby || other.info.state == SmState::discovering;
        if (is_willing && is_ready(other) && !has_just_refused(other) &&
            OtherManagers::is_trusted(*wanted_.config, other.info) &&
            OtherManagers::outranks(other.info, role_.own_info()) && !passes_over(other))
            return other;
    }
    return std::nullopt;
}

Task<> Succession::await_stray_sets() {
    while (devices_.smps.has_stray_sets(loop_.now())) co_await sleep_for(loop_, stray_poll_interval);
}

Task<bool> Succession::hand_over(ManagerRecord successor) {
    reporter_.log.info("Handing over to the manager at {}.", others_.name(successor));
    const std::pair candidate{successor.info.guid, others_.last_answer(successor.port).candidacy};
    MarkedSmInfo as_master = role_.marked_info();
    as_master.is_chosen = successor.info.guid == chosen_;
    // Wait as master: the SA then serves meanwhile, and no standby takes over by itself.
    co_await await_stray_sets();
    co_await picture_.flush();
    co_await peers_.await_standbys(Peers::Scope::everything);
    // The successor must never see two masters.
    role_.enter(SmState::standby);
    const Failure failure = co_await others_.tell(successor.port, SmControl::handover, as_master);
    if (failure.kind == Failure::Kind::none) {
        // Another program may take a moment to call itself master.
        if (!others_.is_weft(successor.port)) co_await sleep_for(loop_, wanted_.config->master_poll_interval);
        co_return true;
    }
    if (failure.kind == Failure::Kind::refusal && !as_master.is_chosen) {
        std::erase_if(role_.no_handover_before, [this](const auto& entry) { return entry.second <= loop_.now(); });
        role_.no_handover_before[candidate] = loop_.now() + pause_after_refused_handover;
        reporter_.log.report(
            {"W1173", fmt::format("The manager at {} ranks higher, but refuses the fabric.", others_.name(successor)),
             "Make sm_key and allowed_sm_guids agree on the two. It is asked again in ten minutes."});
    }
    // After a silence, it may have accepted all the same.
    role_.begin_anew({});
    co_return false;
}

Task<> Succession::leave() {
    co_await await_stray_sets();
    co_await picture_.flush();
    if (role_.is_master()) co_await peers_.await_standbys(Peers::Scope::everything);
    const MarkedSmInfo own{role_.own_info()};
    role_.enter(SmState::inactive);
    // The successor's first sweep must not find a manager here that will no longer answer.
    std::ignore = devices_.transport.set_is_sm(false);
    while (own.info.state == SmState::master) {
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
