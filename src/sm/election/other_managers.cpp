#include "sm/election/other_managers.hpp"

#include <algorithm>

namespace weft::sm {

using wire::SmInfo;
using wire::SmState;

namespace {

// How long a master's ActCount may stand still. Some managers count only their sweeps.
constexpr Duration longest_master_pause = 2min;
// OpenSM may not answer while it routes. Its own standbys poll four times, ten seconds apart.
constexpr Duration longest_silence_of_opensm = 40s;
constexpr Duration longest_poll = 800ms;

}  // namespace

bool OtherManagers::outranks(const SmInfo& one, const SmInfo& other) {
    return one.priority != other.priority ? one.priority > other.priority : one.guid < other.guid;
}

bool OtherManagers::is_trusted(const Config& config, const SmInfo& other) {
    const auto& allowed = config.allowed_managers;
    return (config.sm_key == 0 || other.key == config.sm_key) &&
           (allowed.empty() || std::ranges::count(allowed, other.guid) > 0);
}

std::string OtherManagers::name(const ManagerRecord& manager) const {
    return fmt::format("{} with GUID {} and priority {}", fabric_.topology.name(manager.port), manager.info.guid,
                       manager.info.priority);
}

std::vector<EndPortId> OtherManagers::candidates() const {
    std::vector<EndPortId> ports;
    if (wanted_.config->ignore_other_managers) return ports;
    for (const EndPortId id : fabric_.managers)
        if (fabric_.topology[id].present) ports.push_back(id);
    return ports;
}

Task<> OtherManagers::ask_newcomers() {
    std::vector<EndPortId> ports = candidates();
    std::erase_if(entries_, [&](const auto& entry) { return !std::ranges::binary_search(ports, entry.first); });
    std::erase_if(ports, [this](EndPortId id) { return entries_.contains(id); });
    co_await for_each_concurrently(ports, ports_at_once, [this](EndPortId id) { return ask(id, Effort::full); });
}

Task<> OtherManagers::ask_again() {
    const std::vector<ManagerRecord> managers = others();
    co_await for_each_concurrently(managers, ports_at_once,
                                   [this](const ManagerRecord& manager) { return ask(manager.port, Effort::full); });
}

Task<> OtherManagers::watch_for_rivals(std::function<void()> rival_seen) {
    is_master_ = true;
    rival_seen_ = std::move(rival_seen);
    while (true) {
        co_await sleep_for(loop_, wanted_.config->master_poll_interval);
        co_await poll();
    }
}

Task<> OtherManagers::poll() {
    const std::vector<EndPortId> ports = candidates();
    co_await for_each_concurrently(ports, ports_at_once, [this](EndPortId id) { return ask(id, Effort::hasty); });
}

Task<> OtherManagers::ask(EndPortId port, Effort effort) {
    const PortRef at = fabric_.topology[port].at;
    if (!fabric_.is_present(at)) co_return;
    // Older OpenSMs show their SM_Key only to a request that says that it comes from a master. Ours is not sent.
    const bool as_master = is_master_;
    const SmInfo asker{.guid = devices_.transport.local_port().guid,
                       .state = as_master ? SmState::master : SmState::discovering};
    const SmpRequest::Question question{fabric_.target_of(at), wire::Method::get, SmInfo::id, 0, effort};
    SmpRequestFor<MarkedSmInfo> request(devices_.smps, question, wire::payload_of(asker));
    const auto marked = co_await request;
    const Reply<SmInfo> reply{marked->info, marked.failure};
    Entry& entry = entries_[port];
    const std::optional<SmInfo> before = entry.info;
    if (reply && reply->guid == fabric_.topology[port].guid) {
        const bool key_is_final = entry.asked_by_master == as_master || reply->key != 0;
        if (entry.last_answer.candidacy != marked->checked().candidacy) agenda_.alarm.ring();
        entry = {*reply, 0, as_master, marked->checked()};
        const bool same_state = before && before->state == reply->state;
        if (same_state && before->priority == reply->priority && before->key == reply->key && key_is_final) co_return;
        announce({port, *reply});
        if (!same_state && reply->state == SmState::master && rival_seen_) rival_seen_();
    } else {
        if (fabric_.is_present(at)) devices_.directed_routes.try_another_way(fabric_.target_of(at));
        if (++entry.misses < wanted_.config->master_poll_tries || !before) co_return;
        entry.info.reset();
        reporter_.log.info("The manager at {} no longer answers.", name({port, *before}));
    }
    agenda_.alarm.ring();
}

void OtherManagers::announce(const ManagerRecord& manager) {
    if (is_trusted(*wanted_.config, manager.info) || (manager.info.key == 0 && !is_master_)) {
        reporter_.log.info("The manager at {} is {}.", name(manager), to_string(manager.info.state));
        return;
    }
    const bool has_key = wanted_.config->sm_key == 0 || manager.info.key == wanted_.config->sm_key;
    reporter_.log.report({"W1150",
                          fmt::format("A manager at {} is {}. It {}, so it is never handed the fabric.", name(manager),
                                      to_string(manager.info.state),
                                      has_key ? "is not among the allowed managers" : "has another SM_Key"),
                          "Stop it, or if it belongs here, make sm_key and allowed_sm_guids agree."});
}

// It is not replaced: it may still be writing, and two masters do more harm than a stuck one.
void OtherManagers::report_idle_master(const ManagerRecord& master, Duration idle) {
    idle_master_ = {"W1151",
                    fmt::format("The master at {} answers, but its activity count has stood still for {}.",
                                name(master), readable(idle)),
                    "It may be stuck. Stop it, and a standby takes over."};
    reporter_.warnings.report(loop_.now(), master.info.guid.value(), *idle_master_);
}

Duration OtherManagers::longest_silence_of(EndPortId master) const {
    const Config& config = *wanted_.config;
    const Config defaults;
    const Duration configured = config.master_poll_interval * config.master_poll_tries;
    const bool is_default = configured == defaults.master_poll_interval * defaults.master_poll_tries;
    return is_default && !is_weft(master) ? longest_silence_of_opensm : configured;
}

// The kernel clears IsSM when the manager's process ends.
Task<bool> OtherManagers::still_has_is_sm(EndPortId port) {
    const PortRef at = fabric_.topology[port].at;
    const auto info = co_await devices_.get<wire::PortInfo>(fabric_.target_of(at), at.port.value());
    co_return info && info->capabilities().has(wire::Capability::is_sm);
}

Task<> OtherManagers::follow(EndPortId leader, SmInfo own, FollowedMaster& followed) {
    const Target target = fabric_.target_of(fabric_.topology[leader].at);
    const Guid guid = fabric_.topology[leader].guid;
    Instant answered = loop_.now();
    Instant active = answered;
    std::uint32_t activity = 0;
    while (true) {
        const Duration interval = wanted_.config->master_poll_interval;
        const Instant asked = loop_.now();
        const auto marked = co_await devices_.get<MarkedSmInfo>(target, 0, Effort::hasty);
        const Reply<SmInfo> reply{marked->info, marked.failure};
        if (reply && reply->guid == guid) {
            const bool will_lead = reply->state == SmState::discovering && outranks(*reply, own);
            followed = {};
            if (reply->state != SmState::master && !will_lead) co_return;
            entries_[leader].info = *reply;
            const MarkedSmInfo answer = entries_[leader].last_answer = marked->checked();
            answered = loop_.now();
            if (std::exchange(activity, reply->activity) != reply->activity) active = answered;
            idle_master_.reset();
            if (answered - active > longest_master_pause) report_idle_master({leader, *reply}, answered - active);
            // An operator waits to hear that the handover is done.
            co_await sleep_for(loop_, answer.is_chosen && !answer.is_serving ? interval / 16 : interval);
            continue;
        }
        devices_.directed_routes.try_another_way(target);
        // If this process stood still meanwhile, the master may have lived until just now.
        const Instant missed = loop_.now() - asked > longest_poll ? loop_.now() : asked;
        followed = {guid, followed.port ? followed.silent_since : missed, answered + longest_silence_of(leader)};
        if (loop_.now() - answered < interval * wanted_.config->master_poll_tries) {
            co_await sleep_for(loop_, interval / 16);
            continue;
        }
        // A new discovery asks once more, with every retry, before anything is taken over.
        if (loop_.now() >= followed.may_be_busy_until) co_return;
        const bool may_be_busy = co_await still_has_is_sm(leader);
        if (!may_be_busy) co_return;
        co_await sleep_for(loop_, interval);
    }
}

Task<Failure> OtherManagers::tell(EndPortId port, wire::SmControl control, MarkedSmInfo own) {
    const PortRef at = fabric_.topology[port].at;
    if (!fabric_.is_present(at)) co_return Failure{Failure::Kind::no_route};
    const auto reply = co_await devices_.set(fabric_.target_of(at), own, static_cast<std::uint32_t>(control));
    if (!reply) entries_[port].info.reset();
    co_return reply.failure;
}

std::vector<ManagerRecord> OtherManagers::others() const {
    std::vector<ManagerRecord> managers;
    for (const auto& [port, entry] : entries_)
        if (entry.info && fabric_.managers.contains(port) && fabric_.topology[port].present)
            managers.push_back({port, *entry.info});
    std::ranges::sort(managers, outranks, &ManagerRecord::info);
    return managers;
}

std::optional<ManagerRecord> OtherManagers::best(SmState state, bool trusted_only) const {
    for (const ManagerRecord& manager : others())
        if (manager.info.state == state && (!trusted_only || is_trusted(*wanted_.config, manager.info))) return manager;
    return std::nullopt;
}

}  // namespace weft::sm
