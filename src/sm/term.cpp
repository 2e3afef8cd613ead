#include "sm/term.hpp"

#include "sm/discovery/first_discovery.hpp"
#include "sm/steps/pkeys/witness.hpp"

namespace weft::sm {

Term::Term(Surroundings& around, std::uint64_t number, Role::Beginning beginning) : around_(around), number_(number) {
    around_.port.clear(around_.port.pauses());
    living_ = live(beginning);
}

Task<> Term::live(Role::Beginning beginning) {
    const Instant began = around_.loop.now();
    co_await intake_.refresh();
    FirstDiscovery first_discovery(subnet_, discovery_.observer, discovery_.poller, around_.role, intake_,
                                   recollection_);
    const std::optional<Instant> link_came = co_await first_discovery.run();
    // While the local link was down, another manager may have taken over.
    const bool must_lead = beginning.as_master && !link_came;

    co_await others_.ask_newcomers();
    // A standby is in no hurry, and needs every way to its master.
    if (!must_lead && standby_.find_leader()) {
        co_await discovery_.observer.read_postponed();
        co_await others_.ask_newcomers();
    }
    co_await succession_.accept_handover(beginning.handed_over_by);
    if (!must_lead) co_await standby_.await_busy_master(discovery_.observer);
    // If it was the local link that failed, the master may have gone on for long.
    const Peers::LastMaster last = link_came ? Peers::LastMaster{} : last_master();
    const bool has_all_orders = co_await around_.peers.catch_up(last);
    co_await intake_.refresh();
    if (!has_all_orders && (must_lead || !standby_.find_leader()))
        co_await take_fabric_as_witness(subnet_, around_.intent);
    // Another standby may have woken meanwhile too.
    co_await others_.ask_again();

    std::optional<ManagerRecord> leader = must_lead ? std::nullopt : standby_.find_leader();
    if (SharedPolicy* shared = around_.intent.shared_policy();
        shared != nullptr && (leader || beginning.handed_over_by))
        shared->drop_wish(leader.has_value());
    around_.role.last_master = {};
    if (!leader) around_.peers.begin_to_lead();
    take_intent();
    if (!leader) {
        master_.emplace(subnet_, Master::Parts{around_, discovery_, others_, succession_, steps_, recollection_,
                                               progress_, wanted_.routes, wanted_.recalled_routes,
                                               [this] { take_intent(); }, number_, link_came.value_or(began)});
        leader = co_await master_->run();
        if (!leader) co_return;
        master_->stop();
        const bool is_accepted = co_await succession_.hand_over(*leader);
        if (!is_accepted) co_return;
    }
    discovery_.poller.stop();
    recollection_.forget();
    if (!around_.config_as_standby) around_.config_as_standby = wanted_.config;
    co_await standby_.follow(*leader);
}

Peers::LastMaster Term::last_master() const {
    Peers::LastMaster last = around_.role.last_master;
    const wire::PortInfo& own = fabric_[fabric_.own].info;
    last.was_this_one = !last.port && own.lid.is_unicast() && own.sm_lid == own.lid && others_.others().empty();
    return last;
}

void Term::resign() {
    living_ = {};
    if (master_) master_->stop();
    discovery_.poller.stop();
    living_ = succession_.leave();
}

void Term::notice_intent() {
    if (standby_.followed()) take_intent();
    agenda_.alarm.ring();
}

// Only once the fabric has been discovered, and never in the middle of a pass.
void Term::take_intent() {
    const std::optional<IntentChange> change = intake_.take_change();
    if (!change) return;
    reporter_.note_change("the configuration is new");
    const bool vls_changed = discovery_.editor.take_change(*change);
    steps_.take_change(*change);
    if (Master* leading = master()) leading->planning().take_change(*change, vls_changed);
    if (change->sweep_interval) discovery_.poller.sweep_soon();
    // Traps that came while sweeps were off were not followed up.
    if (wanted_.config->sweep_on_trap && !change->before->sweep_on_trap) agenda_.look_at_everything();
    if (change->priority && standby_.followed()) standby_.announce_priority();
}

bool Term::has_rightful_role() const {
    if (!around_.role.is_master()) return standby_.is_rightly_standby();
    return progress_.subnet_is_up && agenda_.alarm.is_quiet() && !succession_.rightful_master();
}

void Term::add_to(Peers::Standing& standing) const {
    if (fabric_.own) standing.node = topology_.name(fabric_.own.node);
    for (const ManagerRecord& other : others_.others()) standing.managers_on_fabric.push_back(other.info.guid);
}

void Term::add_to(ManagerStatus& status) const {
    const EndPortId followed = standby_.followed();
    const bool is_idle =
        agenda_.alarm.is_quiet() && !devices_.quarantine.awaits_a_retry() && !succession_.has_met_rival();
    status.subnet_is_up = progress_.subnet_is_up && around_.role.is_master();
    status.settled = followed || is_idle;
    status.smps = devices_.smps.counters();
    const auto place_of = [this](PortRef port) { return GuidPort{topology_[port.node].guid, port.port}; };
    for (const Target target : devices_.quarantine.faulty()) {
        const PortRef port = fabric_.port_at(target);
        status.faulty.push_back({fabric_.name(target), port ? place_of(port).node : Guid{},
                                 target.via ? place_of({target.via, target.exit}) : GuidPort{}});
    }
    for (const PortRef end : devices_.quarantine.flapping_cables(around_.loop.now()))
        status.flapping_cables.push_back({place_of(end), devices_.quarantine.flaps_of(end)});
    if (master_) master_->add_to(status);

    if (followed) status.troubles = standby_.troubles();
    if (reporter_.obstacle) status.troubles.push_back(*reporter_.obstacle);
    if (master_ && !followed) master_->add_troubles(status.troubles);
    if (master_ && !followed && wanted_.config->withheld_keys)
        status.troubles.push_back(warning_of(*wanted_.config->withheld_keys, topology_));

    if (fabric_.own) status.managers.front().node = topology_.name(fabric_.own.node);
    status.managers.front().stands_aside = standby_.stands_aside();
    for (const ManagerRecord& other : others_.others())
        if (!followed || other.port == followed)
            status.managers.push_back({topology_.name(topology_[other.port].at.node), other.info.guid,
                                       other.info.priority, other.info.state, succession_.passes_over(other)});
}

}  // namespace weft::sm
