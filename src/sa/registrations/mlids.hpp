// Gives each multicast group its MLID, and tracks whether each port sends to an MLID or receives from it. Groups may
// share an MLID, so that is summed over them. Each change of it goes to the manager as a demand.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "sa/sa_state.hpp"

namespace weft::sa {

class Mlids {
public:
    explicit Mlids(SaState& state) : state_(state) {}

    // The MLID that the group shares, or else the lowest free one that fits every switch's MFT.
    std::optional<Lid> choose(const wire::McMemberRecord& group);
    // Whether a group that had this MLID before a restart can have it again.
    [[nodiscard]] bool can_have(const wire::McMemberRecord& group) const;
    void take(const wire::McMemberRecord& group);
    void release(const wire::McMemberRecord& group);

    // One membership of the port has gone from one JoinState to another.
    void change(Lid lid, Guid port, std::uint8_t from_state, std::uint8_t to_state);
    // The manager forgets all demands when a new term begins.
    void repeat_demands() const;

private:
    struct Memberships {
        unsigned all = 0;
        unsigned receiving = 0;

        [[nodiscard]] MulticastRole role() const;
    };
    // The solicited-node groups that may share a LID: one scope, partition, MTU and rate.
    using Family = std::tuple<std::uint64_t, Pkey, Mtu, wire::Rate>;

    [[nodiscard]] std::optional<Family> family_of(const wire::McMemberRecord& group) const;
    [[nodiscard]] std::optional<Lid> shared_lid(const wire::McMemberRecord& group) const;

    SaState& state_;
    std::vector<unsigned> groups_by_offset_;
    std::size_t in_use_ = 0;
    absl::flat_hash_map<Family, Lid> shared_;
    absl::flat_hash_map<std::pair<Lid, Guid>, Memberships> memberships_;
};

}  // namespace weft::sa
