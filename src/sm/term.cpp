#include "sm/term.hpp"

#include "base/text.hpp"
#include "config/partitions.hpp"
#include "intent/drains.hpp"
#include "sm/policy_change.hpp"
#include "sm/shortfall.hpp"

namespace weft {
namespace {

using wire::SmControl;
using wire::SmState;

constexpr Duration link_poll_interval = 250ms;
// How long a lesser master gets to hand over before we write regardless.
constexpr Duration patience_with_rival = 1min;
constexpr Duration patience_with_training = 1min;
constexpr Duration grudge_after_refusal = 10min;
constexpr std::uint64_t own_link_subject = UINT64_MAX;

std::string census(const Topology& topology) {
    std::size_t switches = 0, hosts = 0, others = 0, ends = 0;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present)
            ++(topology.node_of(id).is_switch() ? switches : topology.is_host(id) ? hosts : others);
    for (const NodeId node : topology.nodes())
        ends +=
            std::ranges::count_if(topology[node].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
    return fmt::format("{}, {}, {}{}", counted(switches, "switch", "switches"), counted(hosts, "host port"),
                       others > 0 ? counted(others, "aggregation node") + ", " : "", counted(ends / 2, "cable"));
}

Task<> audit_into(std::shared_ptr<std::optional<Auditor::Report>> report, Auditor& auditor, std::vector<NodeId> nodes) {
    const Task<Auditor::Report> audit = auditor.audit(std::move(nodes));
    *report = co_await audit;
}

}  // namespace

Term::Term(const Surroundings& surroundings, Offload& planning, Office& office, std::uint64_t number,
           Beginning beginning)
    : context(surroundings, office.intent().current().config, number),
      office_(office),
      planning_(planning),
      number_(number),
      beginning_(beginning),
      began_(surroundings.loop.now()),
      taken_in_(context.config) {
    office_.pause_guard().clear(office_.pause_guard().pauses());
    living_ = live();
}

Task<> Term::live() {
    co_await refresh_intent();
    co_await discover();
    co_await roster_.meet_newcomers();
    if (const EndPortId predecessor = context.fabric.topology.find_end_port(beginning_.handed_over_by)) {
        wire::SmInfo own = office_.own_info();
        own.state = SmState::standby;
        if (context.fabric.managers.contains(predecessor))
            co_await roster_.tell(predecessor, SmControl::acknowledge, own);
    }
    co_await await_busy_master();
    co_await refresh_intent();
    // While a dead master was being waited for, another standby may have woken too.
    co_await roster_.ask_again();
    adopt_intent();
    take_in_config();
    if (const auto other = leader())
        co_await stand_by(*other);
    else
        co_await govern();
}

Task<> Term::refresh_intent() {
    co_await office_.rereader().refresh();
    adopt_intent();
}

// The master that was followed has been silent for a while, but may only be busy, as long as it may still be there.
Task<> Term::await_busy_master() {
    const FollowedMaster& master = office_.followed_master;
    const FabricState& fabric = context.fabric;
    while (context.loop.now() < master.may_be_busy_until && !beginning_.as_master && !leader()) {
        const EndPortId id = fabric.topology.find_end_port(master.port);
        const bool is_found = id && fabric.topology[id].present;
        const bool answers = std::ranges::count(roster_.others(), id, &ManagerRecord::port) > 0;
        if (is_found ? answers || !fabric.managers.contains(id) : context.quarantine.faulty().empty()) co_return;
        office_.enter(SmState::standby);
        office_.rereader().mark_stale();
        co_await sleep_for(context.loop, context.config->master_poll_interval);
        if (is_found) context.agenda.look_at(fabric.target_of(fabric.topology[id].at));
        co_await observer.observe();
        co_await roster_.poll();
    }
}

bool Term::has_link() const {
    const FabricState& fabric = context.fabric;
    return fabric.own.port == management_port || fabric[fabric.own].info.link_is_up();
}

Task<> Term::await_own_port() {
    while (!co_await observer.find_own_port()) {
        obstacle_ = {"E1170",
                     fmt::format("The local port, {}, does not answer sensibly.", context.transport.local_port().name),
                     "Check its driver and firmware. If it has an M_Key, put that in m_key. Weft keeps trying."};
        if (!context.transport.trouble()) context.warnings.report(context.loop.now(), own_link_subject, *obstacle_);
        co_await sleep_for(context.loop, 4 * link_poll_interval);
        // The master may have changed the M_Key, and the files here may have the new one by now.
        office_.rereader().mark_stale();
        co_await refresh_intent();
    }
}

Task<> Term::await_own_link() {
    if (has_link()) co_return;
    obstacle_ = {"W1171", fmt::format("The link of the local port, {}, is down.", context.transport.local_port().name),
                 "Weft waits for it, and carries on by itself. Check the cable and the far end."};
    context.log.report(*obstacle_);
    office_.enter(SmState::discovering);
    office_.rereader().mark_stale();
    beginning_.as_master = false;
    while (!has_link()) {
        co_await sleep_for(context.loop, link_poll_interval);
        began_ = context.loop.now();
        adopt_intent();
        context.agenda.look_at({context.fabric.own.node});
        co_await observer.observe();
    }
}

Task<> Term::discover() {
    co_await await_own_port();
    poller.start_pings();
    const bool was_silent = std::exchange(obstacle_, {}).has_value();
    co_await observer.observe();
    co_await await_own_link();
    context.warnings.forget(own_link_subject);
    if (std::exchange(obstacle_, {}) || was_silent) context.log.info("The local port is up.");

    while (context.quarantine.has_open_cases() && master_may_be_hidden()) {
        co_await context.agenda.alarm.wait();
        co_await observer.observe();
        context.quarantine.acquit_released();
    }
}

// The local port names a master, and no port that has been found holds that LID.
bool Term::master_may_be_hidden() const {
    const FabricState& fabric = context.fabric;
    const Lid master = fabric[fabric.own].info.sm_lid;
    if (fabric[fabric.own].info.state == wire::PortState::no_change) return true;
    for (const EndPortId id : fabric.topology.end_ports())
        if (fabric.topology[id].present && fabric[fabric.topology[id].at].info.lid == master) return false;
    return master.is_unicast();
}

// Whom a manager that has just discovered the fabric must leave it to.
std::optional<ManagerRecord> Term::leader() const {
    if (beginning_.as_master) return std::nullopt;
    // Two masters harm a fabric more than a wrong one does, so this need not be a trusted one.
    if (auto master = roster_.best(SmState::master, false)) return master;
    auto candidate = roster_.best(SmState::discovering);
    return candidate && Roster::outranks(candidate->info, office_.own_info()) ? candidate : std::nullopt;
}

Task<> Term::stand_by(ManagerRecord leader) {
    office_.enter(SmState::standby);
    standing_by_ = true;
    followed_ = leader.port;
    context.in_pass = false;
    obstacle_.reset();
    background_.clear();
    poller.stop();
    office_.rereader().mark_stale();
    context.log.info("Standing by, and writing nothing: the fabric belongs to the manager at {}.",
                     roster_.name(leader));
    if (context.config->once) {
        office_.finish(false);
        co_return;
    }
    background_.push_back(master_watch_.run(roster_.is_weft(leader.port)));
    co_await roster_.follow(leader.port, office_.own_info(), office_.followed_master);
    standing_by_ = false;
    context.log.info("The manager at {} {}. Looking at the fabric again.", roster_.name(leader),
                     office_.followed_master.port ? "does not answer" : "no longer leads");
    office_.begin_anew({});
}

Task<> Term::govern() {
    office_.enter(SmState::master);
    office_.set_busy(true);
    office_.followed_master = {};
    context.in_pass = true;
    reconciler.emplace(context, observer, planning_, beginning_.reassign_lids, [this] { publish(); });
    auditor_.emplace(context, reconciler->multicast(), reconciler->aliases());
    context.fabric.reregister.insert(context.fabric.own_end_port());
    poller.start_sweeps();
    background_.push_back(roster_.watch_for_rivals([this] {
        // The next term reads the fabric again, and then meets the rival before it writes.
        if (is_writing_) office_.begin_anew({.as_master = true});
    }));
    background_.push_back(watch_for_pauses());
    background_.push_back(auditor_->patrol());

    Instant began = began_;
    Scheduler::Counters before;
    while (true) {
        if (!co_await settle_rivalry()) co_return;
        auto outcome = Reconciler::Outcome::unfinished;
        // With a link, but no answer from its far end, there is no subnet to call up.
        if (!context.fabric.topology[context.fabric.own_end_port()].present)
            outcome = context.quarantine.has_open_cases() ? outcome : Reconciler::Outcome::impossible;
        else if (context.loop.now() >= hold_writes_until_)
            outcome = co_await make_pass();

        if (outcome == Reconciler::Outcome::complete) sum_up(began, before);
        if (outcome != Reconciler::Outcome::unfinished) conclude(outcome);
        if (context.config->once &&
            (context.subnet_is_up ? !awaits_hosts() : outcome == Reconciler::Outcome::impossible)) {
            office_.finish(context.subnet_is_up);
            co_return;
        }
        if (const auto heir = rightful_master()) {
            co_await hand_over(*heir);
            co_return;
        }

        office_.set_busy(context.in_pass = false);
        co_await context.agenda.alarm.wait();
        office_.set_busy(context.in_pass = true);
        if (context.subnet_is_up && outcome != Reconciler::Outcome::unfinished) {
            began = context.loop.now();
            before = context.smps.counters();
        }
        ++context.passes_begun;
        if (!co_await observe()) co_return;
    }
}

// False if the term has ended over what it saw.
Task<bool> Term::observe() {
    const FabricState& fabric = context.fabric;
    adopt_intent();
    take_in_config();
    const wire::PortState link_before = fabric[fabric.own].info.state;
    co_await observer.observe();
    const bool bounced = link_before == wire::PortState::active && fabric.own.port != management_port &&
                         fabric[fabric.own].info.state < link_before;
    if (!has_link() || bounced) {
        // Another manager may take over while we are cut off, or have come and gone.
        office_.begin_anew({});
        co_return false;
    }
    co_await roster_.meet_newcomers();
    co_return true;
}

// A successor calls itself master, and the first thing that it writes to our port is its own LID as the SM's.
Task<> Term::watch_for_pauses() {
    PauseGuard& guard = office_.pause_guard();
    const FabricState& fabric = context.fabric;
    while (true) {
        while (!guard.holds_writes()) co_await guard.paused.wait();
        const std::uint64_t pauses = guard.pauses();
        const Lid own = fabric.topology[fabric.own_end_port()].lid;
        const Lid named = context.subnet_is_up ? own : fabric[fabric.own].info.sm_lid;
        const Task<> polling = roster_.poll();
        const auto port = co_await context.smps.get<wire::PortInfo>(Target{fabric.own.node}, fabric.own.port.value());
        co_await polling;
        if (!port || (port->sm_lid != named && port->sm_lid != own) || roster_.best(SmState::master, false)) break;
        guard.clear(pauses);
    }
    context.log.report({"W1174",
                        "This manager stood still, and another may have taken over meanwhile. It writes nothing until "
                        "it has looked at the fabric again.",
                        "Find what stopped it: a signal, a frozen virtual machine or heavy swapping."});
    office_.rereader().mark_stale();
    office_.begin_anew({});
}

Task<Reconciler::Outcome> Term::make_pass() {
    if (!office_.intent().current().drains.list.empty())
        office_.intent().revise([this](Intent& intent) { follow_fabric(intent.drains, context.fabric.topology); });
    // Observing may have taken long, and only the newest policy is ever written.
    adopt_intent();
    take_in_config();
    is_writing_ = true;
    const Reconciler::Outcome outcome = co_await reconciler->reconcile();
    is_writing_ = false;
    co_return outcome;
}

void Term::conclude(Reconciler::Outcome outcome) {
    if (outcome == Reconciler::Outcome::complete) {
        Diagnostics undone;
        for (const Drain drain : context.drains)
            if (const auto why = reconciler->hold_outs().why_in_use(drain)) undone.push_back(*why);
        if (const auto ports = summary_of_ports_behind_policy(context)) undone.push_back(*ports);
        for (const Diagnostic& one : undone)
            if (std::ranges::count(left_undone_, one.cause, &Diagnostic::cause) == 0) context.log.report(one);
        left_undone_ = std::move(undone);
        if (context.quarantine.has_open_cases()) return;
    }
    std::erase_if(reviews_, [&](const auto& review) {
        if (review.first <= context.passes_begun) review.second(outcome);
        return review.first <= context.passes_begun;
    });
}

// A host whose link was reset for a new MTU is still training, and would stay in Init if the manager left now.
bool Term::awaits_hosts() {
    const Instant now = context.loop.now();
    if (!leaves_by_) leaves_by_ = now + patience_with_training;
    if (now >= *leaves_by_) return false;
    const Topology& topology = context.fabric.topology;
    bool awaits = !context.agenda.empty();
    for (const EndPortId id : topology.end_ports()) {
        const SwitchPort place = topology[id].attachment;
        awaits |=
            topology[id].guid && !topology[id].present && place && topology[place.id].present && !topology[place].peer;
    }
    if (!awaits) return false;
    poller.sweep_soon();
    context.agenda.alarm.ring_after(1s);
    return true;
}

// One that is still discovering counts, as it does for OpenSM: it is then spared a second discovery.
std::optional<ManagerRecord> Term::rightful_master() const {
    if (context.loop.now() < office_.no_handover_before) return std::nullopt;
    for (const ManagerRecord& other : roster_.others()) {
        const bool is_willing = other.info.state == SmState::standby || other.info.state == SmState::discovering;
        if (is_willing && Roster::is_trusted(*context.config, other.info) &&
            Roster::outranks(other.info, office_.own_info()))
            return other;
    }
    return std::nullopt;
}

// Two masters meet when fabrics are joined. False if the term has ended over that.
Task<bool> Term::settle_rivalry() {
    const auto rival = roster_.best(SmState::master, false);
    if (!rival) {
        if (!has_rival_) co_return true;
        office_.begin_anew({.as_master = true});
        co_return false;
    }
    const bool trusted = Roster::is_trusted(*context.config, rival->info);
    if (trusted && Roster::outranks(rival->info, office_.own_info())) {
        co_await hand_over(*rival);
        co_return false;
    }
    if (!std::exchange(has_rival_, true)) {
        hold_writes_until_ = trusted ? context.loop.now() + patience_with_rival : Instant::max();
        obstacle_ = {"W1172",
                     fmt::format("The manager at {} is a master too. Nothing is written until it stands down.",
                                 roster_.name(*rival)),
                     trusted ? "This is usual when two fabrics are joined, and ends by itself."
                             : "It is not trusted, so neither yields. Stop one of the two, or part the fabrics."};
        context.log.report(*obstacle_);
    }
    // An older OpenSM shows its key only once we ask as a master.
    if (trusted && hold_writes_until_ == Instant::max()) hold_writes_until_ = context.loop.now() + patience_with_rival;
    if (trusted && context.loop.now() < hold_writes_until_) context.agenda.alarm.ring_at(hold_writes_until_);
    co_return true;
}

Task<> Term::hand_over(ManagerRecord heir) {
    context.log.info("Handing over to the manager at {}.", roster_.name(heir));
    const wire::SmInfo as_master = office_.own_info();
    // The heir must never see two masters.
    office_.enter(SmState::standby);
    background_.clear();
    const Failure failure = co_await roster_.tell(heir.port, SmControl::handover, as_master);
    if (failure.kind == Failure::Kind::none) {
        // It may take a moment to call itself master.
        co_await sleep_for(context.loop, context.config->master_poll_interval);
        co_await stand_by(heir);
        co_return;
    }
    if (failure.kind == Failure::Kind::refusal) {
        office_.no_handover_before = context.loop.now() + grudge_after_refusal;
        context.log.report({"W1173",
                            fmt::format("The manager at {} ranks higher, but refuses the fabric.", roster_.name(heir)),
                            "Make sm_key and allowed_sm_guids agree on the two. It is asked again in ten minutes."});
    }
    // After a silence, it may have accepted all the same.
    office_.begin_anew({});
}

void Term::resign() {
    living_ = {};
    background_.clear();
    poller.stop();
    living_ = leave();
}

Task<> Term::leave() {
    const wire::SmInfo own = office_.own_info();
    office_.enter(SmState::inactive);
    // The heir's first sweep must not find a manager here that will no longer answer.
    std::ignore = context.transport.set_is_sm(false);
    while (own.state == SmState::master) {
        const auto heir = roster_.best(SmState::standby);
        if (!heir) break;
        context.log.info("Leaving the fabric to the manager at {}.", roster_.name(*heir));
        const Failure failure = co_await roster_.tell(heir->port, SmControl::handover, own);
        if (failure.kind == Failure::Kind::none) break;
    }
    office_.finish(true);
}

void Term::notice_intent() {
    if (standing_by_) {
        adopt_intent();
        take_in_config();
    }
    context.agenda.alarm.ring();
}

// Safe at any stage of a term, though not in the middle of a pass.
void Term::adopt_intent() {
    const Intent& intent = office_.intent().current();
    if (std::exchange(intent_version_, intent.version) == intent.version) return;
    context.drains = intent.drains.list;
    if (intent.config != context.config) context.reconfigure(intent.config);
}

// Only once the fabric has been discovered.
void Term::take_in_config() {
    const std::shared_ptr<const Config> before = std::exchange(taken_in_, context.config);
    if (before == context.config) return;
    context.note_change("the configuration is new");
    if (reconciler && !standing_by_)
        reconciler->reconfigure(*before);
    else
        take_in_new_config(context, *before);
    if (before->sweep_interval != context.config->sweep_interval) poller.sweep_soon();
    if (standing_by_ && before->priority != context.config->priority) announce_priority();
}

// Trap 144 has the master ask for our SMInfo again. OpenSM would otherwise not, until something else changes.
void Term::announce_priority() {
    const FabricState& fabric = context.fabric;
    const wire::PortInfo& own = fabric[fabric.own].info;
    const Lid master = fabric[fabric.topology[followed_].at].info.lid;
    if (!own.lid.is_unicast() || !master.is_unicast()) return;
    wire::Notice notice{.generic = true,
                        .type = wire::NoticeType::informational,
                        .producer = static_cast<std::uint32_t>(fabric.topology[fabric.own.node].type),
                        .number = wire::TrapNumber::capabilities_changed,
                        .issuer = own.lid};
    wire::encode(
        wire::CapabilityDetails{
            .lid = own.lid, .other_changes = true, .capability_mask = own.capability_mask, .priority_changed = true},
        notice.details);
    const wire::Smp trap{.header = {.mad_class = wire::MadClass::lid_routed,
                                    .method = wire::Method::trap,
                                    .transaction = office_.own_info().activity,
                                    .attribute = wire::Notice::id},
                         .payload = wire::payload_of(notice)};
    context.transport.send({.lid = master}, wire::to_mad(trap), {});
}

void Term::after_next_pass(std::function<void(Reconciler::Outcome)> review) {
    context.agenda.alarm.ring();
    reviews_.emplace_back(context.passes_begun + 1, std::move(review));
}

std::shared_ptr<const std::optional<Auditor::Report>> Term::start_audit(std::vector<NodeId> nodes) {
    const auto report = std::make_shared<std::optional<Auditor::Report>>();
    background_.remove_if([](const Task<>& task) { return task.done(); });
    background_.push_back(audit_into(report, *auditor_, std::move(nodes)));
    return report;
}

std::optional<ManagerRecord> Term::followed() const {
    for (const ManagerRecord& other : roster_.others())
        if (standing_by_ && other.port == followed_) return other;
    return std::nullopt;
}

bool Term::has_rightful_role() const {
    const wire::SmInfo own = office_.own_info();
    if (own.state == SmState::master)
        return context.subnet_is_up && context.agenda.alarm.is_quiet() && !rightful_master();
    const auto master = followed();
    return master && master->info.state == SmState::master &&
           !(Roster::outranks(own, master->info) && Roster::is_trusted(*context.config, master->info));
}

void Term::publish() {
    const FabricState& fabric = context.fabric;
    Snapshot snapshot{.term = number_,
                      .config = context.config,
                      .topology = std::make_shared<const Topology>(fabric.topology),
                      .routes = context.routes,
                      .records = fabric.records,
                      .own_port = fabric.own_end_port(),
                      .managers = roster_.others()};
    snapshot.managers.insert(snapshot.managers.begin(), {snapshot.own_port, office_.own_info()});
    reconciler->complete(snapshot);
    // Partitions that were only found on the fabric have no other record, and must outlast a power cut there.
    const auto& kept = snapshot.config->partitions;
    if (kept && !office_.intent().current().files->partitions && !kept->text().empty() &&
        (!snapshot_ || kept != snapshot_->config->partitions))
        context.storage.save_partitions(kept->text());
    if (snapshot_)
        lost_cables_ =
            std::make_shared<const LostCables>(still_lost(*lost_cables_, *snapshot_->topology, fabric.topology));
    snapshot_ = std::make_shared<const Snapshot>(std::move(snapshot));
    office_.publish(snapshot_);
}

void Term::sum_up(Instant began, const Scheduler::Counters& before) {
    ++passes_;
    for (const Target target : context.quarantine.acquit_released())
        if (context.fabric.port_at(target) && context.warnings.forget(subject_of(target)))
            context.log.info("{} works again.", context.fabric.name(target));

    const Duration taken = context.loop.now() - began;
    const std::string smps = counted(context.smps.counters().sent - before.sent, "SMP");
    const Plan& plan = *reconciler->plan();
    const std::string verdict = plan.verdict.passed() ? "verified complete and free of credit loops"
                                                      : "NOT free of credit loops, as allow_credit_loops permits";
    if (!context.subnet_is_up) {
        if (context.quarantine.has_open_cases() || (!context.agenda.empty() && passes_ < 3)) return;
        context.subnet_is_up = true;
        reconciler->take_routing_news();
        context.log.info("SUBNET UP: {}. Routing {}: engine {} ({}), {}. {}, {}.", census(context.fabric.topology),
                         plan.kind == PlanKind::adopted ? "adopted" : "computed", plan.routes->engine,
                         plan.routes->method, verdict, readable(taken), smps);
    } else if (const std::size_t count = std::exchange(context.change_count, 0)) {
        const std::size_t unnamed = count - context.changes.size();
        const auto [kind, entries] = reconciler->take_routing_news();
        context.log.info("Changed: {}{}. Routing {}, {} moved, {}. {}, {}.", fmt::join(context.changes, "; "),
                         unnamed > 0 ? fmt::format("; and {} more", unnamed) : "", kind,
                         counted(entries, "entry", "entries"), verdict, readable(taken), smps);
        context.changes.clear();
        office_.change_times.add(taken);
    } else {
        return;
    }
    last_pass_ = taken;
}

void Term::add_troubles(Diagnostics& troubles) const {
    const auto add = [&troubles](const std::optional<Diagnostic>& trouble) {
        if (trouble) troubles.push_back(*trouble);
    };
    add(obstacle_);
    if (standing_by_) {
        add(roster_.idle_master());
        std::ranges::for_each(master_watch_.troubles(), add);
    } else if (reconciler) {
        add(reconciler->refused_plan());
        if (reconciler->has_untried_options()) add(reconciler->refused_rerouting());
        std::ranges::for_each(left_undone_, add);
    }
}

void Term::add_to(ManagerStatus& status) const {
    const bool idle = context.agenda.alarm.is_quiet() && !context.quarantine.has_open_cases() && !has_rival_;
    status.subnet_is_up = context.subnet_is_up && status.state == SmState::master;
    status.settled = standing_by_ || idle;
    status.passes = passes_;
    status.last_pass = last_pass_;
    status.smps = context.smps.counters();
    if (reconciler) status.plan = reconciler->plan();
    add_troubles(status.troubles);
    status.snapshot = snapshot_;
    if (snapshot_) status.lost_cables = lost_cables_;
    status.faulty_devices = context.quarantine.faulty().size();

    const FabricState& fabric = context.fabric;
    if (fabric.own) status.managers.front().node = fabric.topology.name(fabric.own.node);
    for (const auto& [port, info] : roster_.others())
        if (!standing_by_ || port == followed_)
            status.managers.push_back(
                {fabric.topology.name(fabric.topology[port].at.node), info.guid, info.priority, info.state});
}

}  // namespace weft
