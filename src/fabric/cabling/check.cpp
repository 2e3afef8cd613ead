#include "fabric/cabling/check.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "fabric/cabling/identify.hpp"
#include "fabric/cabling/rewiring.hpp"
#include "fabric/cabling/wording.hpp"

namespace weft {
namespace {

NamedCable reversed(NamedCable cable) {
    std::swap(cable.from, cable.to);
    return cable;
}

class CablingCheck {
public:
    CablingCheck(const CablingPlan& plan, const Topology& topology, const OwnDescriptions& own, FasterCables faster)
        : plan_(plan),
          topology_(topology),
          names_(topology),
          known_(identify(plan, topology, names_, own)),
          faster_(faster) {}

    CablingReport run() && {
        report_ = {.plan = plan_.file, .errors = std::move(known_.errors)};
        const std::vector<std::size_t> cables = report_.errors.empty() ? distinct_cables() : std::vector<std::size_t>();
        if (!report_.errors.empty()) return std::move(report_);
        report_.planned_cables = cables.size();
        report_.notes = std::move(known_.notes);

        for (const std::size_t cable : cables) judge(cable);
        report_absent_nodes();
        const Rewiring rewiring = find_rewiring(wrong_cables(), lacking_, topology_, names_.hosts());
        for (const std::vector<Replug>& mend : rewiring.mends) report_miswired(mend);
        for (const PortRef end : rewiring.lacking)
            add(missing_cable(planned(planned_at_.at(end)), ""), planned_at_.at(end));
        report_unexpected(rewiring.surplus);

        const auto is_before = [](const auto& a, const auto& b) {
            return a.kind != b.kind ? a.kind < b.kind : natural_less(a.text, b.text);
        };
        std::ranges::sort(report_.differences, is_before);
        std::ranges::sort(report_.notes, is_before);
        return std::move(report_);
    }

private:
    [[nodiscard]] NamedPort named(PortRef at) const {
        return {printable(topology_.name(at.node)), at.node, topology_[at.node].guid, at.port};
    }

    [[nodiscard]] NamedPort named(PlannedPort wanted, PortRef at) const {
        if (at) return named(at);
        const NodeId departed = known_.departed[wanted.node];
        const PlannedNode& node = plan_.nodes[wanted.node];
        return {printable(node.name), departed, departed ? topology_[departed].guid : node.guid, wanted.port};
    }

    [[nodiscard]] NamedCable planned(std::size_t cable) const {
        const PlannedCable& wanted = plan_.cables[cable];
        return {named(wanted.from, known_.ends[cable][0]), named(wanted.to, known_.ends[cable][1]), wanted.rate.text};
    }

    [[nodiscard]] NamedCable planned_from(PortRef end) const {
        const std::size_t cable = planned_at_.at(end);
        return known_.ends[cable][0] == end ? planned(cable) : reversed(planned(cable));
    }

    [[nodiscard]] NamedCable found_from(PortRef end) const {
        return {named(end), named(topology_[end].peer), to_string(topology_[end].link.rate)};
    }

    [[nodiscard]] PortRef planned_peer(std::size_t cable, PortRef end) const {
        return known_.ends[cable][known_.ends[cable][0] == end ? 1 : 0];
    }

    void add(CablingDifference difference, std::size_t cable) {
        difference.line = plan_.cables[cable].line;
        report_.differences.push_back(std::move(difference));
    }

    // Rows that spell a node differently turn out only now to repeat or to contradict each other.
    std::vector<std::size_t> distinct_cables() {
        std::vector<std::size_t> cables;
        planned_at_.reserve(2 * plan_.cables.size());
        for (std::size_t cable = 0; cable < plan_.cables.size() && report_.errors.size() < most_plan_errors; ++cable) {
            bool is_new = true;
            for (const PortRef end : known_.ends[cable]) {
                if (!end || !is_new) continue;
                const auto [first, is_free] = planned_at_.try_emplace(end, cable);
                is_new = is_free;
                if (is_free) continue;
                if (first->second == cable || planned_peer(first->second, end) != planned_peer(cable, end))
                    report_.errors.push_back({"E3111",
                                              fmt::format("{} already has another cable on line {}.",
                                                          topology_.name(end), plan_.cables[first->second].line),
                                              "Correct or remove one of the rows.",
                                              {plan_.file, plan_.cables[cable].line}});
                else if (plan_.cables[cable].rate.megabits > 0)
                    rate_given_by_[first->second] = cable;
            }
            if (is_new) cables.push_back(cable);
        }
        return cables;
    }

    void judge(std::size_t cable) {
        const auto [from, to] = known_.ends[cable];
        if (!from || !to) return cut_short_.push_back(cable);
        for (const PortRef end : {from, to})
            if (!topology_[end.node].ports.has(end.port))
                return add(missing_cable(planned(cable), fmt::format("{} has no port {}", named(end).name, end.port)),
                           cable);
        if (topology_[from].peer != to) {
            lacking_[from] = to;
            lacking_[to] = from;
            return;
        }
        const auto repeat = rate_given_by_.find(cable);
        const std::size_t row = repeat == rate_given_by_.end() ? cable : repeat->second;
        const std::uint32_t wanted = plan_.cables[row].rate.megabits, megabits = topology_[from].link.rate.megabits();
        if (megabits < wanted) return add(slow_cable(planned(row), found_from(from)), row);
        if (faster_ == FasterCables::noted && wanted > 0 && megabits > wanted)
            report_.notes.push_back(faster_cable(planned(row), found_from(from)));
        ++report_.right_cables;
    }

