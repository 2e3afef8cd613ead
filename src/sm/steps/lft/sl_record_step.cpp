// A record is a row of nibbles: a mark, the first VL, the number of VLs, the switch's rank, and then the SLs. A switch
// keeps only entries that name one of its ports, so each nibble takes two entries, of two bits each.
#include "sm/steps/lft/sl_record_step.hpp"

#include <algorithm>
#include <map>

namespace weft::sm {
namespace {

using Nibbles = std::vector<std::uint8_t>;

constexpr std::array<std::uint8_t, 8> record_mark{0x7, 0x7, 0x6, 0x5, 0x6, 0x6, 0x7, 0x4};
constexpr std::size_t first_vl_at = 8, vl_count_at = 9, rank_at = 10, sls_at = 14;
constexpr std::size_t nibbles_per_block = Lft::block_size / 2;
constexpr std::size_t ports_for_two_bits = 4;  // with port 0

void append_nibbles(Nibbles& nibbles, const Lft::Block& block) {
    for (std::size_t at = 0; at < block.size(); at += 2)
        nibbles.push_back((block[at].value() & 3U) << 2U | (block[at + 1].value() & 3U));
}

wire::LftBlock block_of_nibbles(const Nibbles& nibbles, std::size_t index) {
    wire::LftBlock block;
    block.ports.fill(no_port);
    for (std::size_t at = 0; at < nibbles_per_block && (index * nibbles_per_block) + at < nibbles.size(); ++at) {
        const unsigned nibble = nibbles[(index * nibbles_per_block) + at];
        block.ports[2 * at] = PortNum{nibble >> 2U};
        block.ports[(2 * at) + 1] = PortNum{nibble & 3U};
    }
    return block;
}

}  // namespace

// The LFT block that holds this block of the record, counted from the LFT's end. None if LIDs in use reach that far.
std::optional<std::size_t> SlRecordStep::block_number(SwitchId id, std::size_t index) const {
    const Topology& topology = fabric_.topology;
    const std::size_t blocks = topology[id].lft_capacity / Lft::block_size;
    const Lid top = std::max(topology.highest_lid(), fabric_.switch_info(id).lft_top);
    if (Lft::block_of(top) + 1 + index >= blocks || topology.node_of(id).ports.size() < ports_for_two_bits)
        return std::nullopt;
    return blocks - 1 - index;
}

Task<> SlRecordStep::before_plan(Planner& planner) {
    if (std::exchange(has_read_, true) || !wanted_.config->routing.qos) co_return;
    holdings_.resize(fabric_.topology.switches().size());
    std::vector<SwitchId> switches;
    for (const SwitchId id : fabric_.topology.switches())
        if (devices_.is_usable(id) && fabric_.switch_info(id).lft_top != Lid{}) switches.push_back(id);
    co_await for_each_concurrently(switches, ports_at_once, [this](SwitchId id) { return read_from(id); });
    drop_shared_ranks();
    if (auto recorded = vls_on_record()) planner.recall(*std::move(recorded));
}

// A failure is not reported here. Without this record, the planner finds other SLs.
Task<> SlRecordStep::read_from(SwitchId id) {
    Nibbles nibbles;
    std::size_t rank = 0;
    for (std::size_t index = 0; nibbles.size() < sls_at + rank; ++index) {
        const std::optional<std::size_t> number = block_number(id, index);
        if (!number) co_return;
        const auto block = co_await devices_.get<wire::LftBlock>(fabric_.target_of(id), *number);
        if (!block) co_return;
        append_nibbles(nibbles, block->ports);
        if (!std::equal(record_mark.begin(), record_mark.end(), nibbles.begin())) co_return;
        rank = 0;
        for (std::size_t at = rank_at; at < sls_at; ++at) rank = rank << 4U | nibbles[at];
    }
    Record record{nibbles[first_vl_at], nibbles[vl_count_at]};
    for (const std::uint8_t sl : std::span(nibbles).subspan(sls_at, rank)) {
        if (sl < record.first_vl || sl >= record.first_vl + record.vl_count) co_return;
        record.sls.emplace_back(sl);
    }
    if (record.vl_count < 2 || record.first_vl + record.vl_count > 15) co_return;
    holdings_[id] = {fabric_.incarnations[fabric_.topology[id].node], std::move(record), rank};
}

// Two switches with one rank got it from different managers, as when two fabrics are joined.
void SlRecordStep::drop_shared_ranks() {
    std::map<std::size_t, unsigned> holders;
    for (const Holding& holding : holdings_)
        if (holding.rank) ++holders[*holding.rank];
    for (Holding& holding : holdings_)
        if (holding.rank && holders[*holding.rank] > 1) holding.rank.reset();
}

std::optional<VlAssignment> SlRecordStep::vls_on_record() const {
    std::map<std::pair<std::uint8_t, std::uint8_t>, std::vector<SwitchId>> by_vls;
    for (const SwitchId id : holdings_.ids())
        if (const Holding& holding = holdings_[id]; holding.rank)
            by_vls[{holding.record->first_vl, holding.record->vl_count}].push_back(id);
    if (by_vls.empty()) return std::nullopt;
    // A switch that was away may hold the record of an earlier routing.
    const auto& [range, switches] =
        *std::ranges::max_element(by_vls, {}, [](const auto& entry) { return entry.second.size(); });

    VlAssignment vls{.first = range.first, .count = range.second, .multicast_sl = Sl{range.first}};
    vls.sls.assign(holdings_.size(), Indexed<SwitchId, Sl>(holdings_.size(), Sl{range.first}));
    for (const SwitchId higher : switches)
        for (const SwitchId lower : switches)
            if (const std::size_t rank = *holdings_[lower].rank; rank < *holdings_[higher].rank)
                vls.sls[higher][lower] = vls.sls[lower][higher] = holdings_[higher].record->sls[rank];
    return vls;
}

// Gives new switches the next ranks. A rank whose switch is away stays empty.
std::vector<SwitchId> SlRecordStep::rank_switches() {
    std::vector<SwitchId> by_rank;
    for (const SwitchId id : holdings_.ids())
        if (const auto rank = holdings_[id].rank) {
            by_rank.resize(std::max(by_rank.size(), *rank + 1));
            by_rank[*rank] = id;
        }
    for (const SwitchId id : holdings_.ids())
        if (!holdings_[id].rank) {
            holdings_[id].rank = by_rank.size();
            by_rank.push_back(id);
        }
    return by_rank;
}

Task<> SlRecordStep::after_routes() {
    const Shared<VlAssignment> vls = wanted_.routes->vls;
    if (vls->count == 1 && std::ranges::none_of(holdings_, [](const Holding& held) { return held.record.has_value(); }))
        co_return;
    const bool are_new = !std::exchange(recorded_, vls).shares_with(vls);
    holdings_.resize(fabric_.topology.switches().size());
    std::vector<SwitchId> switches;
    for (const SwitchId id : holdings_.ids()) {
        Holding& holding = holdings_[id];
        const std::uint32_t incarnation = fabric_.incarnations[fabric_.topology[id].node];
        const bool may_be_lost = std::exchange(holding.incarnation, incarnation) != incarnation;
        if (may_be_lost && holding.record) holding.record = Record{};
        if (are_new || may_be_lost) holding.is_current = false;
        if (!holding.is_current && devices_.is_usable(id)) switches.push_back(id);
    }
    const std::vector<SwitchId> by_rank = rank_switches();
    co_await for_each_concurrently(switches, ports_at_once, [&](SwitchId id) { return write_to(id, by_rank); });
}

Task<> SlRecordStep::write_to(SwitchId id, const std::vector<SwitchId>& by_rank) {
    const VlAssignment& vls = *recorded_;
    const std::size_t rank = *holdings_[id].rank;
    std::optional<Record> record;
    Nibbles nibbles;
    // The SLs of torus-2QoS follow from the coordinates alone.
    if (vls.count > 1 && vls.maps.empty()) {
        record = Record{vls.first, vls.count};
        nibbles.assign(record_mark.begin(), record_mark.end());
        nibbles.push_back(vls.first);
        nibbles.push_back(vls.count);
        for (const unsigned shift : {12U, 8U, 4U, 0U}) nibbles.push_back(rank >> shift & 15U);
        const std::optional<Record>& held = holdings_[id].record;
        for (std::size_t lower = 0; lower < rank; ++lower) {
            // The place of a switch that is away is kept for it.
            const bool keeps = !by_rank[lower] && held && lower < held->sls.size() && held->first_vl == vls.first &&
                               held->vl_count == vls.count;
            record->sls.push_back(keeps ? held->sls[lower] : vls.sl_between(id, by_rank[lower]));
            nibbles.push_back(record->sls.back().value());
        }
    }

    // The block with the mark goes last. Without a record it is written empty.
    const std::size_t blocks = std::max<std::size_t>(1, (nibbles.size() + nibbles_per_block - 1) / nibbles_per_block);
    for (std::size_t index = record == holdings_[id].record ? 0 : blocks; index-- > 0;) {
        const std::optional<std::size_t> number = block_number(id, index);
        if (!number) break;
        const wire::LftBlock block = block_of_nibbles(nibbles, index);
        const auto reply = co_await devices_.set(fabric_.target_of(id), block, *number);
        if (reply) continue;
        holdings_[id].record = Record{};
        reporter_.warn(
            fabric_.target_of(id),
            {"W4210",
             fmt::format("{} {} when asked to keep the record of its SLs.", fabric_.topology.name(id), reply.failure),
             "Routes are not affected, but the next manager may hand out other SLs. Check that switch."});
        co_return;
    }
    holdings_[id].record = std::move(record);
    holdings_[id].is_current = true;
}

}  // namespace weft::sm
