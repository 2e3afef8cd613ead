#include "sm/unseen_members.hpp"

#include <map>

#include "sm/loose_ends.hpp"

namespace weft {

// A silent switch forwards by its old tree. That cannot lead back into the new one if it had a single cable to the
// known fabric: with receivers on the known side, any second cable would send the group towards the silent switch too.
std::set<UnseenMember> unseen_members(const FabricState& fabric, const MulticastTables& found) {
    std::set<UnseenMember> members;
    std::map<Lid, std::vector<SwitchPort>> to_switches;
    for (const LooseEnd& end : silent_ends(fabric)) {
        const MulticastTable& table = found[end.at.id];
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

}  // namespace weft
