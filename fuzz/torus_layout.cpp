#include <cstdint>
#include <cstdlib>

#include "routing/engines.hpp"
#include "routing/engines/torus/layout.hpp"
#include "support/fabrics.hpp"
#include "verify/verifier.hpp"

// Whatever layout is accepted must then route a real torus safely, or be declined.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    static const Topology topology = test::generated("torus 5x3 1");
    Result<TorusLayout> layout = read_torus_layout({reinterpret_cast<const char*>(data), size}, "fuzz");
    if (!layout) return 0;

    // Small numbers stand for the fabric's switches, whose GUIDs a fuzzer would not find.
    const auto to_switch = [](Guid& guid) { guid = topology.node_of(SwitchId{guid.value() % 15}).guid; };
    for (TorusSeed& seed : layout->seeds) {
        to_switch(seed.origin);
        for (auto& [heading, guid] : seed.neighbours) to_switch(guid);
    }
    const RoutingOptions options{.qos = true, .torus = std::make_shared<TorusLayout>(*std::move(layout))};
    const auto routes = find_engine("torus-2QoS")->route(topology, options);
    if (routes && !verify(topology, *routes).passed()) std::abort();
    return 0;
}
