#include "base/link.hpp"

#include <array>

#include "base/text.hpp"

namespace weft {
namespace {

struct SpeedFacts {
    std::string_view name;
    std::uint32_t lane_megabits;
};

// In the order of Speed.
constexpr std::array<SpeedFacts, 9> speeds{{{"SDR", 2'500},
                                            {"DDR", 5'000},
                                            {"QDR", 10'000},
                                            {"FDR10", 10'000},
                                            {"FDR", 14'000},
                                            {"EDR", 25'000},
                                            {"HDR", 50'000},
                                            {"NDR", 100'000},
                                            {"XDR", 200'000}}};

}  // namespace

std::uint32_t LinkRate::megabits() const {
    return static_cast<std::uint32_t>(width) * speeds[static_cast<std::size_t>(speed)].lane_megabits;
}

std::string to_string(LinkRate rate) {
    return fmt::format("{}x{}", static_cast<int>(rate.width), speeds[static_cast<std::size_t>(rate.speed)].name);
}

std::optional<LinkRate> parse_link_rate(std::string_view text) {
    const std::size_t cross = text.find_first_of("xX");
    if (cross == std::string_view::npos) return std::nullopt;
    const auto lanes = parse_number(text.substr(0, cross));
    for (const Width width : {Width::x1, Width::x2, Width::x4, Width::x8, Width::x12})
        for (std::size_t speed = 0; speed < speeds.size(); ++speed)
            if (lanes == static_cast<unsigned>(width) &&
                equal_ignoring_case(text.substr(cross + 1), speeds[speed].name))
                return LinkRate{width, static_cast<Speed>(speed)};
    return std::nullopt;
}

}  // namespace weft
