// What `weft cabling check` does at 11,664 hosts, from the texts that it reads to the JSON that it prints from.
#include "api/endpoints/cabling.hpp"

#include <benchmark/benchmark.h>

#include <nlohmann/json.hpp>

#include "config/cabling/plan_file.hpp"
#include "support/simulated_api.hpp"

namespace weft {
namespace {

constexpr const char* recipe = "fattree3 36";

// With two cables crossed on every tenth switch.
Topology miswired() {
    Topology topology = test::generated(recipe);
    for (const SwitchId id : topology.switches()) {
        if (id.value() % 10 != 0) continue;
        const PortRef one{topology[id].node, PortNum{1}}, other{topology[id].node, PortNum{20}};
        const Port first = topology[one], second = topology[other];
        topology.connect(one, second.peer, second.link);
        topology.connect(other, first.peer, first.link);
    }
    return topology;
}

std::size_t check(const std::string& plan, const std::string& fabric) {
    const CablingReport report =
        check_cabling(*read_cabling_plan(plan, "plan"), read_fabric(fabric, "fabric")->topology);
    benchmark::DoNotOptimize(api::cabling_json(report));
    return report.differences.size();
}

void against_a_file(benchmark::State& state, bool is_csv) {
    const Topology planned = test::generated(recipe);
    const std::string plan = is_csv ? write_cabling_plan(plan_of(planned)) : write_fabric(planned);
    const std::string fabric = write_fabric(miswired());
    for ([[maybe_unused]] auto round : state) state.counters["differences"] = static_cast<double>(check(plan, fabric));
}
BENCHMARK_CAPTURE(against_a_file, csv, true)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(against_a_file, ibnetdiscover, false)->Unit(benchmark::kMillisecond);

// The daemon's part too, but for the socket.
void against_the_daemon(benchmark::State& state) {
    static test::SimulatedApi daemon(recipe);
    const std::string plan = write_cabling_plan(plan_of(miswired()));
    for ([[maybe_unused]] auto round : state) {
        const api::Response response = daemon.responder.answer({"GET", "/v1/cabling/fabric"});
        if (response.status != 200) return state.SkipWithError(response.body.c_str());
        const std::string fabric = nlohmann::json::parse(response.body).at("fabric");
        state.counters["differences"] = static_cast<double>(check(plan, fabric));
    }
}
BENCHMARK(against_the_daemon)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
