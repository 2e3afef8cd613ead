#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "sa/grace_times.hpp"
#include "sa/multicast_lids.hpp"
#include "sa/query.hpp"

namespace weft::sa {

Limits limits_of(const wire::MemberRecord& group);

// Multicast groups and their members.
class Groups {
public:
    explicit Groups(Context& context) : context_(context), lids_(context) {}

    wire::Status join(Query& query);
    wire::Status leave(Query& query);
    wire::Status list(Query& query) const;
    [[nodiscard]] std::optional<wire::MemberRecord> find(const Gid& mgid) const;

    // Makes the groups that the configuration names, and lets go of those that it no longer does.
    void follow_config();
    // Ends those of the port's memberships that are in partitions that it has left, or under aliases that it has lost;
    // all of them if it is out of service.
    void review(Guid port);
    // Ends those that it has not joined again since it was asked to.
    void lapse(Guid port, Instant asked);
    void restate() const { lids_.restate(); }

    // Each returns whether it still makes sense. Call `follow_config` after the last.
    bool restore(const store::Group& saved);
    bool restore(const store::Membership& saved);
    void save_to(store::Registrations& all) const;

private:
    struct Member {
        Guid port;     // its own GUID, where the member is an alias
        Guid sponsor;  // whose quota it uses
        std::uint8_t join_state = 0;
        std::uint8_t renewed_state = 0;  // the bits that its latest joins asked for
        Instant renewed = never_renewed;
    };
    struct Group {
        wire::MemberRecord record;
        std::string origin;  // set if the configuration makes it
        std::map<Guid, Member> members;
        std::size_t sustainers = 0;
    };
    // What a port is a member of, or sponsors.
    struct Holdings {
        std::set<std::pair<Gid, Guid>> memberships;
        unsigned sponsored = 0;
    };

    [[nodiscard]] wire::MemberRecord as_seen(const Group& group) const;
    [[nodiscard]] wire::MemberRecord as_seen(const Group& group, const Gid& port_gid, std::uint8_t join_state) const;
    void offer(Query& query, const Group& group) const;

    Result<wire::MemberRecord, wire::Status> design(const Query& query, EndPortId port);
    [[nodiscard]] Gid unused_mgid(std::uint8_t scope);
    bool admits(const Query& query, const wire::MemberRecord& group, const std::string& origin, EndPortId port);

    Group& create(const wire::MemberRecord& record);
    void set_member(Group& group, Guid name, Member member);
    void delete_if_unsustained(Group& group);

    Context& context_;
    MulticastLids lids_;
    std::map<Gid, Group> groups_;
    absl::flat_hash_map<Guid, Holdings> holdings_;
    std::uint32_t mgids_made_ = 0;
};

}  // namespace weft::sa
