#include "sa/registrations/mlids.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/multicast/mft.hpp"

namespace weft::sa {
namespace {

constexpr std::size_t all_multicast_lids = Mft::offset_of(permissive_lid);

// The switch with the smallest MFT. One that has none is left out of the trees, and limits nothing.
SwitchId smallest_table(const Topology& topology) {
    SwitchId smallest;
    for (const SwitchId id : topology.switches()) {
        const Switch& candidate = topology[id];
        if (candidate.present && candidate.mft_capacity > 0 &&
            (!smallest || candidate.mft_capacity < topology[smallest].mft_capacity))
            smallest = id;
    }
    return smallest;
}

// ff1s:601b:pkey::1:ffxx:xxxx. Every IPv6 address of every host has one.
bool is_solicited_node_group(const Gid& mgid) {
    return (mgid.prefix & 0xFFF0'FFFF'0000'FFFF) == 0xFF10'601B'0000'0000 && mgid.guid.value() >> 24 == 0x1FF;
}

}  // namespace

MulticastRole Mlids::Memberships::role() const {
    if (receiving > 0) return MulticastRole::receiver;
    return all > 0 ? MulticastRole::sender : MulticastRole::none;
}

std::optional<Mlids::Family> Mlids::family_of(const wire::McMemberRecord& group) const {
    if (!is_solicited_node_group(group.mgid)) return std::nullopt;
    return Family{group.mgid.prefix, group.pkey.full(), group.mtu.value, group.rate.value};
}

std::optional<Lid> Mlids::shared_lid(const wire::McMemberRecord& group) const {
    const auto family = family_of(group);
    const auto found = family ? shared_.find(*family) : shared_.end();
    return found == shared_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Lid> Mlids::choose(const wire::McMemberRecord& group) {
    if (const auto lid = shared_lid(group); lid && state_.config().share_solicited_node_lids) return lid;

    const Topology& topology = state_.topology();
    const SwitchId smallest = smallest_table(topology);
    const std::size_t capacity =
        std::min<std::size_t>(smallest ? topology[smallest].mft_capacity : SIZE_MAX, all_multicast_lids);
    const std::size_t offset = std::ranges::find(groups_by_offset_, 0U) - groups_by_offset_.begin();

    const auto limit = [&] {
        return fmt::format("the {} that {} can hold", counted(capacity, "MLID"),
                           smallest ? topology.name(smallest) : "a subnet");
    };
    constexpr auto remedy =
        "`saquery -g` lists the groups. Stop what makes so many, or use switches with larger tables.";
    if (offset >= capacity) {
        state_.warn(0,
                    {"E2101", fmt::format("Group {} is refused: all of {} are in use.", group.mgid, limit()), remedy});
        return std::nullopt;
    }
    if (in_use_ + 1 == capacity * 7 / 8)
        state_.warn(0, {"W2102", fmt::format("{} of {} are in use.", in_use_ + 1, limit()), remedy});
    return first_multicast_lid + offset;
}

bool Mlids::can_have(const wire::McMemberRecord& group) const {
    if (!group.mlid.is_multicast()) return false;
    const std::size_t offset = Mft::offset_of(group.mlid);
    return offset >= groups_by_offset_.size() || groups_by_offset_[offset] == 0 || shared_lid(group) == group.mlid;
}

void Mlids::take(const wire::McMemberRecord& group) {
    const std::size_t offset = Mft::offset_of(group.mlid);
    if (offset >= groups_by_offset_.size()) groups_by_offset_.resize(offset + 1);
    if (groups_by_offset_[offset]++ == 0) ++in_use_;
    if (const auto family = family_of(group)) shared_.try_emplace(*family, group.mlid);
}

void Mlids::release(const wire::McMemberRecord& group) {
    if (--groups_by_offset_[Mft::offset_of(group.mlid)] > 0) return;
    --in_use_;
    absl::erase_if(shared_, [&](const auto& entry) { return entry.second == group.mlid; });
}

void Mlids::change(Lid lid, Guid port, std::uint8_t from_state, std::uint8_t to_state) {
    Memberships& held = memberships_[{lid, port}];
    const MulticastRole before = held.role();
    const auto difference = [&](unsigned bits) { return int{(to_state & bits) != 0} - int{(from_state & bits) != 0}; };
    held.all += difference(~0U);
    held.receiving += difference(wire::join::receiving);
    if (held.role() != before) state_.manager.demand(MembershipChange{lid, port, held.role()});
    if (held.all == 0) memberships_.erase({lid, port});
}

void Mlids::repeat_demands() const {
    for (const auto& [key, held] : memberships_)
        state_.manager.demand(MembershipChange{key.first, key.second, held.role()});
}

}  // namespace weft::sa
