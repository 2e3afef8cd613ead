// Resolves the name that an operator types to a node or a port, or to the many that a host or a host list means.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "fabric/hosts.hpp"
#include "fabric/topology.hpp"

namespace weft {

// A number with a leading zero, like "07", is taken as part of a name and not as a LID.
std::optional<Lid> parse_lid(std::string_view text);

// Accepts "leaf07", "leaf07:12", "leaf07[12]", and anything that Topology::name() returns. A node may be given by its
// GUID, a port GUID, a LID, its description, or a part of that which no other node has.
// The result's port is `no_port` if none was named. A host's LID or port GUID names that port.
Result<PortRef> look_up(const Topology& topology, std::string_view text);

// An index of a topology's names, for those who look up many. The topology must outlive it.
class NodeNames {
public:
    explicit NodeNames(const Topology& topology);

    // All that look_up() accepts, and also a host's name for all its adapters, and Slurm's host lists of hosts or
    // switches: "gpu[01-18],login1", "leaf[01-04]:12". In a list, each name must be whole and must exist.
    // The result has at least one entry, and none twice.
    [[nodiscard]] Result<std::vector<PortRef>> find(std::string_view text) const;
    // The same, but a part of a description is never enough: for where a slip would be costly.
    [[nodiscard]] Result<std::vector<PortRef>> find_whole(std::string_view text) const;

    // The nodes with just this description, but for letter case and runs of blanks.
    [[nodiscard]] std::vector<NodeId> described_as(std::string_view description) const;
    // The nodes that have this as their whole name: a managed switch's name, a description, or a host's name.
    [[nodiscard]] std::vector<NodeId> called(std::string_view name) const;
    [[nodiscard]] const Hosts& hosts() const { return hosts_; }

private:
    // Empty if nothing has that name.
    [[nodiscard]] Result<std::vector<PortRef>> find_one(std::string_view text) const;
    [[nodiscard]] Result<std::vector<PortRef>> find_listed(std::string_view list, std::string_view separators) const;

    const Topology& topology_;
    Hosts hosts_;
    absl::flat_hash_map<std::string, std::vector<NodeId>> by_description_, by_switch_name_;  // folded
};

// NodeNames::find(), for one name.
Result<std::vector<PortRef>> look_up_all(const Topology& topology, std::string_view text);

// The message for an ambiguous name: `"leaf" matches 2 nodes: leaf01, leaf02`. It lists at most eight.
std::string list_choices(const Topology& topology, std::string_view name, const std::vector<NodeId>& nodes);

}  // namespace weft
