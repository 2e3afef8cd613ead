#include "sm/reconciler.hpp"

#include <algorithm>

#include "sm/fdr10_programmer.hpp"
#include "sm/pkey_programmer.hpp"
#include "sm/planning_job.hpp"
#include "sm/policy_change.hpp"

namespace weft {
namespace {

// Joins come in bursts, and one pass serves all that have come.
constexpr Duration demand_delay = 5ms;
// How long a pass waits for new M_Keys to reach the disk. If they take longer, a later pass writes them.
constexpr Duration key_wait_at_bring_up = 10s;
constexpr Duration key_wait_in_service = 20ms;

}  // namespace

Reconciler::Reconciler(Context& context, Observer& observer, Offload& planning, bool reassign_lids,
                       std::function<void()> publish)
    : context_(context),
      fabric_(context.fabric),
      observer_(observer),
      planning_(planning),
      publish_(std::move(publish)),
      addresses_(context, reassign_lids),
      planner_(std::make_shared<Planner>(context.config->routing)),
      wants_fresh_routing_(reassign_lids) {}

Task<Reconciler::Outcome> Reconciler::reconcile() {
    if (!addresses_.assign()) co_return Outcome::impossible;
    if (!co_await observer_.confirm_new_switches()) co_return Outcome::unfinished;
    for (const PortRef port : context_.keys.waiting_for_storage()) fabric_.dirty.insert(port.node);
    hold_outs_.apply();
    multicast_.survey();
    co_await tables_.read_unknown_tables();
    if (awaits_a_switch()) co_return Outcome::unfinished;
    std::optional<Lanes> recorded = co_await sl_records_.read();
    if (recorded) planner_->recall(*std::move(recorded));
    if (fabric_.needs_plan) {
        const bool blocked = co_await tables_.block_routes_to_strangers();
        if (!blocked) co_return Outcome::unfinished;
    }

    // Routing is computed on another thread while the ports get their keys and addresses.
    Transition transition;
    const Task<bool> planned = make_plan(transition);
    co_await prepare_ports();
    if (!co_await planned) {
        if (!std::exchange(plans_again_, false) && context_.agenda.empty()) co_return Outcome::impossible;
        context_.agenda.alarm.ring();
        co_return Outcome::unfinished;
    }

    if (!co_await install_routes(transition)) co_return Outcome::unfinished;
    co_await multicast_.install();
    co_await aliases_.program();

    // A host asks the SA as soon as its port is Active.
    if (!fabric_.reregister.empty()) {
        is_bringing_up_ = true;
        publish_();
        is_bringing_up_ = false;
    }
    co_await ports_.bring_up(ports_.dirty_linked_ports());
    co_await ports_.request_reregistration();
    publish_();

    close_pass();
    co_return Outcome::complete;
}

// False if the way on must be planned again.
Task<bool> Reconciler::install_routes(const Transition& transition) {
    if (co_await load_new_switches_first()) co_return false;
    co_await multicast_.withdraw();
    // One lane is safe with any tables, so several lanes get theirs before their routes.
    if (context_.routes->lanes->count > 1) co_await lanes_.program();
    co_await open_unused_cables();
    if (fabric_.needs_plan) co_return false;
    // Without blanking, the new multicast trees are safe from the start, and need not wait for the last wave.
    if (waits(transition) && !blanks(transition)) co_await multicast_.install();
    if (!co_await tables_.follow(transition)) {
        fabric_.needs_plan = true;
        co_return false;
    }
    const std::vector<SwitchId> switches = tables_.unfinished();
    co_await tables_.finish(switches);
    co_await lanes_.program();
    co_await sl_records_.write();
    co_return true;
}

// Whether a switch has just failed for the first time. Its table is in doubt until it answers a ping, or fails that
// too.
bool Reconciler::awaits_a_switch() const {
    if (!context_.quarantine.has_open_cases()) return false;
    for (const SwitchId id : fabric_.topology.switches())
        if (fabric_.topology[id].present && !context_.is_usable(id) &&
            !context_.quarantine.is_faulty(fabric_.target_of(id)))
            return true;
    return false;
}

Task<bool> Reconciler::make_plan(Transition& transition) {
    if (!std::exchange(fabric_.needs_plan, false)) co_return true;
    const bool afresh = std::exchange(wants_fresh_routing_, false);
    const auto job = std::make_shared<PlanningJob>(context_, planner_, afresh);
    const Task<> planning = planning_.run([job] { job->run(); });
    co_await planning;

    Result<Plan>& plan = *job->plan;
    if (!plan) {
        take_refusal(plan.error(), afresh);
        co_return false;
    }
    refused_plan_.reset();
    if (afresh) refused_rerouting_.reset();
    has_untried_options_ &= !afresh;
    hold_outs_.confirm();
    if (plan->kind != PlanKind::unchanged) newest_kind_ = plan->kind;
    for (const Diagnostic& warning : plan->warnings) context_.report(warning);
    if (job->frozen_tables_loop) {
        for (const SwitchId id : job->frozen)
            if (fabric_.topology[id].node != fabric_.own.node) context_.agenda.abandon(id);
        fabric_.needs_plan = true;
        co_return false;
    }
    transition = std::exchange(plan->transition, {});
    context_.routes = plan->routes;
    plan_ = std::move(*plan);
    co_return true;
}

// A refusal must not stop repairs, so the next pass asks for less: the routes that stand, or fewer drains.
void Reconciler::take_refusal(const Diagnostic& refusal, bool was_afresh) {
    fabric_.needs_plan = true;
    if (was_afresh && context_.routes) {
        refused_rerouting_ = refusal;
        context_.report(refusal);
        plans_again_ = true;
        return;
    }
    plans_again_ = hold_outs_.give_way();
    if (plans_again_) return;
    refused_plan_ = refusal;
    context_.warn({}, refusal);
}

Task<> Reconciler::store_new_keys(const std::vector<PortRef>& end_ports) {
    Keyring& keys = context_.keys;
    keys.announce(end_ports);
    keys.check_storage();
    const Instant limit = context_.loop.now() + (context_.subnet_is_up ? key_wait_in_service : key_wait_at_bring_up);
    while (!keys.waiting_for_storage().empty() && context_.loop.now() < limit &&
           context_.storage.durability(StoredItem::keys) == Durability::pending)
        co_await sleep_for(context_.loop, 1ms);
    keys.check_storage();
    if (!keys.waiting_for_storage().empty()) watch_key_storage();
}

void Reconciler::watch_key_storage() {
    if (context_.keys.waiting_for_storage().empty()) return;
    const Durability durability = context_.storage.durability(StoredItem::keys);
    if (durability == Durability::safe) return context_.agenda.alarm.ring();
    if (durability == Durability::failed)
        context_.warn({}, {"E5302", "New M_Keys cannot be stored, so they are not written to the fabric.",
                           "Ports keep the keys that they have. Mend the cache folder; the new keys then follow."});
    key_watch_.start_after(100ms);
}

Task<> Reconciler::prepare_ports() {
    const std::vector<PortRef> end_ports = ports_.dirty_end_ports();
    const std::vector<PortRef> linked_ports = ports_.dirty_linked_ports();
    co_await store_new_keys(end_ports);
    co_await program_pkeys(context_, end_ports);
    co_await program_enforcement(context_, linked_ports);
    co_await ports_.address(end_ports);
    const Task<> speeds = program_fdr10(context_, linked_ports, policy_is_new_);
    co_await speeds;
}

void Reconciler::close_pass() {
    context_.keys.record(ports_.dirty_end_ports());
    if (std::exchange(policy_is_new_, false))
        for (const Diagnostic& warning : idle_policy(context_)) context_.report(warning);
    fabric_.dirty.take();
    addresses_.save();
}

// A switch that joins a live fabric is loaded before any route is moved onto it. The way there is then planned again,
// from tables that include its own. Returns whether that is so.
Task<bool> Reconciler::load_new_switches_first() {
    std::vector<SwitchId> dormant = tables_.unfinished();
    if (std::erase_if(dormant, [this](SwitchId id) { return fabric_.is_live(id); }) == 0 || dormant.empty())
        co_return false;
    co_await tables_.finish(dormant);
    fabric_.needs_plan = true;
    context_.agenda.alarm.ring();
    co_return true;
}

// A cable that no live route leads into can be made Active at once, so that routes which move onto it lose nothing.
Task<> Reconciler::open_unused_cables() {
    const Topology& topology = fabric_.topology;
    const auto is_unused = [&](PortRef port) {
        const SwitchId id = topology[port.node].switch_id;
        if (!id || !fabric_.knowledge[id].current) return false;
        if (!fabric_.is_live(id)) return fabric_.installed[id].shares_with(context_.routes->tables[id]);
        const ForwardingTable& table = fabric_.installed[id];
        for (std::size_t index = 0; index < table.block_count(); ++index)
            if (std::ranges::count(table.view(index), port.port) > 0) return false;
        return true;
    };
    std::vector<PortRef> ports = ports_.dirty_linked_ports();
    std::erase_if(ports, [&](PortRef port) {
        const PortRef peer = topology[port].peer;
        return fabric_[port].info.state == wire::PortState::active || !peer || !is_unused(port) || !is_unused(peer);
    });
    if (ports.empty()) co_return;
    co_await lanes_.program();
    co_await ports_.bring_up(ports, PortProgrammer::Tables::may_be_old);
}

void Reconciler::demand(const Demand& demand) {
    if (const auto* read = std::get_if<TableRead>(&demand)) return table_reader_.read(read->node);
    if (const auto* membership = std::get_if<MembershipChange>(&demand)) multicast_.change(*membership);
    if (const auto* alias = std::get_if<AliasChange>(&demand)) aliases_.change(*alias);
    if (std::holds_alternative<DemandsComplete>(demand)) multicast_.take_charge();
    context_.agenda.alarm.ring_after(demand_delay);
}

void Reconciler::complete(Snapshot& snapshot) const {
    snapshot.config = config_in_force(context_);
    snapshot.multicast = std::make_shared<const MulticastTables>(multicast_.installed());
    // These records are about to change. If the short-lived snapshot gets the copies, they leave the heap in one piece.
    if (is_bringing_up_)
        for (const NodeId node : fabric_.dirty.ids()) snapshot.records[node].edit();
}

void Reconciler::reroute() {
    wants_fresh_routing_ = true;
    fabric_.needs_plan = true;
    context_.agenda.alarm.ring();
}

void Reconciler::reconfigure(const Config& before) {
    policy_is_new_ = true;
    if (!take_in_new_config(context_, before)) return;
    has_untried_options_ = true;
    reroute();
}

}  // namespace weft
