// Gives a simulated manager an operator's order, and runs the cluster until it is answered.
#pragma once

#include "support/cluster.hpp"

namespace weft::test {

// "done" or the error, and then all that is left and all warnings.
inline std::string text_of(const OrderOutcome& outcome) {
    return fmt::format("{}\n{}\n{}", outcome ? "done" : to_string(outcome.error()), fmt::join(outcome.left, "\n"),
                       fmt::join(outcome.warnings, "\n"));
}

// order(cluster, station, &Manager::order_drain, drain)
template <class Order, class... Arguments>
std::string order(Cluster& cluster, const Station& station, Order give, const Arguments&... arguments) {
    const auto answer = std::make_shared<std::string>();
    (station.manager().*give)(arguments..., [answer](const OrderOutcome& outcome) { *answer = text_of(outcome); });
    return cluster.loop.run_until([&] { return !answer->empty(); }, 5min) ? *answer : "no answer";
}

inline std::string reload(Cluster& cluster, Station& station, Config config) {
    station.config = std::move(config);
    station.manager().reconfigure(std::make_shared<const Config>(station.config));
    return order(cluster, station, &Manager::catch_up);
}

inline std::string troubles_of(const Station& station) {
    return fmt::to_string(fmt::join(station.status().troubles, "\n"));
}

}  // namespace weft::test
