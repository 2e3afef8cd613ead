// A finding is one thing that the operator should know of the fabric or its manager. Every output that speaks of health
// shows the one list of these, and works nothing out by itself.
#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "health/kinds.hpp"
#include "store/drains.hpp"

namespace weft::health {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

struct Affected {
    std::string name;  // printable
    Guid node;
    PortNum port = no_port;

    bool operator==(const Affected&) const = default;
};

struct Finding {
    std::string id;  // the code and its subject, which stay the same across restarts and managers
    std::string code;
    Grade grade = Grade::warning;
    std::string text, remedy;  // printable
    WallTime since;
    std::vector<Affected> nodes;
    std::vector<std::string> hosts;  // those that are unfit for jobs while it stands
    bool is_of_manager = false;      // and not of the fabric
    bool is_from_master = false;     // a standby repeats it

    // What the operator would accept. For a loss: one end of each cable, to be retired.
    std::vector<GuidPort> lost_cables;
    // For what may be meant so: how far it goes, such as "3 rails". An acceptance holds only while that stays.
    std::string extent;
    std::size_t usual_rails = 0;  // for a host that lacks some

    [[nodiscard]] bool is_fault() const { return grade <= Grade::warning; }
    [[nodiscard]] bool is_loss() const { return !lost_cables.empty(); }
    [[nodiscard]] bool is_acceptable() const { return grade != Grade::accepted && (is_loss() || !extent.empty()); }
    bool operator==(const Finding&) const = default;
};
using Findings = std::vector<Finding>;

Finding make_finding(const Kind& kind, std::string_view subject, std::string_view text);

// "0x0002c90300001234:12", for ids and the journal's keys.
std::string key_of(GuidPort end);

// "1 switch lost, 2 cables down". Empty if none of them is a fault.
std::string summary_of(const Findings& findings);

}  // namespace weft::health
