#include "config/qos/policy.hpp"

#include <algorithm>

namespace weft {

void Ranges::settle() {
    std::ranges::sort(ranges_);
    std::vector<Range> apart;
    for (const Range& range : ranges_) {
        if (apart.empty() || range.first > apart.back().second) apart.push_back(range);
        apart.back().second = std::max(apart.back().second, range.second);
    }
    ranges_ = std::move(apart);
}

bool Ranges::contains(std::uint64_t number) const {
    const auto range = std::ranges::lower_bound(ranges_, number, {}, &Range::second);
    return range != ranges_.end() && range->first <= number;
}

bool PortGroup::contains(const PathEnd& end) const {
    const auto has_kind = [this](auto kind) { return (kinds >> static_cast<unsigned>(kind) & 1) != 0; };
    if (has_kind(Member::Kind::all) || has_kind(end.identity.type) ||
        (end.identity.is_manager && has_kind(Member::Kind::manager)) || guids.contains(end.identity.guid.value()))
        return true;
    const auto is_listed = [this](Pkey key) { return key.is_valid() && partitions.contains(key.limited().value()); };
    if (!partitions.empty() && std::ranges::any_of(end.pkeys, is_listed)) return true;
    if (ports.empty()) return false;
    const auto named = ports.find(absl::string_view(end.description.data(), end.description.size()));
    return named != ports.end() && std::ranges::count(named->second, end.port) > 0;
}

bool QosPolicy::any_holds(const std::vector<std::size_t>& listed_groups, const PathEnd& end) const {
    return std::ranges::any_of(listed_groups, [&](std::size_t group) { return groups[group].contains(end); });
}

const QosRule* QosPolicy::rule_for(const PathQuery& query) const {
    const auto allows = [](const Ranges& ranges, std::optional<std::uint64_t> given) {
        return ranges.empty() || (given && ranges.contains(*given));
    };

    const auto pkey = query.pkey ? std::optional<std::uint64_t>(query.pkey->limited().value()) : std::nullopt;
    for (const QosRule& rule : rules)
        if (allows(rule.service_ids, query.service_id) && allows(rule.classes, query.qos_class) &&
            allows(rule.pkeys, pkey) && (rule.sources.empty() || any_holds(rule.sources, query.source)) &&
            (rule.destinations.empty() || any_holds(rule.destinations, query.destination)))
            return &rule;
    return nullptr;
}

}  // namespace weft
