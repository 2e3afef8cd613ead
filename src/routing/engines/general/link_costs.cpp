#include "routing/engines/general/link_costs.hpp"

#include <algorithm>

namespace weft {

LinkCosts::LinkCosts(const SwitchGraph& graph) {
    double total_rate = 0;
    for (const ChannelId channel : graph.channels()) total_rate += graph[channel].megabits;
    std::uint32_t turn_count = 0;
    for (const ChannelId channel : graph.channels()) {
        const NumberRange<ChannelId> onward = graph.channels(graph[channel].to);
        const double rate = std::max(graph[channel].megabits, 1U);
        channels_.add({.slowness = static_cast<float>(total_rate / graph.channel_count() / rate),
                       .turns = turn_count - (*onward.begin()).value()});
        turn_count += onward.size();
    }
    turn_flows_.resize(turn_count);
}

}  // namespace weft
