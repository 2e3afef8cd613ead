// Who has a GUID, apart from the virtual ports that are listed: a physical port, an alias, or a virtual port on an
// adapter that has not been read.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>

#include "sm/state/subnet.hpp"
#include "store/registrations.hpp"

namespace weft::sm {

// The hosts that have not answered since this term began. They are not in the topology, but their jobs may go on, and
// their stored LIDs are still routed to where they are.
std::vector<Guid> unseen_hosts(const Subnet& subnet);

class GuidHolders : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;

    // Takes in what the last master stored.
    void recall();
    void take_alias(const store::Alias& alias);
    // For when the SA has repeated all that it has.
    void forget_recalled_aliases();
    void store_aliases();

    [[nodiscard]] bool is_physical(Guid guid);
    // Whether guid2lid has it for a physical port.
    [[nodiscard]] bool is_remembered(Lid lid);
    // Each returns the GUID of a physical port other than `claimant`, or none.
    [[nodiscard]] Guid port_with_alias(Guid guid, EndPortId claimant) const;
    [[nodiscard]] Guid unread_owner_of(Guid guid, EndPortId claimant) const;

    // Whether the journal has that virtual port there now, and whether it had when this term began.
    [[nodiscard]] bool is_stored_at(Guid port, Guid owner) const;
    [[nodiscard]] bool was_recalled_at(Guid port, Guid owner) const;

private:
    using Slot = std::pair<Guid, std::uint16_t>;  // a port, and an index into its GUID table

    void recall_physical_ports();

    std::map<Guid, Guid> recalled_owners_;
    std::map<Slot, Guid> aliases_;
    absl::flat_hash_map<Guid, Slot> slots_;
    std::set<Slot> recalled_slots_;  // of which the SA has not spoken yet

    std::shared_ptr<const std::vector<LidEntry>> guid2lid_;  // from which the next two were made
    absl::flat_hash_set<Guid> remembered_guids_;
    absl::flat_hash_set<Lid> remembered_lids_;
};

}  // namespace weft::sm
