// The traps that simulated devices have raised. Each is sent to the port's MasterSMLID again and again, until a
// TrapRepress arrives.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "fabric/topology.hpp"
#include "wire/notice.hpp"

namespace weft::sim {

class World;

class Traps {
public:
    explicit Traps(World& world) : world_(world) {}

    template <wire::HasLayout Details>
    void raise(PortRef from, wire::TrapNumber number, const Details& details) {
        wire::Notice notice{.generic = true, .number = number};
        wire::encode(details, notice.details);
        raise(from, notice);
    }
    void repress(PortRef at, std::uint64_t transaction);
    void forget(PortRef at) { open_.erase(at); }

private:
    struct Trap {
        std::uint64_t transaction;
        wire::Notice notice;
    };

    void raise(PortRef from, wire::Notice notice);
    void send(PortRef from, std::uint64_t transaction);

    World& world_;
    absl::flat_hash_map<PortRef, std::vector<Trap>> open_;
    std::uint64_t last_transaction_ = 0;
};

}  // namespace weft::sim
