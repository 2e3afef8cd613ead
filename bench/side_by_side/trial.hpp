// One manager's way through the steps.
#pragma once

#include <map>

#include "rig.hpp"

namespace weft::bench {

struct Figure {
    std::string text;
    std::optional<double> value;  // none for a failure, and for what does not compare
};

using Figures = std::map<std::string, Figure>;  // by row

struct Contender {
    std::string name;
    std::string program;
    bool is_weft = false;
    bool runs_as_pair = false;
};

namespace row {
inline constexpr const char* bring_up = "Bring-up";
inline constexpr const char* floor = "The wire's time for those SMPs";
inline constexpr const char* memory = "Peak memory at bring-up";
inline constexpr const char* cable = "A leaf's cable fails";
inline constexpr const char* paths = "Path answers a second";
}  // namespace row

Words step_names();
// Those that the steps fill, in order.
Words rows_of(const Words& steps);

// Bring-up comes first in any case. A step that fails says why in its rows, and no later one is run.
Figures run_trial(const Contender& contender, const Topology& topology, const Words& steps, const Timing& timing);

// Computing time and the two bandwidths, or why there are none.
std::string try_engine(const Contender& contender, const Topology& topology, const std::string& engine,
                       const Timing& timing);

inline constexpr std::string_view failed_mark = "**failed**";
std::string failure_text(const std::exception& error);
std::string seconds_text(double seconds);
std::string count_text(double count);

}  // namespace weft::bench
