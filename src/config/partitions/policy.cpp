#include "config/partitions/policy.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft {

std::string Partition::title() const {
    return name.empty() ? to_string(pkey) : fmt::format("{} ({})", abridged(name), pkey);
}

PartitionPolicy::PartitionPolicy(std::vector<Partition> partitions, std::string text)
    : partitions_(std::move(partitions)), text_(std::move(text)) {
    std::vector<const Partition*> in_order;
    for (const Partition& partition : partitions_) {
        index_[partition.pkey] = in_order.size();
        in_order.push_back(&partition);
    }
    std::ranges::sort(in_order, {}, [](const Partition* partition) { return place_in_order(partition->pkey); });

    for (const Partition* partition : in_order) {
        for (std::uint32_t position = 0; const Member& member : partition->members) {
            const bool one_port = member.kind == Member::Kind::one_port;
            Grants& grants = one_port ? by_guid_[member.guid] : by_kind_[static_cast<std::size_t>(member.kind)];
            if (!grants.empty() && grants.back().pkey == partition->pkey) grants.pop_back();
            const std::uint64_t order = std::uint64_t{member.line} << 32 | position++;
            grants.push_back({partition->pkey, member.membership, member.at_index_zero, order});
        }
    }
    using enum Member::Kind;
    for (const Member::Kind kind : {adapters, switches, routers, virtual_ports}) {
        Grants& grants = by_kind_[static_cast<std::size_t>(kind)];
        grants = merged(grants, by_kind_[static_cast<std::size_t>(all)]);
    }
}

PartitionPolicy::Grants PartitionPolicy::merged(const Grants& a, const Grants& b) {
    Grants all(a.size() + b.size());
    // Of two grants for one partition, sort the later one first, so that unique() keeps it.
    const auto place = [](const Grant& grant) { return std::pair(place_in_order(grant.pkey), ~grant.order); };
    std::ranges::merge(a, b, all.begin(), {}, place, place);
    all.erase(std::ranges::unique(all, {}, &Grant::pkey).begin(), all.end());
    return all;
}

const Partition* PartitionPolicy::find(Pkey pkey) const {
    const auto found = index_.find(pkey.limited());
    return found == index_.end() ? nullptr : &partitions_[found->second];
}

Entitlement PartitionPolicy::entitlement(const PortIdentity& port, bool allow_both) const {
    const auto own = by_guid_.find(port.guid);
    const auto kind = port.is_virtual ? Member::Kind::virtual_ports : static_cast<Member::Kind>(port.type);
    Grants grants = merged(by_kind_[static_cast<std::size_t>(kind)], own == by_guid_.end() ? Grants{} : own->second);
    if (port.is_manager) grants = merged(grants, by_kind_[static_cast<std::size_t>(Member::Kind::manager)]);

    Entitlement entitlement;
    std::uint64_t first_order = 0;
    for (const Grant& grant : grants) {
        const bool forced = port.is_manager && grant.pkey.full() == default_pkey;
        const bool full = grant.membership != Membership::limited || forced;
        if (!full || (allow_both && grant.membership != Membership::full)) entitlement.keys.push_back(grant.pkey);
        if (full) entitlement.keys.push_back(grant.pkey.full());
        if (grant.at_index_zero && grant.order >= first_order) {
            first_order = grant.order;
            entitlement.first = entitlement.keys.back();
        }
    }
    return entitlement;
}

const PartitionPolicy& partitions_of(const Config& config) {
    static const PartitionPolicy open({Partition{
                                          .name = "Default",
                                          .pkey = default_pkey.limited(),
                                          .members = {{.kind = Member::Kind::all, .membership = Membership::full}},
                                          .groups = {{.mgid = broadcast_gid(default_pkey), .q_key = ipoib_q_key}},
                                      }},
                                      "Default=0x7fff, ipoib : ALL=full;\n");
    return config.partitions ? *config.partitions : open;
}

}  // namespace weft
