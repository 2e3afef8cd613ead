// Reads and writes a virtual port's P_Key table. Tenants' isolation rests on it, and the wire format is a guess, so a
// block counts as written only when a Get has shown it back.
#pragma once

#include <vector>

#include "sm/steps/pkeys/pkey_policy.hpp"
#include "sm/steps/pkeys/pkey_table.hpp"
#include "sm/steps/virtual_ports/roster.hpp"

namespace weft::sm {

class VirtualPkeys : public SubnetAccess {
public:
    VirtualPkeys(Subnet& subnet, VirtualPortRoster& roster, PkeyPolicy& policy)
        : SubnetAccess(subnet), roster_(roster), policy_(policy) {}

    static std::size_t block_count(const VirtualPort& port);
    // Whether a block that was read agrees with this table.
    static bool shows(const VirtualPort& port, std::span<const Pkey> table, std::size_t number,
                      const wire::PkeyBlock& read);

    // Fills in `port.pkeys`.
    static Task<Failure> read(Subnet& subnet, wire::IndexPlace place, VirtualPort& port);
    // And `port.node` before that.
    static Task<Failure> read_with_capacity(Subnet& subnet, wire::IndexPlace place, VirtualPort& port);
    // The SA grants a virtual port nothing that it has not taken, and nothing that the policy has taken away.
    void limit_grants(EndPortId owner);
    // Brings the tables of all its virtual ports to the policy, and empties those of the Active ones that are not
    // listed. One that refuses does not hold up the others.
    Task<Failure> write(EndPortId owner);
    [[nodiscard]] bool is_right(const VirtualPort& port) const;
    [[nodiscard]] PkeyLayout layout_for(const VirtualPort& port) const;

private:
    Task<Failure> replace(VirtualPort port, std::vector<Pkey> table);
    Task<Failure> empty_table(EndPortId owner, std::uint16_t index);
    void report_overflow(EndPortId owner);

    VirtualPortRoster& roster_;
    PkeyPolicy& policy_;
};

}  // namespace weft::sm
