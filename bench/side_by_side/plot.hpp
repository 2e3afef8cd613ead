#pragma once

#include <string>
#include <vector>

namespace weft::bench {

struct Curve {
    std::string name, colour;
    std::vector<std::pair<double, double>> points;  // hosts, and a value above 0
};

struct Panel {
    std::string title;
    std::vector<Curve> curves;
};

// The panels side by side as SVG, with both axes logarithmic.
std::string plot(const std::vector<Panel>& panels);

}  // namespace weft::bench
