#include "sm/addresses/lid_assigner.hpp"

#include <algorithm>
#include <tuple>

#include "fabric/switch_order.hpp"

namespace weft::sm {
namespace {

constexpr std::uint32_t lid_space = last_unicast_lid.value() + 1;

NumberRange<Lid> range(Lid first, std::uint8_t lmc) { return {first.value(), first.value() + (1U << lmc)}; }

// A switch and its hosts get neighbouring LIDs, so that a fault near them dirties few LFT blocks elsewhere.
void sort_by_place(const Topology& topology, std::vector<LidClaim>& claims) {
    const std::vector<SwitchId> order = switches_by_name(topology);
    Indexed<SwitchId, std::size_t> rank(order.size());
    for (std::size_t place = 0; place < order.size(); ++place) rank[order[place]] = place;

    std::ranges::sort(claims, {}, [&](const LidClaim& claim) {
        const EndPort& port = topology[claim.port];
        return std::tuple(port.attachment ? rank[port.attachment.id] : 0, port.attachment.port, port.guid);
    });
}

}  // namespace

LidAssigner::LidAssigner(const Rules& rules, std::span<const LidEntry> remembered) : rules_(rules) {
    for (const LidEntry& entry : remembered) {
        if (entry.first.is_unicast() && entry.last.is_unicast()) remember(entry);
        departures_ = std::max(departures_, entry.departure);
    }
    changed_ = false;
}

std::uint32_t LidAssigner::limit(const Topology& topology) {
    std::uint32_t smallest = lid_space;
    for (const SwitchId id : topology.switches())
        if (topology[id].present) smallest = std::min(smallest, topology[id].lft_capacity);
    return smallest;
}

std::uint32_t LidAssigner::needed(const Topology& topology, bool with_lmc) const {
    std::uint32_t singles = 1;  // LID 0
    std::uint32_t ranges = 0;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present) ++(with_lmc && lmc_of(topology, id) > 0 ? ranges : singles);
    const std::uint32_t size = 1U << rules_.lmc;
    return ranges == 0 ? singles : (ranges + ((singles + size - 1) / size)) * size;
}

std::uint8_t LidAssigner::lmc_of(const Topology& topology, EndPortId port) const {
    const SwitchId id = topology.node_of(port).switch_id;
    return !id || (rules_.lmc_on_enhanced_port0 && topology[id].enhanced_port0) ? rules_.lmc : 0;
}

Lid LidAssigner::remembered_for(Guid port) const {
    const auto found = entries_.find(port);
    return found == entries_.end() ? Lid{} : found->second.first;
}

bool LidAssigner::may_be_unseen(Lid lid) const { return unseen_.ending.contains(lid) || unseen_.passing.contains(lid); }

bool LidAssigner::is_free(const Topology& topology, Lid first, std::uint8_t lmc) const {
    if (first == Lid{} || first.value() % (1U << lmc) != 0 || first.value() + (1U << lmc) > limit_) return false;
    for (const Lid lid : range(first, lmc))
        if (topology.owner_of(lid) || unseen_.ending.contains(lid)) return false;
    return true;
}

bool LidAssigner::is_promised(Lid first, std::uint8_t lmc, Guid except) const {
    for (const Lid lid : range(first, lmc))
        if (promised_.has(lid) && promised_[lid] && promised_[lid] != except) return true;
    return false;
}

void LidAssigner::forget(Guid port) {
    const auto found = entries_.find(port);
    if (found == entries_.end()) return;
    for (const Lid lid : NumberRange<Lid>(found->second.first.value(), found->second.last.value() + 1))
        promised_[lid] = {};
    entries_.erase(found);
}

void LidAssigner::remember(const LidEntry& entry) {
    const auto found = entries_.find(entry.port);
    if (found != entries_.end() && found->second == entry) return;
    forget(entry.port);
    if (!promised_.has(entry.last)) promised_.resize(entry.last.value() + 1);
    for (const Lid lid : NumberRange<Lid>(entry.first.value(), entry.last.value() + 1)) {
        forget(promised_[lid]);
        promised_[lid] = entry.port;
    }
    entries_[entry.port] = entry;
    changed_ = true;
}

void LidAssigner::grant(Topology& topology, EndPortId port, Lid first) {
    const std::uint8_t lmc = lmc_of(topology, port);
    topology.set_lid(port, first, lmc);
    remember({topology[port].guid, first, first + ((1U << lmc) - 1)});
}

