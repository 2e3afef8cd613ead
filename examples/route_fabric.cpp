// Routes a generated fabric with one of Weft's engines, and has the verifier judge the result.
#include <weft/fabric/generate.hpp>
#include <weft/fabric/missing_lids.hpp>
#include <weft/routing/engines.hpp>
#include <weft/verify/verifier.hpp>

namespace {

template <class Reason>
int fail(const Reason& reason) {
    fmt::print(stderr, "{}\n", reason);
    return 1;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return fail("Usage: route_fabric RECIPE ENGINE, as in: route_fabric 'fattree3 8' auto");

    auto topology = weft::generate_fabric(argv[1]);
    if (!topology) return fail(topology.error());
    if (const auto assigned = weft::assign_missing_lids(*topology); !assigned) return fail(assigned.error());

    const weft::Engine* engine = weft::find_engine(argv[2]);
    if (engine == nullptr) return fail("There is no such engine.");
    const auto routes = engine->route(*topology, {});
    if (!routes) return fail(routes.error().reason);

    const weft::Verdict verdict = weft::verify(*topology, *routes);
    if (!verdict.passed()) return fail(verdict.faults.front());
    fmt::print("{} switches are routed. Every route arrives, and none can deadlock.\n", topology->switches().size());
}
