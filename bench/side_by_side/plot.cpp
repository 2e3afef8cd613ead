#include "plot.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "trial.hpp"

namespace weft::bench {
namespace {

constexpr double panel_width = 330, panel_height = 300;

struct Axis {
    double low, high, from, to;

    double operator()(double value) const {
        return from + ((to - from) * std::log(value / low) / std::log(high / low));
    }
};

std::string label(double x, double y, std::string_view anchor, std::string_view text, std::string_view fill = "#333") {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y, anchor, fill, text);
}

std::string draw(const Curve& curve, const Axis& x, const Axis& y) {
    std::string line, dots;
    for (const auto& [hosts, value] : curve.points) {
        line += fmt::format("{:.1f},{:.1f} ", x(hosts), y(value));
        dots += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", x(hosts), y(value), curve.colour);
    }
    return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='2'/>\n{}", line, curve.colour,
                       dots);
}

std::string draw(const Panel& panel) {
    std::set<double> sizes, values;
    for (const Curve& curve : panel.curves)
        for (const auto& [hosts, value] : curve.points) {
            sizes.insert(hosts);
            values.insert(value);
        }
    if (values.empty()) return {};
    const int lowest = static_cast<int>(std::floor(std::log10(*values.begin())));
    const int highest = static_cast<int>(std::floor(std::log10(*values.rbegin()))) + 1;
    const Axis x{*sizes.begin() / 1.15, *sizes.rbegin() * 1.15, 50, panel_width - 12};
    const Axis y{std::pow(10, lowest), std::pow(10, highest), panel_height - 46, 56};

    const double middle = (x.from + x.to) / 2;
    std::string svg = "<g font-size='13' font-weight='bold'>" + label(middle, 20, "middle", panel.title) + "</g>\n" +
                      label(middle, panel_height - 10, "middle", "Hosts");
    for (int power = lowest; power <= highest; ++power) {
        const double value = std::pow(10, power);
        svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>\n", x.from, y(value), x.to) +
               label(x.from - 6, y(value) + 4, "end", fmt::format("{:g}", value));
    }
    for (const double hosts : sizes) svg += label(x(hosts), y.from + 17, "middle", count_text(hosts));
    double place = middle - (40 * static_cast<double>(panel.curves.size() + 1));
    for (const Curve& curve : panel.curves)
        svg += draw(curve, x, y) + label(place += 80, 40, "middle", "● " + curve.name, curve.colour);
    return svg;
}

}  // namespace

std::string plot(const std::vector<Panel>& panels) {
    std::string svg = fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='11'>\n<rect width='{0}' height='{1}' fill='white'/>\n",
        panel_width * static_cast<double>(panels.size()), panel_height);
    double left = -panel_width;
    for (const Panel& panel : panels)
        svg += fmt::format("<g transform='translate({})'>\n{}</g>\n", left += panel_width, draw(panel));
    return svg + "</svg>\n";
}

}  // namespace weft::bench
