#include "routing/engines/general/link_costs.hpp"

#include <algorithm>

namespace weft {

LinkCosts::LinkCosts(const SwitchGraph& graph) : flows_(graph.channel_count()) {
    double total_rate = 0;
    for (const ChannelId channel : graph.channels()) total_rate += graph[channel].megabits;
    std::uint32_t turn_count = 0;
    for (const ChannelId channel : graph.channels()) {
        const NumberRange<ChannelId> siblings = graph.channels(graph[channel].from);
        const double rate = std::max(graph[graph[channel].reverse].megabits, 1U);
        reverses_.add(graph[channel].reverse);
        slowness_.push_back(static_cast<float>(total_rate / graph.channel_count() / rate));
        rows_.add(turn_count - (*siblings.begin()).value());
        turn_count += siblings.size();
    }
    turn_flows_.resize(turn_count);
}

}  // namespace weft
