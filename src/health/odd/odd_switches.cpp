// The trunks and switches that a regular fabric lacks. In a tree, the leaves of a pod have cables to the same switches,
// and so have the cores of a plane, so each can vouch for what the others should have. A torus has no such twins.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "health/odd/odd_ones.hpp"
#include "health/wording.hpp"

namespace weft::health {
namespace {

using Switches = std::vector<SwitchId>;

class Likeness {
public:
    explicit Likeness(const Topology& topology) : topology_(topology) {
        for (const SwitchId id : topology.switches()) entries_.add(read(id));
        Indexed<SwitchId, std::size_t> shared(entries_.size());
        for (const SwitchId id : topology.switches()) find_likes(id, shared);
    }

    void add_missing_cables(Findings& found) const {
        std::map<std::pair<SwitchId, SwitchId>, unsigned> expected;
        for (const SwitchId id : topology_.switches())
            for (const auto& [far, cables] : lacked_by(id)) {
                unsigned& most = expected[std::minmax(id, far)];
                most = std::max(most, cables);
            }
        for (const auto& [ends, cables] : expected) found.push_back(missing_cables(ends.first, ends.second, cables));
    }

    void add_missing_switches(Findings& found, bool do_hosts_lack_rails) const {
        std::set<Switches> tried;
        std::set<SwitchPort> claimed;
        for (const SwitchId id : topology_.switches()) {
            const Entry& entry = entries_[id];
            if (entry.likes.empty()) continue;
            Switches twins = entry.likes, neighbours;
            twins.insert(std::ranges::upper_bound(twins, id), id);
            for (const auto& trunk : entry.trunks) neighbours.push_back(trunk.first);
            for (const Switches& group : {twins, neighbours}) {
                if (group.size() < 2 || !tried.insert(group).second) continue;
                const std::vector<PortNum> ports = place_for_one_more(group, usual_width(id), do_hosts_lack_rails);
                const auto is_claimed = [&](SwitchId member) { return claimed.contains({member, ports.front()}); };
                if (ports.empty() || std::ranges::any_of(group, is_claimed)) continue;
                for (const SwitchId member : group) claimed.insert({member, ports.front()});
                found.push_back(missing_switch(group, ports));
            }
        }
    }

private:
    struct Entry {
        std::map<SwitchId, unsigned> trunks;  // how many cables lead to each
        unsigned cables = 0;
        unsigned usual_cables = 0;  // what the better quarter of its likes have
        bool has_hosts = false;
        bool has_free_port = false;
        Switches likes;
    };

    [[nodiscard]] Entry read(SwitchId id) const {
        Entry entry;
        for (const PortNum port : topology_.node_of(id).external_ports()) {
            const PortRef peer = topology_[SwitchPort{id, port}].peer;
            if (!peer) {
                entry.has_free_port |= is_free({id, port});
            } else if (const SwitchId far = topology_[peer.node].switch_id; !far) {
                entry.has_hosts |= !topology_[peer.node].is_aggregation_node();
            } else if (far != id) {
                ++entry.trunks[far];
                ++entry.cables;
            }
        }
        return entry;
    }

    [[nodiscard]] std::size_t port_count(SwitchId id) const { return topology_.node_of(id).ports.size() - 1; }
    [[nodiscard]] bool is_free(SwitchPort at) const {
        return at.port.value() <= port_count(at.id) && !topology_[at].peer &&
               !may_be_internal_port(at.port.value(), port_count(at.id));
    }
    [[nodiscard]] unsigned cables_between(SwitchId one, SwitchId other) const {
        const auto found = entries_[one].trunks.find(other);
        return found == entries_[one].trunks.end() ? 0 : found->second;
    }

    // A like has three quarters of this switch's neighbours, and those are at least half of its own.
    void find_likes(SwitchId id, Indexed<SwitchId, std::size_t>& shared) {
        Entry& entry = entries_[id];
        Switches met;
        for (const auto& trunk : entry.trunks)
            for (const auto& onward : entries_[trunk.first].trunks)
                if (shared[onward.first]++ == 0) met.push_back(onward.first);
        std::ranges::sort(met);
        std::vector<unsigned> totals;
        for (const SwitchId other : met) {
            const std::size_t common = std::exchange(shared[other], 0);
            if (other == id || 4 * common < 3 * entry.trunks.size() || 2 * common < entries_[other].trunks.size() ||
                entry.trunks.contains(other) || !is_same_model(id, other))
                continue;
            entry.likes.push_back(other);
            totals.push_back(entries_[other].cables);
        }
        std::ranges::sort(totals);
        if (!totals.empty()) entry.usual_cables = totals[3 * totals.size() / 4];
    }

    [[nodiscard]] bool is_same_model(SwitchId one, SwitchId other) const {
        return topology_.node_of(one).device_id == topology_.node_of(other).device_id &&
               port_count(one) == port_count(other);
    }

    // Where trunks are dealt out unevenly, a switch has fewer to one neighbour but as many as its like in all.
    [[nodiscard]] bool may_lack_cables(SwitchId id) const {
        const Entry& entry = entries_[id];
        return entry.has_free_port && (entry.likes.size() < 2 || entry.cables < entry.usual_cables);
    }

