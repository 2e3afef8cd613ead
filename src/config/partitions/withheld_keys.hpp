// A manager that must lead without hearing from a peer may have an older policy than the fabric. Where a port lacks a
// key that this policy grants, the last master may have revoked it, and so it is not given back.
#pragma once

#include <map>

#include "config/partitions/policy.hpp"

namespace weft {

struct WithheldKeys {
    // By port and the key as it is granted. True if the port holds the limited key in place of the full one.
    std::map<std::pair<Guid, Pkey>, bool> keys;
    bool is_final = false;  // no peer can settle it any longer, only an operator

    bool operator==(const WithheldKeys&) const = default;

    // Notes what the port's table lacks.
    void add(Guid port, const Entitlement& granted, std::span<const Pkey> table);
    void release(Guid port, Pkey key);
    [[nodiscard]] Entitlement taken_from(Entitlement granted, Guid port) const;
};

}  // namespace weft
