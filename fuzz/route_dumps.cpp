// Any dump that loads goes on to the verifier and to the engine `file`, since its ports may be any numbers.
#include "dumps/readers.hpp"
#include "support/fabrics.hpp"
#include "verify/traffic.hpp"
#include "verify/verifier.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace weft;
    static const Topology topology = test::parsed(R"(
        Switch 3 "a"
        [1] "b"[2]
        [2] "c"[1]
        [3] "h"[1]
        Switch 3 "b"
        [1] "c"[2]
        [2] "a"[1]
        Switch 3 "c"
        [1] "a"[2]
        [2] "b"[1]
        Hca 1 "h"
        [1] "a"[3])");
    RoutingOptions options;
    if (auto hops = read_hop_matrix({data, size}, "fuzz")) options.stored_hops = std::make_shared<StoredHops>(*hops);
    if (auto tables = read_tables({data, size}, "fuzz")) {
        Routes routes;
        routes.tables = place_tables(topology, *tables, routes.warnings);
        verify(topology, routes);
        measure_link_loads(topology, routes.tables);
        options.stored_tables = std::make_shared<StoredTables>(*tables);
    }
    if (const auto routes = route_from_file(topology, options)) verify(topology, *routes);
    return 0;
}
