#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <vector>

#include "routing/multicast_tables.hpp"
#include "routing/routes.hpp"

namespace weft {

// The members of one multicast LID, and for each whether it receives. All may send.
using MulticastMembers = absl::flat_hash_map<EndPortId, bool>;

// Keeps the multicast tables true to the members and the fabric. Each LID's tree is one of the routing's backbones,
// pruned to the ports that lead from a member to a receiver, so it makes no turn that the routing has not allowed for.
class MulticastTrees {
public:
    struct Update {
        std::vector<Lid> groups;  // whose trees were laid anew
        // A tree had to pass a switch whose table has no room for its LID, and ends there.
        std::map<Lid, SwitchId> cut_short;
    };

    void join(Lid group, EndPortId port, bool receives);
    void leave(Lid group, EndPortId port);
    // An outlet is a switch port that counts as a receiving member, though no port behind it is known.
    void set_outlet(Lid group, SwitchPort outlet, bool included);

    // Lays the trees of the groups whose members or backbone have changed.
    Update update(const Topology& topology, const std::vector<SpanningTree>& backbones);

    [[nodiscard]] const MulticastTables& tables() const { return tables_; }
    [[nodiscard]] const MulticastMembers& members(Lid group) const;

private:
    // A backbone's cable from one switch toward the root, if it has one that works.
    struct Uplink {
        PortNum port;
        SwitchPort parent;
        std::uint16_t capacity = 0;  // of the switch's own table

        bool operator==(const Uplink&) const = default;
    };
    using Backbone = Indexed<SwitchId, Uplink>;

    struct Tree {
        MulticastMembers members;
        std::set<SwitchPort> outlets;
        std::vector<SwitchPort> ports;  // sorted
        bool displaced = false;         // its own backbone has no room for it
    };
    // What hangs from a switch, the switch's own hosts included.
    struct Below {
        unsigned members = 0;
        unsigned receivers = 0;
        unsigned children_to_count = 0;
        bool reached = false;
        SwitchId root;
    };

    // Where the members are, and whether each receives.
    using Places = std::vector<std::pair<SwitchPort, bool>>;

    [[nodiscard]] Places places_of(const Tree& tree) const;
    void follow(const Topology& topology, const std::vector<SpanningTree>& backbones);
    std::vector<SwitchId> count_upward(const Backbone& backbone, const Places& members);
    std::vector<SwitchPort> prune(const Backbone& backbone, const Places& members);
    void lay(Lid group, Tree& tree, Update& update);

    absl::flat_hash_map<Lid, Tree> trees_;
    std::set<Lid> stale_;
    MulticastTables tables_;

    std::vector<Backbone> backbones_;
    Indexed<EndPortId, SwitchPort> places_;  // none for a port that is absent
    Indexed<SwitchId, Below> below_;         // scratch, all zero between uses
    MulticastMembers nobody_;
};

}  // namespace weft