std::vector<EndPortId> LidAssigner::assign(Topology& topology, std::vector<LidClaim> claims, UnseenLids unseen) {
    limit_ = limit(topology);
    unseen_ = std::move(unseen);
    while (topology.highest_lid().value() >= limit_) {
        const EndPortId evicted = topology.owner_of(topology.highest_lid());
        topology.set_lid(evicted, Lid{});
        if (topology[evicted].present) claims.push_back({evicted});
    }
    for (const LidClaim& claim : claims)
        if (topology[claim.port].lid != Lid{}) grant(topology, claim.port, topology[claim.port].lid);

    const auto served = [&](const LidClaim& claim) { return topology[claim.port].lid != Lid{}; };
    std::erase_if(claims, served);
    if (!claims.empty()) sort_by_place(topology, claims);

    const auto offer = [&](auto choose) {
        for (const LidClaim& claim : claims) {
            const Lid lid = choose(claim, topology[claim.port].guid);
            if (!served(claim) && is_free(topology, lid, lmc_of(topology, claim.port)))
                grant(topology, claim.port, lid);
        }
        std::erase_if(claims, served);
    };
    const auto remembered = [&](const LidClaim&, Guid guid) { return remembered_for(guid); };
    const auto unless_promised = [&](Lid LidClaim::* lid) {
        return [&, lid](const LidClaim& claim, Guid guid) {
            return is_promised(claim.*lid, lmc_of(topology, claim.port), guid) ? Lid{} : claim.*lid;
        };
    };
    if (rules_.prefer_remembered) offer(remembered);
    if (rules_.keep_held) {
        // Of two ports that hold one LID, it goes to the one that it is remembered for, or else to one that uses it.
        offer(
            [&](const LidClaim& claim, Guid guid) { return claim.held == remembered_for(guid) ? claim.held : Lid{}; });
        if (!rules_.prefer_remembered)
            offer([](const LidClaim& claim, Guid) { return claim.active ? claim.held : Lid{}; });
        offer(unless_promised(&LidClaim::held));
    }
    offer(remembered);
    offer(unless_promised(&LidClaim::routed_here));

    if (std::exchange(first_time_, false))
        for (auto& [guid, entry] : entries_)
            if (entry.departure == 0 && !topology.find_end_port(guid)) entry.departure = departures_ + 1;
    ++departures_;

    // Where not all can be served, hosts go without rather than the switches that others depend on.
    if (!claims.empty() && needed(topology, true) > limit_)
        std::ranges::stable_partition(
            claims, [&](const LidClaim& claim) { return topology.node_of(claim.port).is_switch() || claim.is_own; });
    grant_unused(topology, claims);
    for (const std::uint8_t lmc : {rules_.lmc, std::uint8_t{0}}) {
        std::erase_if(claims, served);
        if (!claims.empty()) grant_reclaimed(topology, claims, lmc);
    }

    std::vector<EndPortId> unserved;
    for (const LidClaim& claim : claims)
        if (!served(claim)) unserved.push_back(claim.port);
    return unserved;
}

void LidAssigner::grant_unused(Topology& topology, std::span<const LidClaim> claims) {
    // One cursor for single LIDs and one for ranges, so that singles fill the gaps that alignment leaves.
    std::array<std::uint32_t, 2> cursors{};
    for (const LidClaim& claim : claims) {
        if (topology[claim.port].lid != Lid{}) continue;
        const std::uint8_t lmc = lmc_of(topology, claim.port);
        std::uint32_t& at = cursors[lmc > 0 ? 1 : 0];
        const auto is_unused = [&](Lid first) {
            for (const Lid lid : range(first, lmc))
                if (may_be_unseen(lid)) return false;
            return is_free(topology, first, lmc) && !is_promised(first, lmc, {});
        };
        while (at < limit_ && !is_unused(Lid{at})) at += 1U << lmc;
        if (at < limit_) grant(topology, claim.port, Lid{at});
    }
}

void LidAssigner::grant_reclaimed(Topology& topology, std::span<const LidClaim> claims, std::uint8_t lmc) {
    // The ranges that no present port uses. The one whose last owner left longest ago goes first.
    std::vector<std::pair<std::uint64_t, Lid>> vacant;
    for (std::uint32_t first = 1U << lmc; first + (1U << lmc) <= limit_; first += 1U << lmc) {
        std::uint64_t latest = 0;
        bool in_use = false;
        for (const Lid lid : range(Lid{first}, lmc)) {
            const EndPortId owner = topology.owner_of(lid);
            in_use |= (owner && topology[owner].present) || may_be_unseen(lid);
            if (promised_.has(lid) && promised_[lid]) latest = std::max(latest, entries_[promised_[lid]].departure);
        }
        if (!in_use) vacant.emplace_back(latest, Lid{first});
    }
    std::ranges::sort(vacant);

    auto next = vacant.begin();
    for (const LidClaim& claim : claims)
        if (next != vacant.end() && topology[claim.port].lid == Lid{} && lmc_of(topology, claim.port) == lmc)
            grant(topology, claim.port, next++->second);
}

void LidAssigner::note_departure(Guid port) {
    const auto found = entries_.find(port);
    if (found == entries_.end()) return;
    found->second.departure = ++departures_;
    changed_ = true;
}

std::optional<std::vector<LidEntry>> LidAssigner::take_changed_entries() {
    if (!std::exchange(changed_, false)) return std::nullopt;
    std::vector<LidEntry> entries;
    entries.reserve(entries_.size());
    for (const auto& [guid, entry] : entries_) entries.push_back(entry);
    return entries;
}

}  // namespace weft::sm
