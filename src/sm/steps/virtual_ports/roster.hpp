// What a term knows of each adapter port that may have virtual ports, which of them need work, and who has a GUID that
// two ports claim. It is the one writer of FabricState::virtual_ports, and sends nothing.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "sm/steps/virtual_ports/guid_holders.hpp"

namespace weft::sm {

inline bool may_have_virtual_ports(const Topology& topology, EndPortId id) {
    return topology.node_of(id).type == NodeType::adapter && topology.is_host(id);
}

// A physical port. All of this is forgotten when it may have been reset.
struct VirtualPortOwner {
    enum class Support : std::uint8_t { unknown, unanswered, none, present };

    std::uint8_t resets = 0;  // of its PortRecord
    Support support = Support::unknown;
    bool passed_index_zero = false;
    std::optional<wire::IndexPlace> place;
    bool is_set_up = false;  // enabled and read, disabled, or found to be one that is left alone
    bool needs_scan = true;
    bool has_unlisted_ports = false;  // they are up, with no GUID or with another port's
    bool has_unread_ports = false;    // it has failed the guard, and some may be Active
    unsigned refusals = 0;            // passes in a row in which it refused something
    Instant reregistered_for =
        Instant::min();  // its own latest ClientReregister that was passed on to its virtual ports
};

// A virtual port that is up, and is not listed since it may not have the GUID that it shows.
struct RefusedClaim {
    Guid guid;
    bool has_asked_holder = false;
    // One that is Active cannot be sent back to Init, so it is stopped by emptying its P_Key table.
    bool has_keys = false;
    Lid lid;  // its own, if it is Active
    // As it was last listed, if it was.
    Guid former_guid;
    std::vector<Pkey> former_pkeys;
    bool is_active = false;
};

class VirtualPortRoster : public SubnetAccess {
public:
    enum class Trouble : std::uint8_t { guard, guid, lid, refusal, room };

    using SubnetAccess::SubnetAccess;

    // ---- The physical ports.

    // Null if it is no adapter port that has been met.
    [[nodiscard]] const VirtualPortOwner* find(EndPortId id) const;
    // The reference is good until clear().
    VirtualPortOwner& operator[](EndPortId id) { return owners_[id]; }
    // Takes in that the port is new, was reset, or has lost its link.
    void follow(EndPortId id);
    // The next pass reads the states of its virtual ports, and all of the one with this index.
    void doubt(EndPortId id, std::uint16_t index = 0);
    // A request has failed. One that is silent goes into quarantine. One that refuses has most likely just lost a
    // virtual machine, so it is read again, and blamed only if that goes on.
    void failed(EndPortId id, Failure failure, std::string_view task);
    void clear();
    // It has been read, as far as the guard allows.
    void surveyed(EndPortId id);
    // Whether the journal has virtual ports for it.
    [[nodiscard]] bool had_virtual_ports(EndPortId id) const;

    GuidHolders holders{subnet_};
    std::set<EndPortId> due;
    bool wants_retry = false;  // a refusal has left work for the very next pass

    // ---- Their virtual ports.

    // Whether the virtual port may have the GUID that it shows. If not, it is taken off the list.
    bool admits(EndPortId id, std::uint16_t index, const wire::VPortInfo& info);
    void put(VirtualPort port);
    // It does nothing if there is no such port.
    void edit(EndPortId id, std::uint16_t index, const std::function<void(VirtualPort&)>& change);
    void erase(EndPortId id, std::uint16_t index);
    // Of those that are listed, or claim another's GUID.
    [[nodiscard]] std::vector<std::uint16_t> indices_of(EndPortId id) const;
    // By index.
    [[nodiscard]] std::map<std::uint16_t, RefusedClaim> refused_claims_of(EndPortId id) const;
    [[nodiscard]] bool has_keys_without_a_guid(EndPortId id) const;
    void note_emptied(EndPortId id, std::uint16_t index);
    using Index = std::pair<EndPortId, std::uint16_t>;
    [[nodiscard]] const std::map<Index, RefusedClaim>& refused_claims() const { return refused_claims_; }
    // At the end of a pass, with the owners that it has read: looks into what was refused, and stores who is where.
    void conclude(const std::vector<EndPortId>& tended);
    // It is the same object until anything changes.
    std::shared_ptr<const VirtualPorts> copy();

    // ---- What the operator is told. Each trouble is logged when it begins, and shown until it ends.

    void set_failed_guard(EndPortId id, const std::string& objection);
    void set_passed_guard(EndPortId id);
    [[nodiscard]] bool has(Trouble trouble, EndPortId id) const { return troubles_.contains({trouble, id}); }
    void begin(Trouble trouble, EndPortId id, const Diagnostic& diagnostic);
    void end(Trouble trouble, EndPortId id) { troubles_.erase({trouble, id}); }
    void add_troubles(Diagnostics& troubles) const;

private:
    void refuse(Index index, const wire::VPortInfo& info);
    void evict(const VirtualPort& port);
    [[nodiscard]] bool has_better_claim(EndPortId id, const wire::VPortInfo& info, const VirtualPort& holder) const;
    std::string other_holder_of(Guid guid, EndPortId claimant, bool is_active);
    void review(Index index, RefusedClaim& claim);
    void count_refusals(const std::vector<EndPortId>& tended);
    void store_ports_of(EndPortId id);

    std::map<EndPortId, VirtualPortOwner> owners_;
    std::map<Index, RefusedClaim> refused_claims_;
    std::map<std::pair<Trouble, EndPortId>, Diagnostic> troubles_;
    std::set<EndPortId> unstored_;
    std::set<EndPortId> refusing_;              // in this pass
    std::shared_ptr<const VirtualPorts> copy_;  // null once it is out of date
};

}  // namespace weft::sm
