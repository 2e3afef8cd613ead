// The fabric as an operator sees it: one snapshot, joined with the port counters and with the states that health/ gives
// its cables.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "health/report.hpp"
#include "sa/ports.hpp"

namespace weft::api {

using health::link_state_names;
using health::LinkState;

struct Cable {
    PortRef from, to;
    LinkTraits link;
    LinkState state = LinkState::unused;
};

// One with an end that has been gone since before this manager's term, and so is not in the topology.
struct AbsentCable {
    health::Affected from, to;
    LinkTraits link;
    LinkState state = LinkState::down;
    bool is_of_host = false;
};

struct FabricCounts {
    std::size_t switches = 0, hosts = 0, linked_cables = 0;
    std::size_t virtual_ports = 0, active_virtual_ports = 0;
    std::array<std::size_t, link_state_names.size()> cables{};  // by LinkState
};

class View {
public:
    // Its status must have a snapshot.
    explicit View(const health::Report& findings);

    [[nodiscard]] std::string name(NodeId node) const;  // with control characters escaped
    [[nodiscard]] bool is_present(NodeId node) const;
    [[nodiscard]] Lid lid_of(NodeId node) const;
    // The physical or virtual port with that GUID, in any state. None if there is neither.
    [[nodiscard]] sa::AnyPort port_with(Guid guid) const;
    [[nodiscard]] bool is_present(sa::AnyPort port) const { return port && topology[port.physical].present; }
    // All, also absent ones, but for those that have been retired from the topology.
    [[nodiscard]] std::vector<NodeId> nodes() const;
    [[nodiscard]] std::vector<NodeId> by_name(std::vector<NodeId> nodes) const;

    // Where the port's cable leads, or last led.
    [[nodiscard]] PortRef far_end(PortRef port) const;
    [[nodiscard]] Cable cable_at(PortRef port) const;
    // Each cable of these nodes once. `from` is a switch, if either end is.
    [[nodiscard]] std::vector<Cable> cables(const std::vector<NodeId>& nodes) const;
    [[nodiscard]] std::vector<AbsentCable> absent_cables() const;
    [[nodiscard]] FabricCounts counts() const;

    // Null unless the port has been read.
    [[nodiscard]] const perf::PortCounters* counters(PortRef port) const;
    // What leaves by the port, as a share of the link's data rate.
    [[nodiscard]] std::optional<double> load(PortRef port) const;
    [[nodiscard]] std::optional<double> load(const Cable& cable) const {
        return std::max(load(cable.from), load(cable.to));
    }
    // The errors of the last hour at both ends, of the kinds that point to a bad cable.
    [[nodiscard]] std::optional<std::uint64_t> recent_errors(const Cable& cable) const;

    const ManagerStatus status;
    const std::shared_ptr<const perf::Report> report;
    const Snapshot& snapshot;
    const Topology& topology;

private:
    // The same port in the survey's whole topology, or none.
    [[nodiscard]] PortRef as_seen(PortRef port) const;

    std::shared_ptr<const health::Survey> survey_;  // null while the snapshot is provisional
};

// As a share of the link's data rate.
double load_of(double bytes_per_second, LinkRate rate);

// The sum of all error counters, which stops at the largest number.
std::uint64_t error_total(const perf::PortCounters& counters);

}  // namespace weft::api
