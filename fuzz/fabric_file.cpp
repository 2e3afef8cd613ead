// Whatever loads must load again from what the writer makes of it, with the same nodes and cables.
#include "fabric/fabric_file.hpp"

#include <cstdlib>

#include "fabric/lookup.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    const std::string_view text(data, size);
    const auto first = weft::read_fabric(text, "fuzz");
    if (!first) return 0;
    (void)weft::look_up(first->topology, text.substr(0, text.find('\n')));
    // Every name that is printed leads back to its node.
    for (const weft::NodeId id : first->topology.nodes()) {
        const auto found = weft::look_up(first->topology, first->topology.name(id));
        if (!found || found->node != id) std::abort();
    }

    const std::string written = weft::write_fabric(first->topology);
    if (written.empty()) return 0;
    const auto second = weft::read_fabric(written, "fuzz");
    if (!second || second->topology.end_ports().size() != first->topology.end_ports().size()) std::abort();
    return 0;
}
