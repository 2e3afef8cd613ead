// Tenants as records of the journal: one for each P_Key ("0x0010"), and one for each member ("0x0010 0x0002c9...").
// Managers that took orders while apart merge these one by one, so any mixture may be found here. A member's record
// therefore names the very tenant that it was made for, and of two values the lesser grants less.
#pragma once

#include "config/partitions/tenants.hpp"
#include "store/journal/journal.hpp"

namespace weft {

inline std::string key_of_member(Pkey key, Guid port) { return fmt::format("{} {}", key, port); }

class TenantRecords {
public:
    explicit TenantRecords(store::Journal& journal) : journal_(journal) {}

    // The tenants that the journal holds. It reads only what has changed, and returns the same object if nothing has.
    std::shared_ptr<const Tenants> read();
    // Writes what differs from the last read() or write(), and then erases the strays too.
    void write(const std::shared_ptr<const Tenants>& tenants);

    // About the strays that read() has newly met: records that belong to no tenant, and so grant nothing.
    Diagnostics take_warnings() { return std::exchange(warnings_, {}); }

private:
    using Records = std::map<std::string, std::string>;

    void take_in(Tenants& tenants, Pkey key, const std::vector<store::Edit>& edits);

    store::Journal& journal_;
    std::uint64_t run_ = 0, number_ = 0;  // of the journal, up to which it has been read
    std::shared_ptr<const Tenants> tenants_ = std::make_shared<const Tenants>();
    std::map<Pkey, Records> strays_;
    Diagnostics warnings_;
};

// For any thread.
inline std::shared_ptr<const Tenants> read_tenants(store::Journal& journal) { return TenantRecords(journal).read(); }

}  // namespace weft
