// What every endpoint that changes something shares: it logs who asked, waits for the order, and words the answer.
#pragma once

#include <functional>
#include <string>

#include "api/endpoints/json.hpp"
#include "base/log.hpp"
#include "perf/performance_manager.hpp"
#include "snapshot/manager_control.hpp"

namespace weft::api {

// An action under way. Make it once all parameters have been read, since it logs who asked for what.
class Action {
public:
    // One that comes many times a second, and of which the manager tells anyway, is logged only for debugging.
    Action(const Call& call, const std::string& what, Severity severity = Severity::info);

    // `give` hands the manager the order, with the callback for its outcome. Throws Refused unless it is done in full.
    void order(const std::function<void(ManagerControl&, OrderCompletion)>& give);
    void order_counters(
        const std::function<void(perf::PerformanceManager&, perf::PerformanceManager::Completion)>& give) const;
    void warn(const Diagnostics& warnings);

    [[nodiscard]] Response done(const std::string& message, const std::vector<LongArray>& long_arrays = {},
                                const Json& more_fields = Json::object()) const;

private:
    const Call& call_;
    Duration limit_;
    Mentions about_;  // what the parameter `target` names
    Diagnostics warnings_;
    Instant began_ = std::chrono::steady_clock::now();
};

}  // namespace weft::api
