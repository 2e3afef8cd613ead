#include "fabric/host_list.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "fabric/lookup.hpp"
#include "support/fabrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    static const Topology topology = test::generated("fattree2 3 2 2");
    static const NodeNames known(topology);
    if (const auto found = known.find(text); found && found->empty()) std::abort();

    const auto names = expand_host_list(text);
    if (!names || !std::ranges::all_of(*names, suits_slurm)) return 0;
    const auto again = expand_host_list(compress_host_list(*names));
    if (!again || std::set(again->begin(), again->end()) != std::set(names->begin(), names->end())) std::abort();
    const auto in_order = expand_host_list(compress_in_order(*names));
    if (!in_order || *in_order != *names) std::abort();
    return 0;
}
