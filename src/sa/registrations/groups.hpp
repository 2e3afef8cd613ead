// Multicast groups and their members (MCMemberRecord). The manager builds the trees from the demands that follow.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "config/partitions/tenants.hpp"
#include "sa/query/query.hpp"
#include "sa/registrations/mlids.hpp"

namespace weft::sa {

Limits limits_of(const wire::McMemberRecord& group);

class Groups {
public:
    explicit Groups(SaState& state) : state_(state), mlids_(state) {}

    wire::Status join(Query& query);
    wire::Status leave(Query& query);
    wire::Status list(Query& query) const;
    [[nodiscard]] std::optional<wire::McMemberRecord> find(const Gid& mgid) const;

    // Makes the groups that the configuration names, and lets go of those that it no longer does.
    void follow_config();
    // The same, where only the tenants are new. It touches only the groups of those that changed.
    void follow_tenants(const Tenants& before);
    // Whether a group that the configuration names could not be made. follow_config() tries again.
    [[nodiscard]] bool lacks_an_mlid() const { return lacks_an_mlid_; }
    // Ends those of the port's memberships that are in partitions that it has left, or under aliases that it has lost;
    // all of them if it is out of service.
    void review(Guid port);
    // Ends all of them.
    void forget(Guid port);
    // Ends those that it has not joined again since it was sent ClientReregister.
    void drop_unrenewed(Guid port, Instant asked);
    // The manager forgets all demands when a new term begins.
    void repeat_demands() const { mlids_.repeat_demands(); }

    // Each takes one that was stored, and is false if the fabric no longer allows it.
    // Call `follow_config` after the last.
    bool restore(const store::Group& saved);
    bool restore(const store::Membership& saved);
    void save_to(store::Registrations& all) const;

private:
    struct Member {
        Guid port;      // the port's own GUID, even if it joined under an alias
        Guid sponsor;   // the port whose quota it uses: its own, unless another joined for it
        Guid physical;  // where the tree must lead: the port itself, or the owner of a virtual one
        std::uint8_t join_state = 0;
        std::uint8_t renewed_state = 0;  // the JoinState bits that its recent joins asked for
        Instant renewed = never_renewed;
    };
    struct Group {
        wire::McMemberRecord record;
        std::string origin;  // where the configuration names it; empty if a host created it
        std::map<Guid, Member> members;
        std::size_t sustainers = 0;  // full and send-only full members, without which it is deleted
    };
    // What a port is a member of, or sponsors.
    struct Holdings {
        std::set<std::pair<Gid, Guid>> memberships;
        unsigned sponsored = 0;
    };

    // The record that hosts are given, whose SL may be the routing's.
    [[nodiscard]] wire::McMemberRecord as_seen(const Group& group, const Gid& port_gid = {},
                                               std::uint8_t join_state = 0) const;
    void offer(Query& query, const Group& group) const;

    Result<wire::McMemberRecord, wire::Status> new_group(const Query& query, AnyPort port);
    [[nodiscard]] Gid unused_mgid(std::uint8_t scope);
    bool admits(const Query& query, const wire::McMemberRecord& group, const std::string& origin, AnyPort port);

    Group& create(const wire::McMemberRecord& record);
    void establish(const Partition& partition);
    void follow_broadcast_group(const wire::McMemberRecord& before, const wire::McMemberRecord& now);
    void set_member(Group& group, Guid name, Member member);
    void release(Guid holder, const Gid& mgid, Guid name);
    void narrow_memberships(Guid port, auto bits_to_keep);
    void delete_if_unsustained(Group& group);

    SaState& state_;
    Mlids mlids_;
    std::map<Gid, Group> groups_;
    absl::flat_hash_map<Guid, Holdings> holdings_;
    std::uint32_t mgids_made_ = 0;
    bool lacks_an_mlid_ = false;
};

}  // namespace weft::sa
