#include "sa/sa_state.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft::sa {

AnyPort SaState::port_named(Guid guid) const {
    if (const AnyPort port = any_port_with(*snapshot, guid)) return port;
    const auto alias = alias_owners.find(guid);
    return alias == alias_owners.end() ? EndPortId{} : port_with(topology(), alias->second);
}

std::shared_ptr<const SaState::AliasList> SaState::alias_list() {
    if (!listed_aliases) {
        AliasList list(alias_owners.begin(), alias_owners.end());
        std::ranges::sort(list);
        listed_aliases = std::make_shared<const AliasList>(std::move(list));
    }
    return listed_aliases;
}

wire::Status SaState::over_quota(AnyPort port, unsigned quota, std::string_view thing, std::string_view setting) {
    warn(port,
         {"W2001", fmt::format("{} has {}, and is refused more.", name_of(topology(), port), counted(quota, thing)),
          fmt::format("Look for a runaway program on that host, or raise {}.", setting)});
    return wire::sa_status::no_resources;
}

}  // namespace weft::sa
