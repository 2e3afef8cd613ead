#include "congestion/attributes.hpp"

#include <algorithm>

namespace weft::congestion {
namespace {

wire::CctEntry entry_of(CctDelay delay) { return {delay.shift, delay.multiplier}; }

}  // namespace

Attributes::Attributes(const CongestionOptions& options)
    : switch_setting{.control_map = options.switch_control_map,
                     .victim_mask = options.victim_mask,
                     .credit_mask = options.credit_mask,
                     .threshold = options.threshold,
                     .packet_size = options.packet_size,
                     .starvation_threshold = options.starvation_threshold,
                     .starvation_return_delay = entry_of(options.starvation_return_delay),
                     .marking_rate = options.marking_rate},
      adapter_setting{.port_control = options.port_control, .control_map = options.sl_control_map} {
    for (std::size_t sl = 0; sl < adapter_setting.entries.size(); ++sl)
        adapter_setting.entries[sl] = {options.ccti_timer[sl], static_cast<std::uint8_t>(options.ccti_increase[sl]),
                                       static_cast<std::uint8_t>(options.trigger_threshold[sl]),
                                       static_cast<std::uint8_t>(options.ccti_min[sl])};

    constexpr std::size_t size = wire::CctBlock::size;
    const std::size_t limit = std::max<std::size_t>(options.table.size(), 1) - 1;
    table.assign((limit / size) + 1, {.ccti_limit = static_cast<std::uint16_t>(limit)});
    for (std::size_t index = 0; index < options.table.size(); ++index)
        table[index / size].entries[index % size] = entry_of(options.table[index]);
}

bool holds(const wire::SwitchCongestionSetting& held, const wire::SwitchCongestionSetting& wanted, std::size_t ports) {
    wire::SwitchCongestionSetting after = after_set(held, wanted);
    after.control_map = held.control_map;
    return with_ports_below(ports, after) == with_ports_below(ports, held);
}

bool holds(const wire::CaCongestionSetting& held, const wire::CaCongestionSetting& wanted) {
    wire::CaCongestionSetting after = after_set(held, wanted);
    after.control_map = held.control_map;
    return after == held;
}

bool holds(const wire::CctBlock& held, const wire::CctBlock& wanted, std::size_t block) {
    constexpr std::size_t size = wire::CctBlock::size;
    const std::size_t used = std::min(size, std::size_t{wanted.ccti_limit} + 1 - (block * size));
    return held.ccti_limit == wanted.ccti_limit &&
           std::ranges::equal(std::span(held.entries).first(used), std::span(wanted.entries).first(used),
                              [](const wire::CctEntry& one, const wire::CctEntry& other) { return one == other; });
}

}  // namespace weft::congestion
