#include "api/endpoints/action.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "fabric/lookup.hpp"
#include "fabric/mentions.hpp"

namespace weft::api {
namespace {

// Empty if the target is not on the fabric. The event is then found by its text.
Mentions mentions_of_target(const Call& call) {
    const auto snapshot = call.has("target") ? call.status().snapshot : nullptr;
    if (!snapshot) return {};
    const auto places = look_up_all(*snapshot->topology, call.text("target"));
    return places ? mentions_at(*snapshot->topology, *places) : Mentions{};
}

}  // namespace

Action::Action(const Call& call, const std::string& what, Severity severity)
    : call_(call),
      limit_(std::chrono::seconds(call.number("timeout", 1, 600).value_or(60))),
      about_(mentions_of_target(call)) {
    if (severity == Severity::debug)
        call.sources.log.debug("Asked by {} to {}.", call.request.caller, what);
    else
        call.sources.log.info(about_, "Asked by {} to {}.", call.request.caller, what);
}

void Action::order(const std::function<void(ManagerControl&, OrderCompletion)>& give) {
    const auto outcome =
        call_.await<OrderOutcome>([&](const auto& finish) { give(call_.sources.manager, finish); }, limit_);
    warn(outcome.warnings);
    if (outcome) return;
    call_.sources.log.info(about_, "That was not done: {}", outcome.error().cause);
    Diagnostics details = outcome.left;
    details.insert(details.end(), warnings_.begin(), warnings_.end());
    throw Refused{409, outcome.error(), details};
}

void Action::order_counters(
    const std::function<void(perf::PerformanceManager&, perf::PerformanceManager::Completion)>& give) const {
    if (call_.await<bool>([&](const auto& finish) { give(call_.sources.counters, finish); }, limit_)) return;
    throw Refused{409,
                  {"E8215", "the counters were not read: sweeps are off, or this manager is not the master.",
                   "Look at `weft status`. `weft counters on` starts the sweeps."}};
}

void Action::warn(const Diagnostics& warnings) {
    for (const Diagnostic& warning : warnings)
        if (std::ranges::none_of(warnings_,
                                 [&](const Diagnostic& said) { return to_string(said) == to_string(warning); }))
            warnings_.push_back(warning);
}

Response Action::done(const std::string& message, const std::vector<LongArray>& long_arrays,
                      const Json& more_fields) const {
    Json object{{"message", printable(message)},
                {"seconds", in_seconds(std::chrono::steady_clock::now() - began_)},
                {"warnings", array_of(warnings_, diagnostic_json)}};
    object.update(more_fields);
    return answer_with(object, long_arrays);
}

}  // namespace weft::api
