#include "sm/steps/vl_tables/vl_policy.hpp"

#include <algorithm>

#include "config/lane_settings.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t entries_per_block = 32;
constexpr std::uint8_t fair_weight = 64;  // one packet of 4 KB

// A port with fewer lanes drops the high bits of a lane's number.
Vl folded(Vl lane, unsigned lane_count) { return lane_count >= 15 ? lane : Vl{lane.value() % lane_count}; }

bool has_bit(unsigned bits, auto number) { return (bits >> number.value() & 1) != 0; }

using ArbitrationEntries = std::vector<wire::ArbitrationEntry>;

ArbitrationEntries fitted(const std::vector<LaneWeight>& wanted, std::size_t capacity, unsigned lane_count) {
    ArbitrationEntries entries(std::min(capacity, 2 * entries_per_block));
    for (std::size_t at = 0; at < std::min(entries.size(), wanted.size()); ++at)
        entries[at] = {folded(wanted[at].lane, lane_count), wanted[at].weight};
    return entries;
}

// The lane takes an idle entry, or else one whose lane has another.
void ensure_weight(Vl lane, ArbitrationEntries& low, ArbitrationEntries& high) {
    const auto entries_for = [&](Vl served) {
        const auto serves = [served](const wire::ArbitrationEntry& entry) {
            return entry.lane == served && entry.weight > 0;
        };
        return std::ranges::count_if(low, serves) + std::ranges::count_if(high, serves);
    };
    if (entries_for(lane) > 0) return;
    for (const bool only_idle : {true, false})
        for (ArbitrationEntries* table : {&low, &high})
            for (wire::ArbitrationEntry& entry : *table)
                if (entry.weight == 0 || (!only_idle && entries_for(entry.lane) > 1)) {
                    entry = {lane, fair_weight};
                    return;
                }
}

}  // namespace

VlPolicy::VlPolicy(const Config& config, const Lanes& lanes)
    : lanes_(&lanes),
      settings_{lane_settings_for(config, NodeType::switch_node, management_port),
                lane_settings_for(config, NodeType::adapter, PortNum{1}),
                lane_settings_for(config, NodeType::switch_node, PortNum{1}),
                lane_settings_for(config, NodeType::router, PortNum{1})} {
    if (!lanes.prescribes_levels()) return;
    routed_lanes_ = ((1U << lanes.count) - 1) << lanes.first;
    routed_levels_ = lanes.maps.empty() ? routed_lanes_ | 1U << lanes.multicast_level.value() : 0xFFFF;
    for (const LaneMap& map : lanes.maps)
        for (const Vl lane : map) routed_lanes_ |= 1U << lane.value();
}

const LaneSettings& VlPolicy::settings(const Node& node, PortNum port) const {
    return settings_[port == management_port ? 0 : static_cast<std::size_t>(node.type)];
}

wire::SlToVl VlPolicy::lane_map(const Topology& topology, PortRef output, PortNum input, unsigned lane_count) const {
    const Node& node = topology[output.node];
    // A host sends each level on the lane on which it receives it.
    const SwitchPort decider =
        node.is_switch() ? SwitchPort{node.switch_id, output.port} : topology[topology[output].end_port].attachment;
    // The settings of port 0 are for its own packets, and not for those that are forwarded to it.
    const LaneSettings& chosen = settings(node, std::max(input, output.port));
    wire::SlToVl map;
    for (const Sl level : NumberRange<Sl>(0, 16)) {
        const Vl lane = has_bit(routed_levels_, level) ? lanes_->lane(topology, decider.id, input, decider.port, level)
                                                       : chosen.lane_of_level[level.value()];
        map.lanes[level.value()] = lane == discard_lane ? lane : folded(lane, lane_count);
    }
    return map;
}

VlPolicy::Arbitration VlPolicy::arbitration(const Node& node, PortNum port, const wire::PortInfo& info,
                                            unsigned lane_count) const {
    ArbitrationEntries low = fitted(settings(node, port).low_priority, info.arbitration_low_capacity, lane_count);
    ArbitrationEntries high = fitted(settings(node, port).high_priority, info.arbitration_high_capacity, lane_count);
    for (const Vl lane : NumberRange<Vl>(0, 15))
        if (has_bit(routed_lanes_, lane)) ensure_weight(folded(lane, lane_count), low, high);

    Arbitration blocks;
    for (std::size_t first_block = 0; const ArbitrationEntries* table : {&low, &high}) {
        for (std::size_t at = 0; at < table->size(); ++at) {
            auto& block = blocks[first_block + (at / entries_per_block)];
            (block ? *block : block.emplace()).entries[at % entries_per_block] = (*table)[at];
        }
        first_block += 2;
    }
    return blocks;
}

}  // namespace weft::sm
