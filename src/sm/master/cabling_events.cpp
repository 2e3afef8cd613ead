#include "sm/master/cabling_events.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "fabric/hosts.hpp"
#include "fabric/mentions.hpp"
#include "snapshot/excuses.hpp"

namespace weft::sm {
namespace {

// If more hosts than this go or come in one pass, as a rack does, they share events.
constexpr std::size_t most_single_hosts = 8;
constexpr std::size_t hosts_in_an_event = 64;

bool has_node(const Topology& topology, NodeId node) { return node.value() < topology.nodes().size(); }

bool has_switch(const Topology& topology, NodeId node) {
    return has_node(topology, node) && topology[node].is_switch() && topology[topology[node].switch_id].present;
}

PortRef peer_in(const Topology& topology, PortRef port) {
    return has_node(topology, port.node) ? topology[port].peer : PortRef{};
}

// "18 hosts: gpu[01-18]"
std::string hosts_text(const Topology& topology, std::span<const EndPortId> ports) {
    std::set<std::string> named, unnamed;
    for (const EndPortId port : ports) {
        const std::string_view host = host_name_of(topology.node_of(port));
        if (host.empty())
            unnamed.insert(topology.name(topology[port].at.node));
        else
            named.emplace(host);
    }
    std::vector<std::string> names(unnamed.begin(), unnamed.end());
    if (!named.empty()) names.insert(names.begin(), compress_host_list({named.begin(), named.end()}));
    return fmt::format("{}: {}", counted(named.size() + unnamed.size(), "host"), fmt::join(names, ", "));
}

// What one state of the fabric has and another lacks. That is what has gone or what has come, as they are given.
class Surplus {
public:
    struct Item {
        std::string text;
        Mentions about;
    };
    struct SwitchItem : Item {
        Guid guid;
    };

    Surplus(const Topology& with, const Topology& without, std::span<const NodeId> changed)
        : with_(with), without_(without) {
        for (const NodeId node : changed) {
            if (!has_node(with, node)) continue;
            if (is_extra_switch(node))
                add_switch(node);
            else
                for (const PortNum number : with[node].external_ports()) add_cable({node, number});
        }
        add_hosts();
    }

    std::vector<SwitchItem> switches;
    std::vector<Item> cables, hosts;

private:
    [[nodiscard]] bool is_extra_switch(NodeId node) const {
        return has_switch(with_, node) && !has_switch(without_, node);
    }

    void add_switch(NodeId node) {
        std::vector<PortRef> ends{{node, no_port}};
        std::vector<EndPortId> linked_hosts;
        for (const PortNum number : with_[node].external_ports()) {
            ends.push_back({node, number});
            const PortRef peer = with_[ends.back()].peer;
            if (const EndPortId far = peer ? with_[peer].end_port : EndPortId{}; far && with_.is_host(far))
                linked_hosts.push_back(far);
        }
        const std::string clause = linked_hosts.empty() ? "" : ", with the links of " + hosts_text(with_, linked_hosts);
        switches.push_back({{with_.name(node) + clause, mentions_at(with_, ends)}, with_[node].guid});
    }

    void add_cable(PortRef end) {
        const PortRef peer = with_[end].peer;
        if (!peer || peer == peer_in(without_, end) || is_extra_switch(peer.node)) return;
        if (const EndPortId port = with_[end].end_port) {
            const std::string_view host = host_name_of(with_[end.node]);
            rails_[host.empty() ? with_.name(end.node) : std::string(host)].push_back(port);
        } else if (with_[peer.node].is_switch() && end < peer) {
            cables.push_back({fmt::format("{} to {}", with_.name(end), with_.name(peer)), mentions_at(with_, end)});
        }
    }

    void add_hosts() {
        const bool are_many = rails_.size() > most_single_hosts;
        std::vector<EndPortId> ports;
        std::size_t count = 0;
        for (const auto& [host, rails] : rails_) {
            ports.insert(ports.end(), rails.begin(), rails.end());
            ++count;
            if (are_many && count % hosts_in_an_event != 0 && count < rails_.size()) continue;
            std::vector<PortRef> ends;
            std::vector<std::string> names;
            for (const EndPortId port : ports) {
                ends.push_back(with_[port].at);
                if (!are_many) names.push_back(with_.name(port));
            }
            hosts.push_back({are_many ? hosts_text(with_, ports) : fmt::to_string(fmt::join(names, ", ")),
                             mentions_at(with_, ends)});
            ports.clear();
        }
    }

    const Topology& with_;
    const Topology& without_;
    std::map<std::string, std::vector<EndPortId>> rails_;  // by host
};

void report_gone_switches(const Log& log, const Surplus& gone, const Excuses& excuses) {
    for (const auto& one : gone.switches)
        if (excuses.of_node(one.guid) != nullptr)
            log.report({"I1307", fmt::format("Switch off, as planned: {}.", one.text)}, one.about);
        else
            log.report({"W1300", fmt::format("Switch lost: {}.", one.text),
                        "Unless that was planned, check its power and its cables."},
                       one.about);
}

void record_new_rates(const Log& log, const Topology& before, const Topology& now, NodeId node) {
    for (const PortNum number : now[node].external_ports()) {
        const PortRef end{node, number}, peer = now[end].peer;
        if (peer && end < peer && peer == peer_in(before, end) && now[end].link.rate != before[end].link.rate)
            log.record({"I1306", fmt::format("New rate: {} to {} runs at {}, and ran at {}.", now.name(end),
                                             now.name(peer), now[end].link.rate, before[end].link.rate)},
                       mentions_at(now, end));
    }
}

}  // namespace

bool record_cabling_events(const Log& log, const Topology& before, const Topology& now, const PlannedWork& planned) {
    std::vector<NodeId> changed;
    // Copies of a topology share the nodes that have not changed.
    for (const NodeId node : now.nodes())
        if (!has_node(before, node) || &before[node] != &now[node] ||
            (now[node].is_switch() && has_switch(before, node) != has_switch(now, node)))
            changed.push_back(node);
    if (changed.empty()) return false;

    const Surplus gone(before, now, changed), come(now, before, changed);
    if (!gone.switches.empty()) report_gone_switches(log, gone, Excuses(planned));
    for (const auto& [text, about] : gone.cables) log.record({"I1302", fmt::format("Cable down: {}.", text)}, about);
    for (const auto& [text, about] : gone.hosts) log.record({"I1304", fmt::format("Host link down: {}.", text)}, about);
    for (const auto& one : come.switches) log.report({"I1301", fmt::format("Switch up: {}.", one.text)}, one.about);
    for (const auto& [text, about] : come.cables) log.record({"I1303", fmt::format("Cable up: {}.", text)}, about);
    for (const auto& [text, about] : come.hosts) log.record({"I1305", fmt::format("Host link up: {}.", text)}, about);
    for (const NodeId node : changed) record_new_rates(log, before, now, node);
    return true;
}

}  // namespace weft::sm
