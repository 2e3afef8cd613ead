#include "routing/engines.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/option_checks.hpp"

namespace weft {

Result<Routes, Refusal> Engine::route(const Topology& topology, const RoutingOptions& options) const {
    Result<Routes, Refusal> routes = compute(topology, options);
    if (!routes) return routes;
    routes->engine = name;
    std::ranges::move(check_options(*this, topology, options), std::back_inserter(routes->warnings));
    return routes;
}

std::span<const Engine> engines() {
    using enum EngineOption;
    static const std::vector<Engine> table{
        // name, summary, function, options read, repairable
    };
    return table;
}

const Engine* find_engine(std::string_view name) {
    const auto all = engines();
    const auto found =
        std::ranges::find_if(all, [&](const Engine& engine) { return equal_ignoring_case(engine.name, name); });
    return found == all.end() ? nullptr : &*found;
}

}  // namespace weft
