#include "health/odd/odd_ones.hpp"

#include <algorithm>

#include "health/wording.hpp"

namespace weft::health {
namespace {

// The rate that three quarters of the switch's trunks reach, if it has at least four.
std::optional<LinkRate> usual_trunk_rate(const Topology& topology, SwitchId id) {
    std::vector<LinkRate> rates;
    for (const PortNum port : topology.node_of(id).external_ports())
        if (topology.far_switch({id, port})) rates.push_back(topology[SwitchPort{id, port}].link.rate);
    if (rates.size() < 4) return std::nullopt;
    std::ranges::sort(rates, {}, &LinkRate::megabits);
    return rates[rates.size() / 4];
}

}  // namespace

Findings odd_trunks(const Topology& topology, const Hosts& hosts) {
    Indexed<SwitchId, std::optional<LinkRate>> usual;
    for (const SwitchId id : topology.switches()) usual.add(usual_trunk_rate(topology, id));

    Findings found;
    for (const SwitchId id : topology.switches())
        for (const PortNum port : topology.node_of(id).external_ports()) {
            const SwitchPort near{id, port}, far = topology.far_switch(near);
            if (!far || far < near) continue;
            const LinkRate rate = topology[near].link.rate;
            const auto is_slow_for = [&](SwitchId end) {
                return usual[end] && rate.megabits() < usual[end]->megabits();
            };
            // A switch with few trunks has no say, but one whose trunks are all as slow explains it.
            const auto lets_it_pass = [&](SwitchId end) {
                return is_slow_for(end) || std::ranges::any_of(topology.node_of(end).ports, [&](const Port& other) {
                           return !usual[end] && other.peer && topology[other.peer.node].is_switch() &&
                                  other.link.rate.megabits() > rate.megabits();
                       });
            };
            if (far.id == id) {
                found.push_back(cable_finding(kinds::self_cable, topology, hosts, topology.port_of(near),
                                              "joins a switch to itself"));
                found.back().extent = "to itself";
            } else if ((is_slow_for(id) || is_slow_for(far.id)) && lets_it_pass(id) && lets_it_pass(far.id)) {
                const LinkRate others = usual[is_slow_for(id) ? id : far.id].value_or(rate);
                found.push_back(cable_finding(kinds::slower_than_like, topology, hosts, topology.port_of(near),
                                              fmt::format("runs at {}, and others like it at {}", rate, others)));
                found.back().extent = to_string(rate);
            }
        }
    return found;
}

Findings odd_ones(const Topology& topology, const Hosts& hosts) {
    Findings rails = hosts_that_lack_rails(topology, hosts, true);
    Findings found = missing_trunks_and_switches(topology, rails.size() > 1);
    if (std::ranges::count(found, kinds::switch_missing.code.text(), &Finding::code) == 0)
        rails = hosts_that_lack_rails(topology, hosts, false);
    for (const Findings& more : {rails, slow_rails(topology, hosts), odd_trunks(topology, hosts)})
        found.insert(found.end(), more.begin(), more.end());
    return found;
}

}  // namespace weft::health
