// Fabrics whose hosts have several rails, and the findings of a manager as text.
#pragma once

#include "health/finding.hpp"
#include "support/fabrics.hpp"

namespace weft::test {

// Each of `rails` leaves has one adapter of each of the hosts gpu01 and up, and two cables to each of three spines.
inline Topology railed(unsigned hosts, unsigned rails) {
    Topology topology = generated(fmt::format("fattree2 {} {} 3 2", rails, hosts));
    for (unsigned at = 0; at < hosts * rails; ++at)
        topology.describe(NodeId{at}, fmt::format("gpu{:02} mlx5_{}", (at % hosts) + 1, at / hosts));
    return topology;
}

// One line for each: "warning W7504 The cable from...".
inline std::string lines_of(const health::Findings& findings) {
    std::string text;
    for (const health::Finding& each : findings)
        text += fmt::format("{} {} {}\n", name_of(each.grade), each.code, each.text);
    return text;
}

}  // namespace weft::test