    // The switches to which more than two thirds of its likes have more cables, and how many they have.
    [[nodiscard]] std::map<SwitchId, unsigned> lacked_by(SwitchId id) const {
        const Entry& entry = entries_[id];
        if (entry.likes.size() < 2 || !may_lack_cables(id)) return {};
        std::map<SwitchId, std::vector<unsigned>> votes;
        for (const SwitchId like : entry.likes)
            for (const auto& [far, cables] : entries_[like].trunks) votes[far].push_back(cables);
        const std::size_t majority = (2 * entry.likes.size() / 3) + 1;
        std::map<SwitchId, unsigned> lacked;
        unsigned missing = 0;
        for (auto& [far, counts] : votes) {
            if (counts.size() < majority) continue;
            std::ranges::sort(counts, std::greater{});
            const unsigned usual = counts[majority - 1], own = cables_between(id, far);
            if (usual <= own) continue;
            missing += usual - own;
            if (may_lack_cables(far)) lacked[far] = usual;
        }
        // With half the uplinks or fewer, as a leaf for storage may have, it was built so.
        if (missing > 1 && missing >= entry.cables) lacked.clear();
        return lacked;
    }

    [[nodiscard]] unsigned usual_width(SwitchId id) const {
        std::vector<unsigned> widths;
        for (const auto& trunk : entries_[id].trunks) widths.push_back(trunk.second);
        std::ranges::sort(widths);
        return widths[widths.size() / 2];
    }

    // Whether most of the group have a trunk on that port.
    [[nodiscard]] bool is_for_trunks(const Switches& group, std::size_t port) const {
        const std::size_t count = std::ranges::count_if(group, [&](SwitchId id) {
            return port >= 1 && port <= port_count(id) && topology_.far_switch({id, PortNum{port}});
        });
        return 2 * count > group.size();
    }

    // The ports that the whole group has free for exactly one switch: a gap among its trunks, or, if hosts lack rails,
    // all that spines have left. Spare ports at the end of the row are room to grow.
    [[nodiscard]] std::vector<PortNum> place_for_one_more(const Switches& group, unsigned width,
                                                          bool do_hosts_lack_rails) const {
        std::vector<PortNum> free, gaps;
        for (const PortNum port : topology_.node_of(group.front()).external_ports())
            if (std::ranges::all_of(group, [&](SwitchId id) { return is_free({id, port}); })) free.push_back(port);
        for (std::size_t first = 0, end = 1; first < free.size(); first = end++) {
            while (end < free.size() && free[end].value() == free[end - 1].value() + 1) ++end;
            if (is_for_trunks(group, free[first].value() - 1U) && is_for_trunks(group, free[end - 1].value() + 1U))
                for (std::size_t at = first; at < end; ++at) gaps.push_back(free[at]);
        }
        if (gaps.size() == width) return gaps;
        const bool are_spines = std::ranges::none_of(group, [this](SwitchId id) { return entries_[id].has_hosts; });
        return do_hosts_lack_rails && are_spines && free.size() == width ? free : std::vector<PortNum>{};
    }

    [[nodiscard]] Finding missing_cables(SwitchId one, SwitchId other, unsigned usual) const {
        const auto guid = [this](SwitchId id) { return topology_.node_of(id).guid; };
        const unsigned own = cables_between(one, other);
        const std::string subject = fmt::format("{}-{}", to_string(std::min(guid(one), guid(other))),
                                                to_string(std::max(guid(one), guid(other))));
        if (natural_less(topology_.name(other), topology_.name(one))) std::swap(one, other);
        Finding finding = make_finding(kinds::cables_missing, subject,
                                       fmt::format("{} missing between {} and {}: switches like them have {}.",
                                                   counted(usual - own, "cable is", "cables are"), topology_.name(one),
                                                   topology_.name(other), usual));
        for (const SwitchId id : {one, other})
            finding.nodes.push_back(affected(topology_, {topology_[id].node, no_port}));
        finding.extent = counted(own, "cable");
        return finding;
    }

    [[nodiscard]] Finding missing_switch(Switches group, const std::vector<PortNum>& ports) const {
        std::ranges::sort(group, natural_less, [this](SwitchId id) { return topology_.name(id); });
        std::vector<Affected> nodes;
        std::vector<std::string> names;
        for (const SwitchId id : group) {
            nodes.push_back(affected(topology_, topology_.port_of({id, ports.front()})));
            names.push_back(nodes.back().name);
        }
        const bool are_leaves = std::ranges::all_of(group, [this](SwitchId id) { return entries_[id].has_hosts; });
        const bool feed_leaves = std::ranges::any_of(
            entries_[group.front()].trunks, [this](const auto& trunk) { return entries_[trunk.first].has_hosts; });
        const bool are_top = !entries_[group.front()].likes.empty();
        Finding finding = make_finding(
            kinds::switch_missing, key_of({std::ranges::min(nodes, {}, &Affected::node).node, ports.front()}),
            fmt::format("A {} seems to be missing: nothing is on port{} {} of any of {}.",
                        are_leaves               ? "spine"
                        : feed_leaves && are_top ? "leaf"
                                                 : "switch",
                        ports.size() > 1 ? "s" : "", fmt::join(ports, ", "), some_of(names)));
        finding.nodes = std::move(nodes);
        finding.extent = counted(ports.size(), "port");
        return finding;
    }

    const Topology& topology_;
    Indexed<SwitchId, Entry> entries_;
};

}  // namespace

Findings missing_trunks_and_switches(const Topology& topology, bool do_hosts_lack_rails) {
    const Likeness likeness(topology);
    Findings found;
    likeness.add_missing_switches(found, do_hosts_lack_rails);
    likeness.add_missing_cables(found);
    return found;
}

}  // namespace weft::health
