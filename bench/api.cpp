// What the large answers cost at 11,664 hosts, up to where they would enter the socket.
#include <benchmark/benchmark.h>

#include "support/simulated_api.hpp"

namespace weft {
namespace {

void answer(benchmark::State& state, const api::Request& request) {
    static test::SimulatedApi daemon("fattree3 36");
    std::size_t bytes = 0;
    for ([[maybe_unused]] auto round : state) {
        const api::Response response = daemon.responder.answer(request);
        if (response.status != 200) return state.SkipWithError(response.body.c_str());
        bytes = response.body.size();
        if (response.stream)
            while (const auto piece = response.stream()) bytes += piece->size();
    }
    state.counters["megabytes"] = static_cast<double>(bytes) / 1e6;
}

const auto registered = [] {
    const std::vector<api::Request> requests{{"GET", "/v1/status"},
                                             {"GET", "/metrics"},
                                             {"GET", "/v1/map"},
                                             {"GET", "/v1/links"},
                                             {"GET", "/v1/nodes", {{"search", "node1"}, {"limit", "20"}}},
                                             {"GET", "/v1/counters", {{"sort", "load"}, {"limit", "20"}}},
                                             {"GET", "/v1/path", {{"from", "node00001"}, {"to", "node11000"}}}};
    for (const api::Request& request : requests)
        benchmark::RegisterBenchmark(request.path.c_str(), answer, request)->Unit(benchmark::kMillisecond);
    return true;
}();

}  // namespace
}  // namespace weft
