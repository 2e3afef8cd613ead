#include "sa/policy.hpp"

namespace weft::sa {

std::vector<StandingGroup> standing_groups(const Config& /*config*/) {
    return {{.mgid = {0xFF12'401B'FFFF'0000, Guid{0xFFFF'FFFF}}, .origin = "the default partition"}};
}

PathRule path_rule(const Snapshot& /*snapshot*/, const PathQuestion& /*question*/) { return {}; }

Sl partition_level(const Config& /*config*/, Pkey /*pkey*/) { return {}; }

EndPortId router_for(const Snapshot& /*snapshot*/, std::uint64_t /*prefix*/) { return {}; }

}  // namespace weft::sa
