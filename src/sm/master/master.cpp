#include "sm/master/master.hpp"

#include "intent/drains.hpp"
#include "intent/maintenance.hpp"
#include "sm/master/idle_policy.hpp"
#include "sm/master/unacknowledged.hpp"

namespace weft::sm {
namespace {

using Outcome = Pass::Outcome;

// Joins come in bursts, and one pass serves all that have come.
constexpr Duration demand_delay = 5ms;
constexpr Duration writer_poll_interval = 100ms;
constexpr Duration longest_link_training = 1min;
// "SUBNET UP" waits for a quiet agenda, but for no more passes than this.
constexpr std::uint64_t most_passes_to_bring_up = 3;

Task<> audit_into(std::shared_ptr<std::optional<Auditor::Report>> report, Auditor& auditor, std::vector<NodeId> nodes) {
    const Task<Auditor::Report> audit = auditor.audit(std::move(nodes));
    *report = co_await audit;
}

}  // namespace

Master::Master(Subnet& subnet, Parts parts)
    : SubnetAccess(subnet),
      parts_(std::move(parts)),
      addresses_(subnet, parts_.discovery.editor, parts_.around.reassign_lids),
      planning_(subnet, parts_.discovery.editor, parts_.around.planning, parts_.routes, parts_.around.reassign_lids),
      publisher_(subnet, parts_.around, parts_.others, parts_.steps, planning_, parts_.term),
      head_start_(subnet, {parts_.recollection, parts_.discovery.observer, addresses_, parts_.steps, publisher_,
                           parts_.recalled_routes}),
      pass_(subnet, parts_.discovery.observer, addresses_, planning_, parts_.steps,
            [this](bool is_early) { publisher_.publish(is_early); }),
      log_(subnet, planning_, parts_.steps.lft(), parts_.around.change_times, parts_.began),
      auditor_(subnet, parts_.steps) {}

Task<std::optional<ManagerRecord>> Master::run() {
    role_.enter(wire::SmState::master);
    role_.followed_master = {};
    set_in_pass(true);
    fabric_.reregister.insert(fabric_.own_end_port());
    start_background_work();

    bool is_linked = co_await take_head_start();
    while (is_linked && !parts_.succession.rival_has_left()) {
        if (const auto higher = parts_.succession.face_rival()) co_return higher;
        const Outcome outcome = co_await make_pass();
        log_.log_cabling();
        if (outcome == Outcome::complete) sum_up();
        if (outcome != Outcome::unfinished) conclude(outcome);
        if (is_done_with_single_sweep(outcome)) {
            co_await parts_.succession.await_stray_sets();
            role_.finish(parts_.progress.subnet_is_up);
            co_return std::nullopt;
        }
        if (const auto successor = parts_.succession.rightful_master()) co_return successor;

        set_in_pass(false);
        co_await agenda_.alarm.wait();
        set_in_pass(true);
        if (parts_.progress.subnet_is_up && outcome != Outcome::unfinished) log_.begin_event();
        ++parts_.progress.passes_begun;
        is_linked = co_await observe();
    }
    // Another manager may take over while we are cut off, or may have come and gone.
    role_.begin_anew({.as_master = is_linked});
    co_return std::nullopt;
}

void Master::start_background_work() {
    poller().start_sweeps();
    background_.push_back(parts_.others.watch_for_rivals([this] {
        // Stop in mid-pass. The next term reads the fabric again, and meets the other master before it writes.
        if (is_writing_) role_.begin_anew({.as_master = true});
    }));
    background_.push_back(parts_.succession.watch_for_pauses());
    background_.push_back(auditor_.patrol());
    steps().virtual_ports().begin_to_lead();
    background_.push_back(steps().virtual_ports().poll_for_ever());
}

// Serves the hosts first if it can, and then finishes the discovery. False if the local link has gone down meanwhile.
Task<bool> Master::take_head_start() {
    const bool is_possible = co_await head_start_.prepare();
    if (is_possible && !parts_.others.best(wire::SmState::master, false)) {
        parts_.take_intent();
        is_writing_ = true;
        co_await head_start_.run();
        is_writing_ = false;
        role_.begin_to_serve();
    }
    if (knows_the_cabling()) co_return true;
    co_return co_await observe();
}

// False if the local link is down, or has been.
Task<bool> Master::observe() {
    parts_.take_intent();
    const wire::PortState before = fabric_[fabric_.own].info.state;
    co_await parts_.discovery.observer.observe();
    const bool has_bounced = before == wire::PortState::active && fabric_.own.port != management_port &&
                             fabric_[fabric_.own].info.state < before;
    if (!fabric_.has_own_link() || has_bounced) co_return false;
    co_await parts_.others.ask_newcomers();
    co_return true;
}

Task<Outcome> Master::make_pass() {
    IntentKeeper& keeper = parts_.around.intent;
    // A standby that lacked a new M_Key would be locked out of each port that gets it.
    while (shared_m_key_ != keeper.current().config->m_key) {
        shared_m_key_ = keeper.current().config->m_key;
        co_await parts_.around.peers.await_standbys(Peers::Scope::orders);
    }
    // With a link, but no answer from its far end, there is no subnet to bring up.
    if (!fabric_.topology[fabric_.own_end_port()].present)
        co_return devices_.quarantine.awaits_a_retry() ? Outcome::unfinished : Outcome::impossible;
    if (!parts_.succession.may_write()) co_return Outcome::unfinished;

    if (!keeper.current().planned->drains.list.empty() || !keeper.current().planned->maintenance.empty())
        keeper.revise([this](Intent& intent) {
            follow_fabric(intent.planned.edit().drains, fabric_.topology);
            follow_swaps(intent.planned.edit(), fabric_.topology);
        });
    // Observing may have taken long, and only the newest policy is ever written.
    parts_.take_intent();
    is_writing_ = true;
    Outcome outcome = Outcome::unfinished;
    const bool has_changed_links = co_await links_.before_pass();
    if (!has_changed_links) outcome = co_await pass_.run();
    if (outcome == Outcome::complete) co_await links_.after_pass();
    is_writing_ = false;
    co_return outcome;
}

void Master::sum_up() {
    if (++complete_passes_ == 1 && are_demands_complete_) take_demand(DemandsComplete{parts_.term});
    head_start_.conclude();
    role_.begin_to_serve();
    if (const auto reviewed = std::exchange(reviewed_config_, wanted_.config);
        !reviewed || !differ_only_in_tenants(*reviewed, *wanted_.config))
        for (const Diagnostic& warning : idle_policy(subnet_)) reporter_.report(warning);
    for (const Target target : devices_.quarantine.end_probations())
        if (fabric_.port_at(target) && reporter_.forget(target))
            reporter_.log.info(reporter_.mentions_of(target), "{} works again.", fabric_.name(target));

    if (parts_.progress.subnet_is_up) return log_.log_changes();
    if (devices_.quarantine.awaits_a_retry() || (!agenda_.empty() && complete_passes_ < most_passes_to_bring_up))
        return;
    parts_.progress.subnet_is_up = true;
    log_.log_subnet_up();
}

// Reports what the pass had to leave undone, and lets waiting orders look at the result.
void Master::conclude(Outcome outcome) {
    if (outcome == Outcome::complete) {
        Diagnostics undone;
        for (const Drain drain : wanted_.drains)
            if (const auto why = planning_.hold_outs.why_in_use(drain)) undone.push_back(*why);
        if (const auto ports = summary_of_ports_behind_policy(subnet_, parts_.steps)) undone.push_back(*ports);
        for (const Diagnostic& one : undone)
            if (std::ranges::count(left_undone_, one.cause, &Diagnostic::cause) == 0) reporter_.log.report(one);
        left_undone_ = std::move(undone);
        if (devices_.quarantine.awaits_a_retry()) return;
    }
    std::erase_if(reviews_, [&](const auto& review) {
        const bool is_due = review.first <= parts_.progress.passes_begun;
        if (is_due) review.second(outcome);
        return is_due;
    });
}

bool Master::is_done_with_single_sweep(Outcome outcome) {
    if (!wanted_.config->once) return false;
    if (!parts_.progress.subnet_is_up) return outcome == Outcome::impossible;
    if (std::ranges::none_of(parts_.around.writers, &DeviceWriter::is_busy)) return !awaits_hosts();
    agenda_.alarm.ring_after(writer_poll_interval);
    return false;
}

// A host whose link was reset for a new MTU is still training, and would stay in Init if the manager left now.
bool Master::awaits_hosts() {
    const Instant now = loop_.now();
    if (!leaves_by_) leaves_by_ = now + longest_link_training;
    if (now >= *leaves_by_) return false;
    const Topology& topology = fabric_.topology;
    bool awaits = !agenda_.empty();
    for (const EndPortId id : topology.end_ports()) {
        const SwitchPort place = topology[id].attachment;
        awaits |=
            topology[id].guid && !topology[id].present && place && topology[place.id].present && !topology[place].peer;
    }
    if (!awaits) return false;
    poller().sweep_soon();
    agenda_.alarm.ring_after(1s);
    return true;
}

void Master::take_demand(const Demand& demand) {
    // The SA repeats all its demands when it gets this term's first snapshot, so those from before that can go.
    const auto* complete = std::get_if<DemandsComplete>(&demand);
    if (!(wanted_.routes || wanted_.recalled_routes) || (complete != nullptr && complete->term != parts_.term)) return;
    // It has all MFTs read back, and the first pass's repairs must not wait for that.
    are_demands_complete_ |= complete != nullptr;
    if (complete != nullptr && complete_passes_ == 0) return;
    for (const auto& step : parts_.steps) step->take_demand(demand);
    if (!std::holds_alternative<TableRead>(demand)) agenda_.alarm.ring_after(demand_delay);
}

void Master::after_next_pass(Review review) {
    agenda_.alarm.ring();
    reviews_.emplace_back(parts_.progress.passes_begun + 1, std::move(review));
}

std::shared_ptr<const std::optional<Auditor::Report>> Master::start_audit(std::vector<NodeId> nodes) {
    const auto report = std::make_shared<std::optional<Auditor::Report>>();
    background_.remove_if([](const Task<>& task) { return task.done(); });
    background_.push_back(audit_into(report, auditor_, std::move(nodes)));
    return report;
}

void Master::add_troubles(Diagnostics& troubles) const {
    if (const auto unchecked = head_start_.trouble()) troubles.push_back(*unchecked);
    if (planning_.refused_plan()) troubles.push_back(*planning_.refused_plan());
    if (planning_.has_untried_options() && planning_.refused_rerouting())
        troubles.push_back(*planning_.refused_rerouting());
    if (reporter_.doubted_policy) troubles.push_back(*reporter_.doubted_policy);
    links_.add_troubles(troubles);
    steps().virtual_ports().add_troubles(troubles);
    troubles.insert(troubles.end(), left_undone_.begin(), left_undone_.end());
}

void Master::add_to(ManagerStatus& status) const {
    status.passes = complete_passes_;
    status.last_pass = log_.last_duration();
    status.plan = planning_.latest_plan();
    // No snapshot is published while every plan is refused, so the last one vouches for no host.
    if (planning_.refused_plan()) status.subnet_is_up = false;
    publisher_.add_to(status);
}

}  // namespace weft::sm
