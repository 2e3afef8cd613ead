#include <cstdlib>

#include "config/cabling/plan_file.hpp"
#include "fabric/cabling/check.hpp"
#include "support/fabrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    static const Topology fabric = test::generated("fattree2 3 2 2");
    if (const auto plan = read_cabling_plan(text, "plan")) std::ignore = check_cabling(*plan, fabric);

    // Whatever the nodes call themselves, a fabric agrees with its own export.
    Topology named = fabric;
    std::string_view rest = text;
    for (const NodeId id : named.nodes()) {
        if (rest.empty()) break;
        const std::string_view description = rest.substr(0, std::min<std::size_t>(rest.find('\n'), 64));
        named.describe(id, std::string(description));
        rest.remove_prefix(std::min(rest.size(), description.size() + 1));
    }
    const auto exported = read_cabling_plan(write_cabling_plan(plan_of(named)), "export");
    if (!exported || !check_cabling(*exported, named).agrees()) std::abort();
    return 0;
}
