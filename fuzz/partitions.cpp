#include "config/partitions/policy.hpp"

#include <algorithm>
#include <cstdlib>

#include "config/files/source.hpp"
#include "config/partitions/chosen_keys.hpp"

using namespace weft;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    Diagnostics found;
    Source source("partitions.conf", {reinterpret_cast<const char*>(data), size}, found);
    const PartitionPolicy policy = read_partitions(source, size % 2 == 0);
    for (const Diagnostic& diagnostic : found) to_string(diagnostic);
    read_policy_text("partitions.applied", source.text(), found);
    if (source.has_errors()) return 0;

    // The record of it gives the same keys again.
    const PartitionPolicy again = read_policy_text("partitions.applied", policy.text(), found);
    if (std::ranges::any_of(policy.partitions(), &Partition::key_was_chosen) &&
        !std::ranges::equal(policy.partitions(), again.partitions(), {}, &Partition::pkey, &Partition::pkey))
        std::abort();

    // Whatever the file says, the manager can reach every port.
    const auto manager = policy.entitlement({.guid = Guid{1}, .is_manager = true}, false).keys;
    const auto host = policy.entitlement({.guid = Guid{2}}, false).keys;
    if (std::ranges::count(manager, default_pkey) != 1 || std::ranges::count(host, default_pkey, &Pkey::full) != 1)
        std::abort();
    return 0;
}
