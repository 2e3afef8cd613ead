// The POST endpoints. Each passes an order to the manager or the performance manager, and answers when that is done.
#include "api/endpoints/action.hpp"
#include "api/endpoints/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "config/load.hpp"
#include "perf/performance_manager.hpp"
#include "snapshot/manager_control.hpp"

namespace weft::api {
namespace {

Refused only_in_weftd(std::string_view what) {
    return {409, {"E8216", fmt::format("this manager has no {}.", what), "Only weftd has."}};
}

}  // namespace

Response post_sweep(const Call& call) {
    const bool forget = call.flag("forget").value_or(false);
    Action action(call, forget ? "sweep, and forget the cables that are down" : "sweep");
    std::exception_ptr refusal;
    try {
        action.order([](ManagerControl& manager, const auto& done) { manager.order_sweep(done); });
    } catch (const Refused&) {
        refusal = std::current_exception();
    }
    // This also brings `weft host` up to date. The cables are retired even if the sweep was done only in part.
    if (const auto report = call.health(); forget && report->survey) {
        health::Findings losses = report->findings->all;
        std::erase_if(losses, [](const health::Finding& each) { return !each.is_fault() || !each.is_loss(); });
        action.order(
            [&](ManagerControl& manager, const auto& done) { manager.order_acceptance(acceptance_of(losses), done); });
    }
    if (refusal) std::rethrow_exception(refusal);
    return action.done("The whole fabric has been read, with every table, and is now as it should be.");
}

Response post_reload(const Call& call) {
    if (!call.sources.reload) throw only_in_weftd("files to read");
    Action action(call, "reload");
    const bool inherited = call.status().inherits_policy;
    const auto reloaded = call.sources.reload();
    if (!reloaded) {
        Diagnostics details = reloaded.error();
        details.pop_back();
        throw Refused{409, reloaded.error().back(), details};
    }
    action.warn(reloaded->warnings);
    // Wait for the fabric even if no file has changed: an earlier reload may have been done only in part.
    action.order([](ManagerControl& manager, const auto& done) { manager.catch_up(done); });
    if (std::ranges::count(reloaded->warnings, needs_a_restart, &Diagnostic::code) > 0)
        throw Refused{409,
                      {"E8219", "some of the new settings are not in force. All others are.",
                       "Restart the manager, or change them back."},
                      reloaded->warnings};
    const wire::SmState state = call.status().state;
    if (!reloaded->config && !(inherited && state == wire::SmState::master)) return action.done("No file has changed.");
    if (state == wire::SmState::master) return action.done("The new configuration is in force.");
    return action.done(fmt::format("This manager has the new configuration. It is {}, so the fabric has the master's.",
                                   to_string(state)));
}

Response post_priority(const Call& call) {
    const auto priority = static_cast<std::uint8_t>(call.number("value", 0, 15).value_or(0));
    Action action(call, fmt::format("take priority {}", priority));
    action.order([&](ManagerControl& manager, const auto& done) { manager.set_priority(priority, done); });
    return action.done(
        fmt::format("This manager has priority {}, and is {}.", priority, to_string(call.status().state)));
}

Response post_sweeping(const Call& call) {
    const bool enabled = call.flag("enabled").value_or(true);
    Action action(call, enabled ? "turn sweeps on" : "turn sweeps off");
    action.order([&](ManagerControl& manager, const auto& done) { manager.set_sweeping(enabled, done); });
    return action.done(enabled ? "Sweeps are on." : "Sweeps are off. Faults are not repaired until they are on again.");
}

Response post_log_level(const Call& call) {
    constexpr std::array<std::uint8_t, 3> masks{0x01, 0x03, 0x07};
    const std::uint8_t flags = parse_number(call.text("level"))
                                   ? call.number("level", 0, 255).value_or(0)
                                   : masks.at(call.choice("level", {"warning", "info", "debug"}).value_or(1));
    if (!call.sources.set_log_flags) throw only_in_weftd("log file");
    const Action action(call, fmt::format("log with the flags {:#04x}", flags));
    call.sources.set_log_flags(flags);
    return action.done(fmt::format("The log flags are {:#04x}.", flags));
}

Response post_counter_sweep(const Call& call) {
    std::ignore = call.view_with_counters();
    const Action action(call, "read the counters");
    action.order_counters([](auto& counters, const auto& done) { counters.sweep(done); });
    const perf::SweepStatistics sweep = call.sources.counters.report()->last_sweep;
    return action.done(fmt::format("Read {} of {}.", fmt::group_digits(sweep.ports - sweep.silent - sweep.refused),
                                   counted(sweep.ports, "port")));
}

Response post_counter_settings(const Call& call) {
    const auto enabled = call.flag("enabled");
    const auto interval = call.number("interval", 1, 65535);
    const Action action(call, "change how counters are read");
    if (interval)
        action.order_counters(
            [&](auto& counters, const auto& done) { counters.set_interval(std::chrono::seconds(*interval), done); });
    if (enabled) action.order_counters([&](auto& counters, const auto& done) { counters.enable(*enabled, done); });
    const auto report = call.sources.counters.report();
    return action.done(report->enabled ? fmt::format("Counters are read every {} s.", report->interval.count())
                                       : "Counters are not read.");
}

Response post_counter_clearing(const Call& call) {
    using perf::PerformanceManager;
    constexpr std::array clearings{
        std::pair(&PerformanceManager::clear_totals, "counter totals"),
        std::pair(&PerformanceManager::forget_redirections, "redirections of counter queries"),
        std::pair(&PerformanceManager::forget_absent_nodes, "counters of absent nodes")};
    const auto clearing = clearings.at(call.choice("what", {"totals", "redirections", "absent"}).value_or(0));
    const Action action(call, fmt::format("forget the {}", clearing.second));
    action.order_counters([&](auto& counters, const auto& done) { (counters.*clearing.first)(done); });
    return action.done(fmt::format("The {} are forgotten.", clearing.second));
}

}  // namespace weft::api
