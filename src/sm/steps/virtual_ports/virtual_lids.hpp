// Chooses the LIDs of the virtual ports that ask for their own. A LID stays routed when its virtual port leaves, so a
// departure writes nothing, and neither does the next arrival on that adapter. A new LID is taken only if none is
// vacant, so there are never more than were once in use at the same time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "sm/steps/virtual_ports/roster.hpp"

namespace weft::sm {

class VirtualLids : public SubnetAccess {
public:
    VirtualLids(Subnet& subnet, VirtualPortRoster& roster) : SubnetAccess(subnet), roster_(roster) {}

    // Takes in what the last master stored.
    void recall();
    void clear();
    // Lets the Active virtual ports of this owner keep the LIDs that they hold, unless another has them.
    void keep_held(EndPortId owner);
    // Gives up the LIDs that physical ports have been given, and those beyond a switch's LFT.
    void yield_to_physical_ports();

    // Assigns LIDs to the virtual ports of these owners, which have just been read. Returns whether some LIDs move to
    // another adapter. Those are left without routes, since a mixture of their old and new ones could loop.
    bool assign(const std::vector<EndPortId>& owners);
    // Gives those their new routes, if every switch has acknowledged that it has dropped the old ones.
    void finish_moves(bool are_unrouted);
    // Fills in VirtualPort::lid. An own LID counts only once it is routed to this owner.
    void enter_in_roster(EndPortId owner);

private:
    struct Entry {
        Guid port, owner;             // no port if its holder has lost its GUID
        std::uint64_t departure = 0;  // counts up as virtual ports leave; 0 unless this one was seen to
    };
    // What one call of assign() has found out.
    struct Search {
        bool may_move = false;  // every switch takes writes
        std::uint32_t limit = 0;
        std::uint32_t next_unused = 1, next_absent = 1;
        std::optional<std::set<Lid>> unseen;
    };

    void enter(Lid lid, const Entry& entry, Lid model);
    void remove(Lid lid);
    void take_from_holder(Lid lid);
    [[nodiscard]] Lid lid_of(Guid port) const;
    [[nodiscard]] Lid model_of(Lid lid) const { return fabric_.virtual_routes.models().at(lid); }
    [[nodiscard]] std::vector<Lid> lids_at(EndPortId owner) const;
    void note_departures(EndPortId owner);
    void assign_at(EndPortId owner, Search& search);
    Lid choose(const VirtualPort& port, Search& search);
    Lid find_unused(Search& search);
    Lid find_of_absent_owner(Search& search);

    VirtualPortRoster& roster_;
    std::map<Lid, Entry> entries_;
    absl::flat_hash_map<Guid, Lid> by_port_;
    std::set<std::pair<Guid, Lid>> by_owner_;
    std::set<std::pair<std::uint64_t, Lid>> vacant_;  // the longest vacant first
    std::map<Lid, Lid> moves_;                        // each with its new model
    std::uint64_t departures_ = 0;
};

}  // namespace weft::sm
