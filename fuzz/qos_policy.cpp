#include "config/qos/policy.hpp"

#include <cstdlib>

#include "config/files/source.hpp"

using namespace weft;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    Diagnostics found;
    Source source("qos-policy.conf", {reinterpret_cast<const char*>(data), size}, found);
    const QosPolicy policy = read_qos_policy(source, partitions_of({}));
    for (const Diagnostic& diagnostic : found) to_string(diagnostic);
    if (source.has_errors()) return 0;

    const PathQuery query{{{Guid{1}}}, {{Guid{2}}}, 0x1'0000, 7, default_pkey};
    if (policy.level_of(policy.rule_for(query)).sl > Sl{15}) std::abort();
    return 0;
}
