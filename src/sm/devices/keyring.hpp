// Which M_Key each port holds, and which it should hold. A manager that loses a key is locked out, so a new key is on
// disk before it is written to a port, and the old one stays on disk until the port has acknowledged the new. A port
// that stays silent is tried with each key that it may hold.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "sm/state/fabric_state.hpp"
#include "store/storage.hpp"

namespace weft::sm {

class Keyring {
public:
    Keyring(const FabricState& fabric, Storage& storage, Guid own_port, std::shared_ptr<const Config> config);

    void reconfigure(std::shared_ptr<const Config> config);

    [[nodiscard]] std::uint64_t key_for(Target target) const;
    // The outcome of each try of an SMP. `shown` is the M_Key that it carried.
    void answered(const SmpRequest::Question& question, std::uint64_t shown, wire::Bytes sent, wire::Bytes reply);
    void unanswered(Target target, std::uint64_t shown);

    // Starts to store the keys that these end ports are about to get.
    void announce(const std::vector<PortRef>& ports);
    // Finds out which announced keys are on disk by now. The other ports keep their keys, and go on waiting.
    void check_storage();
    [[nodiscard]] const std::set<PortRef>& waiting_for_storage() const { return waiting_; }
    // Sets the key, if it was on disk at the last check, with its protection and lease.
    void apply(Guid port, wire::PortInfo& info) const;
    // Stores the keys that these end ports have acknowledged, and the dirty nodes' cables: by those, the next start
    // knows which key to show to a neighbour that has yet to say its GUID.
    void record(const std::vector<PortRef>& ports);

private:
    [[nodiscard]] bool is_idle() const;
    [[nodiscard]] std::uint64_t wanted(Guid port) const;
    [[nodiscard]] Guid port_behind(Target target) const;
    [[nodiscard]] std::vector<std::uint64_t> candidates(Guid port) const;
    [[nodiscard]] KeyRecords::PortByGuid plug_of(PortRef port) const;
    [[nodiscard]] KeyRecords::Neighbours new_cables() const;
    void find_common_keys();
    void save(KeyRecords records);

    const FabricState& fabric_;
    Storage& storage_;
    Guid own_port_;
    std::shared_ptr<const Config> config_;

    std::shared_ptr<const KeyRecords> on_disk_ = storage_.safe_keys();
    std::set<PortRef> waiting_;
    std::vector<std::uint64_t> common_keys_;  // on record for many ports
    mutable absl::flat_hash_map<Guid, std::uint64_t> derived_;
    absl::flat_hash_map<Target, Guid> sighted_;  // the port that last answered NodeInfo there
    // The key to try next: by port where that is known, and otherwise by place.
    absl::flat_hash_map<Guid, std::uint64_t> by_port_;
    absl::flat_hash_map<Target, std::uint64_t> by_place_;
};

}  // namespace weft::sm
