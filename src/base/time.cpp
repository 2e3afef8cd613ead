#include "base/time.hpp"

#include <fmt/format.h>

namespace weft {

std::string readable(Duration duration) {
    const auto shown = [duration](Duration unit, const char* name) {
        const double amount = std::chrono::duration<double>(duration) / unit;
        return fmt::format("{:.{}f} {}", amount, int{amount < 100} + int{amount < 10}, name);
    };
    if (duration < 1ms) return shown(1us, "us");
    return duration < 1s ? shown(1ms, "ms") : shown(1s, "s");
}

}  // namespace weft
