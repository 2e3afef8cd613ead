// What the journal keeps of virtual ports: their own LIDs, and which of them each adapter port has. The adapters hold
// all the rest, so this matters for those that do not answer after a restart, and for virtual machines that are away.
#pragma once

#include <map>
#include <vector>

#include "base/ids.hpp"
#include "store/journal/journal.hpp"
#include "store/registrations.hpp"

namespace weft::store {

struct VirtualLid {
    Lid lid;
    Guid port;      // the virtual port that has it, or last had
    Guid owner;     // the physical port
    Lid routed_as;  // the owner's base LID; 0 while it has no routes

    bool operator==(const VirtualLid&) const = default;
};

// Records that make no sense are passed over.
std::vector<VirtualLid> read_virtual_lids(const Journal& journal);
void write_virtual_lid(Journal& journal, const VirtualLid& entry);
void erase_virtual_lid(Journal& journal, Lid lid);

// The GUIDs of the virtual ports that this physical port was last seen to have.
std::vector<Guid> read_virtual_ports(const Journal& journal, Guid owner);
void write_virtual_ports(Journal& journal, Guid owner, const std::vector<Guid>& ports);
// The physical port of each of them.
std::map<Guid, Guid> read_virtual_port_owners(const Journal& journal);

// The alias GUIDs that the SA has granted. A new master must know them before the SA has restored its own records.
std::vector<Alias> read_granted_aliases(const Journal& journal);
// One with no GUID is erased.
void write_granted_alias(Journal& journal, const Alias& alias);

}  // namespace weft::store
