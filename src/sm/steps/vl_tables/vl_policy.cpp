#include "sm/steps/vl_tables/vl_policy.hpp"

#include <algorithm>

#include "config/qos/vl_settings.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t entries_per_block = 32;
constexpr std::uint8_t fair_weight = 64;  // one packet of 4 KB

// A port with fewer VLs drops the high bits of a VL's number.
Vl folded(Vl vl, unsigned vl_count) { return vl_count >= 15 ? vl : Vl{vl.value() % vl_count}; }

bool has_bit(unsigned bits, auto number) { return (bits >> number.value() & 1) != 0; }

using ArbitrationEntries = std::vector<wire::VlArbitrationEntry>;

ArbitrationEntries fitted(const std::vector<VlWeight>& wanted, std::size_t capacity, unsigned vl_count) {
    ArbitrationEntries entries(std::min(capacity, 2 * entries_per_block));
    for (std::size_t at = 0; at < std::min(entries.size(), wanted.size()); ++at)
        entries[at] = {folded(wanted[at].vl, vl_count), wanted[at].weight};
    return entries;
}

// The VL takes an idle entry, or else one whose VL has another.
void ensure_weight(Vl vl, ArbitrationEntries& low, ArbitrationEntries& high) {
    const auto entries_for = [&](Vl served) {
        const auto serves = [served](const wire::VlArbitrationEntry& entry) {
            return entry.vl == served && entry.weight > 0;
        };
        return std::ranges::count_if(low, serves) + std::ranges::count_if(high, serves);
    };
    if (entries_for(vl) > 0) return;
    for (const bool only_idle : {true, false})
        for (ArbitrationEntries* table : {&low, &high})
            for (wire::VlArbitrationEntry& entry : *table)
                if (entry.weight == 0 || (!only_idle && entries_for(entry.vl) > 1)) {
                    entry = {vl, fair_weight};
                    return;
                }
}

}  // namespace

VlPolicy::VlPolicy(const Config& config, const VlAssignment& vls)
    : vls_(&vls),
      settings_{vl_settings_for(config, NodeType::switch_node, management_port),
                vl_settings_for(config, NodeType::adapter, PortNum{1}),
                vl_settings_for(config, NodeType::switch_node, PortNum{1}),
                vl_settings_for(config, NodeType::router, PortNum{1})} {
    if (!vls.prescribes_sls()) return;
    routed_vls_ = ((1U << vls.count) - 1) << vls.first;
    routed_sls_ = vls.maps.empty() ? routed_vls_ | 1U << vls.multicast_sl.value() : 0xFFFF;
    for (const Sl2VlMap& map : vls.maps)
        for (const Vl vl : map) routed_vls_ |= 1U << vl.value();
}

const VlSettings& VlPolicy::settings(const Node& node, PortNum port) const {
    return settings_[port == management_port ? 0 : static_cast<std::size_t>(node.type)];
}

wire::Sl2VlTable VlPolicy::sl2vl(const Topology& topology, PortRef output, PortNum input, unsigned vl_count) const {
    const Node& node = topology[output.node];
    // A host sends each SL on the VL on which it receives it.
    const SwitchPort decider =
        node.is_switch() ? SwitchPort{node.switch_id, output.port} : topology[topology[output].end_port].attachment;
    // The settings of port 0 are for its own packets, and not for those that are forwarded to it.
    const VlSettings& chosen = settings(node, std::max(input, output.port));
    wire::Sl2VlTable map;
    for (const Sl sl : NumberRange<Sl>(0, 16)) {
        const Vl vl = has_bit(routed_sls_, sl) ? vls_->vl_for(topology, decider.id, input, decider.port, sl)
                                               : chosen.sl2vl[sl.value()];
        map.vls[sl.value()] = vl == discard_vl ? vl : folded(vl, vl_count);
    }
    return map;
}

VlPolicy::Arbitration VlPolicy::arbitration(const Node& node, PortNum port, const wire::PortInfo& info,
                                            unsigned vl_count) const {
    ArbitrationEntries low = fitted(settings(node, port).low_priority, info.vl_arbitration_low_capacity, vl_count);
    ArbitrationEntries high = fitted(settings(node, port).high_priority, info.vl_arbitration_high_capacity, vl_count);
    for (const Vl vl : NumberRange<Vl>(0, 15))
        if (has_bit(routed_vls_, vl)) ensure_weight(folded(vl, vl_count), low, high);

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
