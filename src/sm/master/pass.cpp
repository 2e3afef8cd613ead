#include "sm/master/pass.hpp"

#include "sm/master/unacknowledged.hpp"

namespace weft::sm {

Task<Pass::Outcome> Pass::run() {
    co_await steps_.virtual_ports().survey();
    if (!addresses_.assign()) co_return Outcome::impossible;
    const bool are_confirmed = co_await observer_.confirm_new_switches();
    if (!are_confirmed) co_return Outcome::unfinished;
    planning_.hold_outs.apply();
    for (const auto& step : steps_) step->begin_pass();
    const bool lfts_are_known = co_await read_lfts();
    if (!lfts_are_known) co_return Outcome::unfinished;

    Transition transition;
    const bool has_plan = co_await plan_and_prepare_ports(transition);
    if (!has_plan) {
        if (!planning_.take_wish_to_retry() && agenda_.empty()) co_return Outcome::impossible;
        agenda_.alarm.ring();
        co_return Outcome::unfinished;
    }
    const bool is_installed = co_await install_routes(transition);
    if (!is_installed) {
        fabric_.needs_plan = true;
        co_return Outcome::unfinished;
    }
    for (const auto& step : steps_) co_await step->after_routes();

    // A host asks the SA as soon as its port is Active.
    if (!fabric_.reregister.empty()) publish_(true);
    co_await steps_.port_info().bring_up();
    const std::function<void()> publish_early = [this] { publish_(true); };
    const bool has_virtual_ports_up = co_await steps_.virtual_ports().bring_up(publish_early);
    publish_(false);

    for (const auto& step : steps_) step->end_pass();
    fabric_.dirty.take();
    addresses_.save();
    if (planning_.jobs.has_old_records() && switches_behind_routing(subnet_).empty()) planning_.jobs.drop_old_records();
    planning_.jobs.end_pass();
    co_return planning_.resume_cancelled_plan() || !has_virtual_ports_up ? Outcome::unfinished : Outcome::complete;
}

// A plan starts from what the switches hold. False if that is not known yet.
Task<bool> Pass::read_lfts() {
    const bool has_read_some = co_await steps_.lft().read_unknown_tables();
    if (has_read_some && !wanted_.routes) addresses_.add_stand_ins();
    if (awaits_a_switch()) co_return false;
    for (const auto& step : steps_) co_await step->before_plan(planning_.planner());
    if (!fabric_.needs_plan) co_return true;
    co_return co_await steps_.lft().block_routes_through_silent_switches();
}

// Whether a switch has just failed for the first time. Its LFT is in doubt until it answers a ping, or fails that too.
bool Pass::awaits_a_switch() const {
    if (!devices_.quarantine.awaits_a_retry()) return false;
    for (const SwitchId id : fabric_.topology.switches())
        if (fabric_.topology[id].present && !devices_.is_usable(id) &&
            !devices_.quarantine.is_faulty(fabric_.target_of(id)))
            return true;
    return false;
}

// The routes are computed on another thread while the ports get their keys and LIDs.
Task<bool> Pass::plan_and_prepare_ports(Transition& transition) {
    const Task<bool> planned = planning_.plan(transition);
    const DirtyPorts ports{dirty_end_ports(fabric_), dirty_linked_ports(fabric_)};
    for (const auto& step : steps_) co_await step->prepare_ports(ports);
    co_return co_await planned;
}

// False if the transition must be planned again, from what the switches have acknowledged by now.
Task<bool> Pass::install_routes(const Transition& transition) {
    const bool has_loaded_some = co_await steps_.lft().load_new_switches();
    if (has_loaded_some) {
        agenda_.alarm.ring();
        co_return false;
    }
    const bool opens_cables = !steps_.port_info().unused_cables().empty();
    for (const auto& step : steps_) co_await step->before_routes(opens_cables);
    if (opens_cables) co_await steps_.port_info().open_unused_cables();
    if (fabric_.needs_plan) co_return false;

    if (waits(transition) && !blanks(transition))
        for (const auto& step : steps_) co_await step->before_slow_transition();
    const bool is_followed = co_await steps_.lft().follow(transition);
    if (!is_followed) co_return false;
    co_await steps_.lft().finish();
    co_return true;
}

}  // namespace weft::sm
