// Chooses each end port's LIDs. A change of LID breaks running jobs, so it keeps what a port holds where that is valid
// and unique, then what it had before, and hands out LIDs that are remembered for absent ports only when no others are
// left.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "fabric/topology.hpp"
#include "store/storage.hpp"

namespace weft::sm {

// A port that is on the fabric, and what it says that it holds.
struct LidClaim {
    EndPortId port;
    Lid held;
    bool active = false;  // traffic may depend on that LID
    bool is_own = false;  // the manager's port, which must not go without
    Lid routed_here;      // the LID that the LFTs found on the switches deliver to its place
};

// LIDs that the switches send to devices that do not answer.
struct UnseenLids {
    std::set<Lid> ending;   // in use by those devices, so no other port gets them
    std::set<Lid> passing;  // perhaps only routed through them, so only a port that holds or had one gets it
};

class LidAssigner {
public:
    struct Rules {
        std::uint8_t lmc = 0;
        bool lmc_on_enhanced_port0 = false;
        bool keep_held = true;
        bool prefer_remembered = false;
    };

    LidAssigner(const Rules& rules, std::span<const LidEntry> remembered);

    // One more than the highest LID that every present switch can forward.
    static std::uint32_t limit(const Topology& topology);
    // The least limit under which all present ports get their LIDs, at the configured LMC or at 0.
    [[nodiscard]] std::uint32_t needed(const Topology& topology, bool with_lmc) const;

    // Ports that already have usable LIDs in the topology keep them. Returns those for which there are none.
    std::vector<EndPortId> assign(Topology& topology, std::vector<LidClaim> claims, UnseenLids unseen = {});
    void note_departure(Guid port);
    [[nodiscard]] Lid remembered_for(Guid port) const;

    // None if nothing has changed since the last call.
    std::optional<std::vector<LidEntry>> take_changed_entries();

private:
    [[nodiscard]] std::uint8_t lmc_of(const Topology& topology, EndPortId port) const;
    [[nodiscard]] bool may_be_unseen(Lid lid) const;
    [[nodiscard]] bool is_free(const Topology& topology, Lid first, std::uint8_t lmc) const;
    [[nodiscard]] bool is_promised(Lid first, std::uint8_t lmc, Guid except) const;
    void grant(Topology& topology, EndPortId port, Lid first);
    void remember(const LidEntry& entry);
    void forget(Guid port);
    void grant_unused(Topology& topology, std::span<const LidClaim> claims);
    void grant_reclaimed(Topology& topology, std::span<const LidClaim> claims, std::uint8_t lmc);

    Rules rules_;
    std::uint32_t limit_ = 0;
    std::map<Guid, LidEntry> entries_;
    Indexed<Lid, Guid> promised_;  // the port for which each LID is remembered
    UnseenLids unseen_;
    std::uint64_t departures_ = 0;
    bool first_time_ = true;
    bool changed_ = false;
};

}  // namespace weft::sm
