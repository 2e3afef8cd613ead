#include "sa/query/selectors.hpp"

namespace weft::sa {
namespace {

using wire::Selector;

// Whether `value` compares with `wanted` as the selector demands.
constexpr bool satisfies(unsigned value, Selector selector, unsigned wanted) {
    switch (selector) {
        case Selector::greater_than: return value > wanted;
        case Selector::less_than: return value < wanted;
        case Selector::exactly: return value == wanted;
        default: return true;
    }
}

// The greatest value up to `limit` that the selector could accept.
unsigned lowered(unsigned limit, Selector selector, unsigned wanted) {
    if (selector == Selector::exactly) return std::min(limit, wanted);
    if (selector == Selector::less_than && wanted > 0) return std::min(limit, wanted - 1);
    return limit;
}

}  // namespace

wire::Rate rate_code_within(std::uint32_t megabits) {
    static constexpr auto slowest_first = [] {
        std::array<wire::Rate, wire::rate_megabits.size() - 1> rates{};  // code 0 stands for code 1 too
        for (std::size_t at = 1; at < rates.size(); ++at) rates[at] = static_cast<wire::Rate>(at + 1);
        std::ranges::sort(rates, {}, wire::megabits_of);
        return rates;
    }();
    return *(std::ranges::upper_bound(slowest_first, megabits, {}, wire::megabits_of) - 1);
}

bool Selectors::accept(const Limits& values) const {
    return satisfies(static_cast<unsigned>(values.mtu), mtu.selector, static_cast<unsigned>(mtu.value)) &&
           satisfies(values.megabits, rate.selector, wire::megabits_of(rate.value)) &&
           satisfies(values.packet_life, packet_life.selector, packet_life.value);
}

std::optional<Limits> Selectors::fit(Limits limits, const Config& config) const {
    limits.mtu =
        static_cast<Mtu>(lowered(static_cast<unsigned>(limits.mtu), mtu.selector, static_cast<unsigned>(mtu.value)));
    limits.megabits = lowered(limits.megabits, rate.selector, wire::megabits_of(rate.value));
    limits.megabits = wire::megabits_of(config.original_rates_only ? wire::rate_within(limits.megabits, true)
                                                                   : rate_code_within(limits.megabits));
    limits.packet_life = lowered(limits.packet_life, packet_life.selector, packet_life.value);
    if (!is_valid(limits.mtu) || limits.megabits == 0 || !accept(limits)) return std::nullopt;
    return limits;
}

}  // namespace weft::sa
