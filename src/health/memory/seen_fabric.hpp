// Every node and cable that a master has seen, by GUID, with a record in the journal for each node. What is gone stays
// here, so that it is missed after a restart or a takeover too. What has been moved or replaced does not.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>

#include "fabric/topology.hpp"
#include "store/drains.hpp"
#include "store/journal/journal.hpp"

namespace weft::health {

class SeenFabric {
public:
    // Above what a subnet has LIDs for. Beyond it, what is gone and no longer has a place is forgotten.
    static constexpr std::size_t usual_most_nodes = 65'536;

    // It passes over records that make no sense.
    explicit SeenFabric(const std::vector<store::Record>& records, std::size_t most_nodes = usual_most_nodes);

    // Returns the changes for the journal.
    std::vector<store::Edit> observe(const Topology& topology);

    // The fabric with all that is gone put back, and each cable at its best rate. It has no aggregation nodes, LIDs or
    // true port GUIDs. A rail whose place another host has taken is present, but has no peer.
    [[nodiscard]] Topology whole() const;

private:
    struct Cable {
        GuidPort far;  // no node if its place has been taken
        LinkTraits best;
    };
    struct Seen {
        NodeType type = NodeType::adapter;
        Guid system_guid;
        std::uint16_t device_id = 0;
        std::string description;
        Indexed<PortNum, std::optional<Cable>> cables;  // as Node::ports
    };

    void load(const store::Record& record);
    [[nodiscard]] std::optional<std::string> record_of(Guid node) const;
    std::optional<Cable>* slot(GuidPort end);

    void see_node(const Node& node);
    void see_cable(GuidPort near, GuidPort far, LinkTraits link);
    void link(GuidPort near, GuidPort far, LinkTraits best);
    void unlink(GuidPort end);
    void displace(GuidPort end, Guid taker);
    void hand_over(Guid old_switch, Guid successor);
    void drop_moved_cable(GuidPort near, Guid far);
    void drop_replaced_adapters();
    void forget(Guid node);
    void tidy();
    [[nodiscard]] bool is_here(Guid node) const;
    [[nodiscard]] bool has_link(GuidPort end) const;

    std::size_t most_nodes_;
    absl::flat_hash_map<Guid, Seen> nodes_;

    // During observe().
    const Topology* topology_ = nullptr;
    absl::flat_hash_set<Guid> changed_, new_;
    std::vector<std::pair<Guid, Guid>> successions_;
    bool new_names_ = false;
};

// A switch that is present, or another node that has a link.
bool is_on_fabric(const Topology& topology, NodeId node);

}  // namespace weft::health
