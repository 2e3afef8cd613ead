// The journal's records of health/, as a disk or a peer may bring them: none may do harm.
#include <cstdlib>

#include "health/memory/acceptances.hpp"
#include "health/memory/seen_fabric.hpp"
#include "health/memory/stored_findings.hpp"
#include "health/report.hpp"
#include "support/fabrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    static const Topology topology = test::generated("fattree2 3 2 2");
    static const std::vector<store::Edit> sound = health::SeenFabric({}).observe(topology);

    // The first byte chooses a node, and the rest is laid over its record.
    if (size == 0) return 0;
    std::vector<store::Record> records;
    records.reserve(sound.size());
    for (const store::Edit& edit : sound) records.push_back({edit.key, edit.value.value_or("")});
    std::string& damaged = records[data[0] % records.size()].value;
    damaged.resize(std::max(damaged.size(), size - 1));
    for (std::size_t at = 1; at < size; ++at) damaged[at - 1] = static_cast<char>(damaged[at - 1] ^ data[at]);

    health::SeenFabric seen(records);
    const health::KnownFabric before(seen.whole());
    seen.observe(topology);
    if (!seen.observe(topology).empty()) std::abort();

    const std::vector<store::Record> any{{"W7504:1", std::string(reinterpret_cast<const char*>(data), size)}};
    const health::FindingList findings(health::findings_in(any));
    std::ignore = health::Acceptances(any).outdated(before.topology, topology, {&findings.all});
    std::ignore = health::CableVerdicts(any, {}).records();
    return 0;
}
