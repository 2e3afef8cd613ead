#pragma once

#include <map>

#include "sa/query.hpp"

namespace weft::sa {

// The further GUIDs that a port answers to, one for each of its virtual functions.
class Aliases {
public:
    explicit Aliases(Context& context) : context_(context) {}

    // Set and Delete of a GUIDInfoRecord.
    wire::Status change(Query& query);
    wire::Status list(Query& query) const;

    // Frees the aliases of a port that has left; `audience` is the P_Key table that it had.
    void forget(Guid port, Pkeys audience);
    // Frees this alias. Returns the port that had it, if any did.
    Guid withdraw(Guid alias);
    void restate() const;

    // Returns whether it still makes sense.
    bool restore(const store::Alias& saved);
    void save_to(store::Registrations& all) const;

private:
    using Slot = std::pair<Guid, std::uint16_t>;

    [[nodiscard]] Guid at(Slot slot) const;
    [[nodiscard]] bool is_taken(Guid guid) const;
    [[nodiscard]] Guid unused_guid(Slot slot) const;
    void assign(Slot slot, Guid alias, Pkeys audience);

    Context& context_;
    std::map<Slot, Guid> aliases_;
};

}  // namespace weft::sa
