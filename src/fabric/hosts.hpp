// InfiniBand knows adapters, but operators and Slurm know machines. This groups the adapters into hosts, by the host
// name that each writes into its description: "gpu01 mlx5_0" and "gpu01 mlx5_1" are two rails of gpu01.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/topology.hpp"

namespace weft {

// A part of the description, which passes suits_slurm(). It is empty if the description names no host, as a factory's
// and "localhost HCA-1" do not. Host names are equal whatever their letter case.
std::string_view host_name_in(std::string_view description);
// The same, and also empty for a switch, a router or an aggregation node.
std::string_view host_name_of(const Node& node);

struct Host {
    std::string name;
    // If not, the host is one adapter or router that tells no host name, and `name` is Topology::name() of that.
    bool is_named = false;
    // In the order of their descriptions. Those that are down are here too, unless they have been replaced.
    std::vector<NodeId> adapters;
    // The adapters' ports that have a cable, or had one that no other has taken since.
    std::vector<EndPortId> rails;
};

// To build this reads every description, so keep it for as long as the topology stays the same. It does not refer to
// the topology afterwards.
class Hosts {
public:
    explicit Hosts(const Topology& topology);

    // In the order of their names.
    [[nodiscard]] std::span<const Host> all() const { return hosts_; }
    // Null for a switch, an aggregation node, and an adapter that has been replaced.
    [[nodiscard]] const Host* of(NodeId node) const;
    // By its whole name, in any letter case, and with or without its domain. Null if there is none.
    [[nodiscard]] const Host* named(std::string_view name) const;

private:
    std::vector<Host> hosts_;
    absl::flat_hash_map<NodeId, std::size_t> by_node_;
    absl::flat_hash_map<std::string, std::size_t> by_name_;  // in lower case, without a domain that is not needed
};

}  // namespace weft
