// Asks a simulated daemon for its findings as they are now.
#pragma once

#include "support/cluster.hpp"

namespace weft::test {

inline std::shared_ptr<const health::Report> health_report(Cluster& cluster, const Station& station) {
    const auto answer = std::make_shared<std::shared_ptr<const health::Report>>();
    station.daemon->health().refresh([answer](auto report) { *answer = std::move(report); });
    if (!cluster.loop.run_until([&] { return *answer != nullptr; }, 1s)) throw std::runtime_error("no report came");
    return *answer;
}

}  // namespace weft::test
