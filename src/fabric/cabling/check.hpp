// Holds a fabric against a cabling plan, and says what differs and how to mend it. It names no cable that is right.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/diagnostic.hpp"
#include "fabric/cabling/plan.hpp"

namespace weft {

struct NamedPort {
    std::string name;  // the node's, printable
    // None if the topology has never had the node. It may also be a node that has left, or a port that the node lacks.
    NodeId node;
    Guid guid;  // 0 if neither the plan nor the topology has it
    PortNum port;
};

struct NamedCable {
    NamedPort from, to;
    std::string rate;  // empty if the plan gives none
};

// Take the plug out of one port, and put it into another.
struct PlugMove {
    NamedPort from, to;
};

// One thing to mend: a cable, cables that are mixed up with each other, or a whole node with its cables.
struct CablingDifference {
    enum class Kind : std::uint8_t { missing, miswired, unexpected, slow };

    Kind kind = Kind::missing;
    std::string text, remedy;  // printable sentences
    std::vector<NamedCable> planned, found;
    std::vector<PlugMove> moves;  // for what is miswired: the fewest that mend it
    std::size_t line = 0;         // of the plan, or 0
};

// What is not as the plan has it, but is no fault of the cabling.
struct CablingNote {
    // `assumed`: a node that the fabric lacks by that name is taken to be the one that has its cables.
    enum class Kind : std::uint8_t { replaced, renamed, assumed, faster };

    Kind kind = Kind::replaced;
    std::string text;
};

constexpr std::string_view name_of(CablingDifference::Kind kind) {
    return std::array{"missing", "miswired", "unexpected", "slow"}[static_cast<std::size_t>(kind)];
}
constexpr std::string_view name_of(CablingNote::Kind kind) {
    return std::array{"replaced", "renamed", "assumed", "faster"}[static_cast<std::size_t>(kind)];
}

struct CablingReport {
    std::string plan;  // its file
    // Why the plan cannot be held against this fabric, such as a name that fits several nodes. Nothing is judged then.
    Diagnostics errors;
    std::size_t planned_cables = 0, right_cables = 0;
    std::vector<CablingDifference> differences;  // by kind, and then by text
    std::vector<CablingNote> notes;

    [[nodiscard]] bool agrees() const { return errors.empty() && differences.empty(); }
};

// What nodes call themselves, where the topology has the names of the node name map instead. A plan may use either.
using OwnDescriptions = std::vector<std::pair<NodeId, std::string>>;

// A plan's rate is the least that will do, so only a comparison of two fabrics has a use for the faster cables.
enum class FasterCables : std::uint8_t { ignored, noted };

CablingReport check_cabling(const CablingPlan& plan, const Topology& topology, const OwnDescriptions& own = {},
                            FasterCables faster = FasterCables::ignored);

}  // namespace weft
