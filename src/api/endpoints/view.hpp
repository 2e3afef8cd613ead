// The fabric as an operator sees it: one snapshot, joined with the port counters and with the cables that are down.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "perf/report.hpp"
#include "perf/slow_links.hpp"
#include "snapshot/status.hpp"

namespace weft::api {

// A cable has the first of these states that applies. `unused` is for a port without a cable.
enum class LinkState : std::uint8_t { unused, down, drained, quarantined, inactive, failing, degraded, up };
inline constexpr std::array<std::string_view, 8> link_state_names{"unused",   "down",    "drained",  "quarantined",
                                                                  "inactive", "failing", "degraded", "up"};
constexpr std::string_view name_of(LinkState state) { return link_state_names[static_cast<std::size_t>(state)]; }

struct Cable {
    PortRef from, to;
    LinkTraits link;
    LinkState state = LinkState::unused;
};

struct FabricCounts {
    std::size_t switches = 0, hosts = 0;
    std::array<std::size_t, link_state_names.size()> cables{};  // by LinkState
};

class View {
public:
    // The status must have a snapshot.
    View(ManagerStatus manager_status, std::shared_ptr<const perf::Report> counter_report);

    [[nodiscard]] std::string name(NodeId node) const;  // with control characters escaped
    [[nodiscard]] bool is_present(NodeId node) const;
    [[nodiscard]] Lid lid_of(NodeId node) const;
    // All, also absent ones, but for those that have been retired from the topology.
    [[nodiscard]] std::vector<NodeId> nodes() const;
    [[nodiscard]] std::vector<NodeId> by_name(std::vector<NodeId> nodes) const;

    // Where the port's cable leads, or last led.
    [[nodiscard]] PortRef far_end(PortRef port) const;
    [[nodiscard]] Cable cable_at(PortRef port) const;
    // Each cable of these nodes once. `from` is a switch, if either end is.
    [[nodiscard]] std::vector<Cable> cables(const std::vector<NodeId>& nodes) const;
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
    [[nodiscard]] LinkState state_of(PortRef near, PortRef far) const;

    absl::flat_hash_map<PortRef, const LostCable*> lost_;  // by either end
    LinkRate best_rate_ = perf::best_rate_in_use(topology);
};

// The sum of all error counters, which stops at the largest number.
std::uint64_t error_total(const perf::PortCounters& counters);

}  // namespace weft::api