    // A cable between two absent nodes is put down to the one with more cables, so a leaf takes those of its hosts.
    void report_absent_nodes() {
        Indexed<PlannedNodeId, std::size_t> degrees(plan_.nodes.size());
        for (const PlannedCable& cable : plan_.cables)
            for (const PlannedPort end : {cable.from, cable.to}) ++degrees[end.node];
        const auto rank = [&](PlannedPort end, PortRef at) {
            return std::tuple(!at, plan_.nodes[end.node].is_switch, degrees[end.node], end.node);
        };
        std::map<PlannedNodeId, std::vector<std::size_t>> cables_of;
        for (const std::size_t cable : cut_short_) {
            const PlannedCable& wanted = plan_.cables[cable];
            const bool is_from = rank(wanted.from, known_.ends[cable][0]) > rank(wanted.to, known_.ends[cable][1]);
            cables_of[is_from ? wanted.from.node : wanted.to.node].push_back(cable);
        }

        for (const auto& [node, cables] : cables_of) {
            if (cables.size() == 1 || known_.is_found[node]) {
                const std::string why =
                    known_.is_found[node] ? "" : printable(plan_.nodes[node].name) + " is not on the fabric";
                for (const std::size_t cable : cables) add(missing_cable(planned(cable), why), cable);
                continue;
            }
            std::vector<NamedCable> all;
            std::set<PlannedNodeId> seen;
            std::vector<std::string> behind;
            for (const std::size_t cable : cables) {
                const bool is_from = plan_.cables[cable].from.node == node;
                const PlannedNodeId far = is_from ? plan_.cables[cable].to.node : plan_.cables[cable].from.node;
                all.push_back(is_from ? planned(cable) : reversed(planned(cable)));
                if (!known_.ends[cable][is_from ? 1 : 0] && !cables_of.contains(far) && seen.insert(far).second)
                    behind.push_back(plan_.nodes[far].description);
            }
            add(missing_node(std::move(all), behind), cables[0]);
        }
    }

    [[nodiscard]] CablesByEnd wrong_cables() const {
        CablesByEnd wrong;
        for (const NodeId node : topology_.nodes())
            for (const PortNum port : topology_[node].external_ports()) {
                const PortRef end{node, port};
                if (!has_outside_cable(topology_, end)) continue;
                const auto cable = planned_at_.find(end);
                if (cable == planned_at_.end() || planned_peer(cable->second, end) != topology_[end].peer)
                    wrong.emplace_hint(wrong.end(), end, topology_[end].peer);
            }
        return wrong;
    }

    void report_miswired(const std::vector<Replug>& mend) {
        std::vector<NamedCable> wanted, found;
        std::vector<PlugMove> moves;
        for (const Replug& move : mend) {
            moves.push_back({named(move.from), named(move.to)});
            // Where both plugs of one cable are moved, the second move tells of no further cable.
            if (&move != &mend.front() && move.kept == mend.front().to) continue;
            wanted.push_back(planned_from(move.to));
            found.push_back(found_from(move.from));
        }
        const bool is_blocked = topology_[mend.front().to].peer && mend.front().to != mend.back().from;
        add(miswired_cables(std::move(wanted), std::move(found), std::move(moves), is_blocked),
            planned_at_.at(mend.front().to));
    }

    void report_unexpected(const std::vector<PortRef>& surplus) {
        const auto rank = [this](PortRef end) {
            const bool is_switch = topology_[end.node].is_switch();
            return std::tuple(is_switch && !known_.is_planned[end.node], is_switch, end);
        };
        std::map<NodeId, std::vector<NamedCable>> of_new_switches;
        for (const PortRef either : surplus) {
            const PortRef end = std::ranges::max(either, topology_[either].peer, {}, rank);
            if (std::get<0>(rank(end)))
                of_new_switches[end.node].push_back(found_from(end));
            else
                report_.differences.push_back(unexpected_cables({found_from(end)}));
        }
        for (auto& [node, cables] : of_new_switches)
            report_.differences.push_back(unexpected_cables(std::move(cables)));
    }

    const CablingPlan& plan_;
    const Topology& topology_;
    const NodeNames names_;
    Identities known_;
    FasterCables faster_;

    // Cables go by their index in the plan.
    absl::flat_hash_map<PortRef, std::size_t> planned_at_;
    absl::flat_hash_map<std::size_t, std::size_t> rate_given_by_;  // a later row for the same cable
    std::vector<std::size_t> cut_short_;                           // those with an end that is not on the fabric
    CablesByEnd lacking_;                                          // those whose ports are there, but not joined
    CablingReport report_;
};

}  // namespace

CablingReport check_cabling(const CablingPlan& plan, const Topology& topology, const OwnDescriptions& own,
                            FasterCables faster) {
    return CablingCheck(plan, topology, own, faster).run();
}

}  // namespace weft
