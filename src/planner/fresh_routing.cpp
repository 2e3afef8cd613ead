#include "planner/fresh_routing.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/engines.hpp"

namespace weft {
namespace {

constexpr std::string_view last_resort = "auto";

struct Rejection {
    std::string reason;  // a sentence
    bool only_a_credit_loop = false;
};

Result<VerifiedRoutes, Rejection> try_engine(std::string_view name, const Topology& topology,
                                             const RoutingOptions& options, IncrementalVerifier& verifier) {
    const Engine* engine = find_engine(name);
    if (engine == nullptr) return Rejection{fmt::format("There is no engine named {}.", name)};
    auto routes = engine->route(topology, options);
    if (!routes) return Rejection{fmt::format("{} declines: {}.", engine->name, routes.error().reason)};
    if (routes->backbones.empty() && topology.switches().size() > 0)
        return Rejection{fmt::format("{} leaves multicast no backbone.", engine->name)};

    if (options.progress) options.progress("verifying", 0);
    Verdict verdict = verifier.check(topology, *routes, options.stop);
    if (!is_acceptable(verdict, options))
        return Rejection{fmt::format("{} fails the verifier: {}", engine->name, verdict.faults.front().cause),
                         verdict.has_only_a_credit_loop()};
    if (!verdict.passed())
        routes->warnings.push_back(
            {"W4201",
             fmt::format("The routes of {} are used only because of allow_credit_loops: {}", engine->name,
                         verdict.faults.back().cause),
             "Under load this can stop the fabric. Remove allow_credit_loops, or route with auto."});
    return VerifiedRoutes{*std::move(routes), std::move(verdict)};
}

std::vector<std::string_view> engines_to_try(const RoutingOptions& options) {
    std::vector<std::string_view> names(options.engines.begin(), options.engines.end());
    const bool listed = std::ranges::any_of(names, [](auto name) { return equal_ignoring_case(name, last_resort); });
    if (names.empty() || (!options.no_fallback && !listed)) names.push_back(last_resort);
    return names;
}

}  // namespace

bool is_acceptable(const Verdict& verdict, const RoutingOptions& options) {
    return verdict.passed() || (options.allow_credit_loops && verdict.has_only_a_credit_loop());
}

Result<VerifiedRoutes> route_afresh(const Topology& topology, const RoutingOptions& options,
                                    IncrementalVerifier& verifier) {
    std::string reasons;
    bool looped = false;
    const auto loop_hint = [&] { return looped ? " To accept the risk of deadlock, add allow_credit_loops." : ""; };
    for (const std::string_view name : engines_to_try(options)) {
        auto result = try_engine(name, topology, options, verifier);
        if (!result) {
            reasons += " " + result.error().reason;
            looped = looped || result.error().only_a_credit_loop;
            continue;
        }
        if (Diagnostics& warnings = result->routes.warnings; !reasons.empty())
            warnings.insert(
                warnings.begin(),
                {"W4202", fmt::format("Routed with {}, not as first asked.{}", result->routes.engine, reasons),
                 fmt::format("Mend the cause, or change routing_engine.{}", loop_hint())});
        return *std::move(result);
    }
    return Diagnostic{
        "E4203", fmt::format("The fabric cannot be routed as asked.{}", reasons),
        options.no_fallback
            ? fmt::format("Mend the cause, or remove no_fallback so that auto may route it.{}", loop_hint())
            : "This is a fault in Weft. Please report it, with the output of ibnetdiscover."};
}

}  // namespace weft
