#include "fabric/cabling/rewiring.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>

namespace weft {
namespace {

// Ports, each joined to the next by a wrong cable and a lacking one in turn.
using PortChain = std::span<const PortRef>;

class Rewirer {
public:
    Rewirer(const CablesByEnd& wrong, const CablesByEnd& lacking, const Topology& topology, const Hosts& hosts)
        : wrong_(wrong), lacking_(lacking), topology_(topology), hosts_(hosts) {}

    Rewiring rewire() && {
        for (const bool is_wrong : {true, false})
            for (const auto& [port, far] : cables(is_wrong))
                if (!cables(!is_wrong).contains(port) && !visited_.contains(port))
                    mend_path(walk(port, is_wrong), is_wrong);
        for (const auto& [port, far] : wrong_)
            if (!visited_.contains(port)) mend_cycle(walk(port, true));
        move_both_plugs();
        return std::move(found_);
    }

private:
    [[nodiscard]] const CablesByEnd& cables(bool are_wrong) const { return are_wrong ? wrong_ : lacking_; }

    // A cycle ends with its first port again.
    std::vector<PortRef> walk(PortRef start, bool is_wrong) {
        std::vector<PortRef> ports{start};
        for (; visited_.insert(ports.back()).second && cables(is_wrong).contains(ports.back()); is_wrong = !is_wrong)
            ports.push_back(cables(is_wrong).at(ports.back()));
        return ports;
    }

    // How far the plug has to go.
    [[nodiscard]] int reach(PortRef from, PortRef to) const {
        if (from.node == to.node) return 0;
        if (const Host* host = hosts_.of(from.node); host != nullptr && host == hosts_.of(to.node)) return 1;
        return topology_[from.node].is_switch() && topology_[to.node].is_switch() ? 2 : 3;
    }

    [[nodiscard]] int reach(PortChain ports) const {
        int sum = 0;
        for (std::size_t at = 0; at + 2 < ports.size(); at += 2) sum += reach(ports[at], ports[at + 2]);
        return sum;
    }

    // The chain has as many wrong cables as lacking ones.
    void pair_up(PortChain chain, bool starts_wrong) {
        std::vector<PortRef> ports(chain.begin(), chain.end());
        if (starts_wrong) std::ranges::reverse(ports);
        std::vector<Replug> moves;
        for (std::size_t at = 0; at + 2 < ports.size(); at += 2)
            moves.push_back({ports[at + 1], ports[at + 2], ports[at]});
        if (!moves.empty()) found_.mends.push_back(std::move(moves));
    }

    void mend_path(PortChain ports, bool starts_wrong) {
        if (ports.size() % 2 == 1) return pair_up(ports, starts_wrong);
        // One cable of the kind at both ends is left over. Choose the one that leaves the shortest moves.
        std::size_t spare = 0;
        int change = 0, best = 0;
        for (std::size_t at = 2; at < ports.size(); at += 2) {
            change += reach(ports[at - 2], ports[at]) - reach(ports[at - 1], ports[at + 1]);
            if (change >= best) continue;
            best = change;
            spare = at;
        }
        pair_up(ports.first(spare + 1), starts_wrong);
        pair_up(ports.subspan(spare + 1), !starts_wrong);
        (starts_wrong ? found_.surplus : found_.lacking).push_back(std::min(ports[spare], ports[spare + 1]));
    }

    // Either end of the cables can be moved.
    void mend_cycle(const std::vector<PortRef>& ports) {
        std::vector<PortRef> shifted(ports.begin() + 1, ports.end());
        shifted.push_back(ports[1]);
        if (reach(shifted) < reach(ports))
            pair_up(shifted, false);
        else
            pair_up(ports, true);
    }

    // A cable between the right two nodes, but in wrong ports of both, is still that cable.
    void move_both_plugs() {
        const auto stands_alone = [this](PortRef end, bool is_wrong) {
            return !cables(!is_wrong).contains(end) && !cables(!is_wrong).contains(cables(is_wrong).at(end));
        };
        std::multimap<std::pair<NodeId, NodeId>, PortRef> spares;
        for (const PortRef end : found_.surplus)
            if (stands_alone(end, true)) spares.emplace(std::pair(end.node, wrong_.at(end).node), end);
        absl::flat_hash_set<PortRef> used;
        std::erase_if(found_.lacking, [&](PortRef end) {
            const PortRef far = lacking_.at(end);
            const auto spare = spares.find({end.node, far.node});
            if (spare == spares.end() || !stands_alone(end, false)) return false;
            const PortRef from = spares.extract(spare).mapped();
            found_.mends.push_back({{wrong_.at(from), from, end}, {end, wrong_.at(from), far}});
            used.insert(from);
            return true;
        });
        std::erase_if(found_.surplus, [&](PortRef end) { return used.contains(end); });
    }

    const CablesByEnd &wrong_, &lacking_;
    const Topology& topology_;
    const Hosts& hosts_;
    absl::flat_hash_set<PortRef> visited_;
    Rewiring found_;
};

}  // namespace

Rewiring find_rewiring(const CablesByEnd& wrong, const CablesByEnd& lacking, const Topology& topology,
                       const Hosts& hosts) {
    return Rewirer(wrong, lacking, topology, hosts).rewire();
}

}  // namespace weft
