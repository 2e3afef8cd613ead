// Alias GUIDs (GUIDInfoRecord): the further GUIDs that a port answers to, one for each of its virtual functions.
#pragma once

#include <map>

#include "sa/query/query.hpp"

namespace weft::sa {

class Aliases {
public:
    explicit Aliases(SaState& state) : state_(state) {}

    // Set and Delete of a GUIDInfoRecord.
    wire::Status change(Query& query);
    wire::Status list(Query& query) const;

    // Frees the aliases of a port that has left; `audience` is the P_Key table that it had.
    void forget(Guid port, Pkeys audience);
    // Frees this alias. Returns the port that had it, if any did.
    Guid withdraw(Guid alias);
    // The manager forgets all demands when a new term begins.
    void repeat_demands() const;

    // Takes one that was stored. False if the fabric no longer allows it.
    bool restore(const store::Alias& saved);
    void save_to(store::Registrations& all) const;

private:
    using Slot = std::pair<Guid, std::uint16_t>;  // a port, and an index in its GUID table

    [[nodiscard]] Guid at(Slot slot) const;
    [[nodiscard]] bool is_taken(Guid guid) const;
    [[nodiscard]] Guid unused_guid(Slot slot) const;
    void assign(Slot slot, Guid alias, Pkeys audience);

    SaState& state_;
    std::map<Slot, Guid> aliases_;
};

}  // namespace weft::sa
