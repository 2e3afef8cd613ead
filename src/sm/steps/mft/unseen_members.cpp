#include "sm/steps/mft/unseen_members.hpp"

#include <map>

#include "sm/state/loose_ends.hpp"

namespace weft::sm {

// A silent switch forwards a group by its old tree, which must not lead back into the new one. That is certain if just
// one known port sends the group into silent switches: a tree's second cable to them would carry the group too.
std::set<UnseenMember> unseen_members(const FabricState& fabric, const Mfts& found) {
    std::set<UnseenMember> members;
    std::map<Lid, std::vector<SwitchPort>> to_switches;
    for (const LooseEnd& end : silent_ends(fabric)) {
        const Mft& table = found[end.at.id];
        for (Lid group = first_multicast_lid; group <= table.top(); group = group + 1) {
            if (std::ranges::count(table.ports(group), end.at.port) == 0) continue;
            if (fabric.topology[end.at].delivers_to)
                members.insert({group, end.at});
            else
                to_switches[group].push_back(end.at);
        }
    }
    for (const auto& [group, outlets] : to_switches)
        if (outlets.size() == 1 && found[outlets.front().id].ports(group).size() > 1)
            members.insert({group, outlets.front()});
    return members;
}

}  // namespace weft::sm
