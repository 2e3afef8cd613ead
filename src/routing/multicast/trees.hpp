// Computes the MFTs of all switches from the members of each multicast group.
//
// The routing provides a few spanning trees (backbones) whose turns are known to close no credit loop. A group's tree
// is one of those, pruned to the ports that lead from a member to a receiver. So a join or a leave needs no search, and
// no new check for deadlock.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <vector>

#include "routing/multicast/mft.hpp"
#include "routing/routes.hpp"

namespace weft {

// The members of one MLID, and for each whether it receives. All may send.
using MulticastMembers = absl::flat_hash_map<EndPortId, bool>;

class MulticastTrees {
public:
    struct Update {
        std::vector<Lid> groups;  // whose trees were computed again
        // The groups whose tree ends early, and the switch at which it does: that one's MFT is too small for the MLID.
        std::map<Lid, SwitchId> cut_short;
    };

    void join(Lid group, EndPortId port, bool receives);
    void leave(Lid group, EndPortId port);
    // An outlet is a switch port that gets the group's packets although no member is known behind it, as in front of a
    // switch that does not answer.
    void set_outlet(Lid group, SwitchPort outlet, bool included);

    // Computes again the trees of the groups whose members or backbone have changed.
    Update update(const Topology& topology, const std::vector<SpanningTree>& backbones);

    [[nodiscard]] const Mfts& tables() const { return tables_; }
    [[nodiscard]] const MulticastMembers& members(Lid group) const;

private:
    // A backbone's cable from one switch toward the root, if it has one that works.
    struct Uplink {
        PortNum port;
        SwitchPort parent;
        std::uint16_t capacity = 0;  // of the switch's MFT

        bool operator==(const Uplink&) const = default;
    };
    using Backbone = Indexed<SwitchId, Uplink>;

    struct Tree {
        MulticastMembers members;
        std::set<SwitchPort> outlets;
        std::vector<SwitchPort> ports;  // sorted
        bool displaced = false;         // a switch on its usual backbone has too small an MFT, so others were tried
    };
    // Counts for the subtree under one switch, that switch's own end ports included.
    struct Below {
        unsigned members = 0;
        unsigned receivers = 0;
        unsigned children_to_count = 0;
        bool reached = false;
        SwitchId root;
    };

    // The switch port of each member, and whether that member receives.
    using Places = std::vector<std::pair<SwitchPort, bool>>;

    [[nodiscard]] Places places_of(const Tree& tree) const;
    void follow(const Topology& topology, const std::vector<SpanningTree>& backbones);
    std::vector<SwitchId> count_upward(const Backbone& backbone, const Places& members);
    std::vector<SwitchPort> prune(const Backbone& backbone, const Places& members);
    void lay(Lid group, Tree& tree, Update& update);

    absl::flat_hash_map<Lid, Tree> trees_;
    std::set<Lid> stale_;
    Mfts tables_;

    std::vector<Backbone> backbones_;
    Indexed<EndPortId, SwitchPort> places_;  // none for a port that is absent
    Indexed<SwitchId, Below> below_;         // scratch, all zero between uses
    MulticastMembers nobody_;
};

}  // namespace weft
