// torus-2QoS.conf, and its reader. The file gives the sizes of the torus and fixes its coordinates, so that they, and
// the SLs that follow from them, stay the same whatever fails.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "routing/engines/mesh/mesh.hpp"

namespace weft {

// A switch and its neighbours, which fix the directions of the axes and where their datelines are.
struct TorusSeed {
    Guid origin;
    std::vector<std::pair<Heading, Guid>> neighbours;
    // How far coordinate 0 is from the origin. A dateline lies between the last coordinate and 0.
    std::array<int, 3> datelines{};
    std::size_t line = 0;

    // The line does not count.
    bool operator==(const TorusSeed& other) const;
};

struct TorusLayout {
    std::string file;
    std::vector<Axis> axes;  // x, y and z
    // The first seed whose switches and cables are all present is used.
    std::vector<TorusSeed> seeds;
    // The order in which a switch's hosts are dealt out over parallel cables. Ports that are not listed come last.
    std::vector<PortNum> port_order;
    // The most missing parts that a warning names.
    std::size_t max_changes = 32;

    // Whether the two give the same routes: `file` and `max_changes` do not count.
    bool operator==(const TorusLayout& other) const;
};

// `file` is for messages.
Result<TorusLayout> read_torus_layout(std::string_view text, const std::string& file);

}  // namespace weft
