// What was seen and is gone. Each cable that is down belongs to one finding: that of a lost switch, or else of its
// host, or else its own.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "health/survey/surveyor.hpp"
#include "health/wording.hpp"

namespace weft::health {
namespace {

class Losses {
public:
    explicit Losses(Surveyor& surveyor) : surveyor_(surveyor) {}

    void find() {
        for (const NodeId node : whole_.nodes())
            for (const PortNum port : whole_[node].external_ports())
                if (const PortRef end{node, port}; is_down(end)) note(end);
        // Those that are off on purpose come first, so that their cables are not counted against a neighbour.
        for (const bool planned : {true, false})
            for (const SwitchId id : whole_.switches())
                if (const NodeId node = whole_[id].node; is_lost_switch(node) && is_planned(node) == planned)
                    add_switches(switches_lost_with(node));
        for (const Host& host : surveyor_.hosts.all()) add_host(host);
        while (!unexplained_.empty()) add_trunk(*unexplained_.begin());
    }

private:
    [[nodiscard]] bool is_down(PortRef end) const {
        if (!whole_[end].peer && !whole_[end].end_port) return false;
        const PortRef now = surveyor_.result.live(end);
        return !now || !surveyor_.live[now].peer;
    }

    [[nodiscard]] bool is_switched_off(PortRef end) const {
        const PortRef now = surveyor_.result.live(end);
        return now && surveyor_.is_here(end.node) && is_disabled(surveyor_.snapshot, now);
    }

    [[nodiscard]] bool is_disabled_by_order(PortRef end) const {
        return surveyor_.status.planned->disabled_ports.contains(place_of(whole_, end));
    }

    void note(PortRef end) {
        const PortRef far = whole_[end].peer;
        const auto is_retired = [this](PortRef at) {
            return at && surveyor_.acceptances.has_retired(place_of(whole_, at));
        };
        if (is_retired(end) || is_retired(far)) return surveyor_.set_state(end, LinkState::unused, false);
        const Excuses::Excuse* excuse = surveyor_.excuse_for(end);
        surveyor_.set_state(end,
                            is_switched_off(end) || is_switched_off(far) ? LinkState::disabled
                            : excuse != nullptr                          ? state_for(*excuse)
                                                                         : LinkState::down,
                            false);
        unexplained_.insert(end);
    }

    // Gives the cable to the finding, unless another has it. A host's goes by the host's end, which it never loses.
    bool claim(Finding& finding, PortRef end) {
        if (unexplained_.erase(end) == 0) return false;
        const PortRef far = whole_[end].peer;
        unexplained_.erase(far);
        finding.lost_cables.push_back(place_of(whole_, far && !whole_[far.node].is_switch() ? far : end));
        return true;
    }

    [[nodiscard]] bool is_planned(NodeId node) const { return surveyor_.excuses.of_node(whole_[node].guid) != nullptr; }
    [[nodiscard]] bool is_lost_switch(NodeId node) const {
        if (!whole_[node].is_switch() || surveyor_.is_here(node) || named_.contains(node)) return false;
        return std::ranges::any_of(whole_[node].ports, [this](const Port& port) {
            return port.peer && surveyor_.result.cable_at(port.peer).state != LinkState::unused;
        });
    }

    // What lies behind a lost switch cannot be seen, so switches that are lost side by side are one finding.
    std::vector<NodeId> switches_lost_with(NodeId first) {
        std::vector<NodeId> group{first};
        named_.insert(first);
        for (std::size_t next = 0; next < group.size() && !is_planned(first); ++next)
            for (const Port& port : whole_[group[next]].ports)
                if (port.peer && is_lost_switch(port.peer.node)) {
                    named_.insert(port.peer.node);
                    group.push_back(port.peer.node);
                }
        return group;
    }

    // The cables that led from these to what is still there. A host's other port is no way in, but for the manager's.
    [[nodiscard]] std::vector<PortRef> ways_in(const std::vector<NodeId>& group) const {
        std::vector<PortRef> ends;
        for (const NodeId node : group)
            for (const Port& port : whole_[node].ports)
                if (const PortRef far = port.peer;
                    far && surveyor_.result.cable_at(far).state != LinkState::unused &&
                    (whole_[far.node].is_switch() ? surveyor_.is_here(far.node) : is_own(far)))
                    ends.push_back(far);
        return ends;
    }

    [[nodiscard]] bool is_own(PortRef end) const {
        return surveyor_.result.live(end) == surveyor_.live[surveyor_.snapshot.own_port].at;
    }

    [[nodiscard]] bool follows_from_plans(const std::vector<NodeId>& group, const std::vector<PortRef>& ways) const {
        const auto is_excused = [this](PortRef end) { return surveyor_.excuse_for(end) != nullptr; };
        const auto has_excused_trunk = [&](NodeId node) {
            return std::ranges::any_of(whole_[node].ports, [&](const Port& port) {
                return port.peer && whole_[port.peer.node].is_switch() && is_excused(port.peer);
            });
        };
        return is_planned(group.front()) ||
               (std::ranges::all_of(ways, is_excused) && std::ranges::any_of(group, has_excused_trunk));
    }

    static std::string hosts_clause(const std::set<const Host*>& hosts) {
        if (hosts.empty()) return "";
        std::vector<std::string> named, listed;
        for (const Host* host : hosts) (host->is_named ? named : listed).push_back(host->name);
        if (!named.empty()) listed.insert(listed.begin(), abridged(compress_host_list(std::move(named)), 400));
        return fmt::format(", with the cables of {}: {}", counted(hosts.size(), "host"), some_of(listed));
    }

    void add_switches(std::vector<NodeId> group) {
        const Guid least = whole_[std::ranges::min(group)].guid;
        const std::vector<PortRef> ways = ways_in(group);
        const bool planned = follows_from_plans(group, ways);
        std::ranges::sort(group, natural_less,
                          [this](NodeId node) -> const std::string& { return whole_[node].description; });

        Finding loss;
        std::set<const Host*> hosts;
        std::vector<std::string> names;
        for (const NodeId node : group) {
            names.push_back(whole_.name(node));
            loss.nodes.push_back(affected(whole_, {node, no_port}));
            for (const PortNum port : whole_[node].external_ports())
                if (claim(loss, {node, port}))
                    if (const Host* host = surveyor_.hosts.of(whole_[PortRef{node, port}].peer.node))
                        hosts.insert(host);
        }

        const bool is_silent =
            std::ranges::any_of(ways, [this](PortRef end) { return surveyor_.leads_to_silence(end); });
        const bool is_cut_off = !is_silent && ways.size() == 1 && is_own(ways.front());
        const std::string what =
            group.size() == 1 ? "The switch " + names.front()
                              : fmt::format("{} ({})", counted(group.size(), "switch", "switches"), some_of(names));
        Finding finding =
            is_cut_off ? make_finding(kinds::cut_off, "",
                                      fmt::format("The master has lost its link to {}. {} cannot be seen{}.",
                                                  whole_.name(whole_[ways.front()].peer), what, hosts_clause(hosts)))
                       : make_finding(kinds::switch_lost, to_string(least),
                                      fmt::format("{} {} {}{}.", what, group.size() == 1 ? "is" : "are",
                                                  is_silent ? "silent"
                                                  : planned ? "off"
                                                            : "lost",
                                                  hosts_clause(hosts)));
        finding.nodes = std::move(loss.nodes);
        // To retire the whole fabric is never the remedy for that.
        if (!is_cut_off) finding.lost_cables = std::move(loss.lost_cables);
        for (const Host* host : hosts) finding.hosts.push_back(printable(host->name));
        surveyor_.add(std::move(finding), planned && !is_cut_off);
    }

    [[nodiscard]] std::string rail_text(PortRef rail) const {
        const PortRef far = whole_[rail].peer;
        if (!far) return whole_.name(rail);
        const bool is_off = surveyor_.result.cable_at(rail).state == LinkState::disabled;
        return fmt::format("{} to {}{}", whole_.name(rail), whole_.name(far),
                           is_off                            ? " (disabled)"
                           : surveyor_.leads_to_silence(far) ? " (it has a link, but does not answer)"
                                                             : "");
    }

    void add_host(const Host& host) {
        Finding loss;
        std::vector<std::string> rails;
        bool planned = true;
        for (const EndPortId id : host.rails) {
            const PortRef rail = whole_[id].at;
            if (!claim(loss, rail)) continue;
            rails.push_back(rail_text(rail));
            planned = planned && surveyor_.excuse_for(rail) != nullptr;
            for (const PortRef end : {rail, whole_[rail].peer})
                if (end) loss.nodes.push_back(affected(whole_, end));
        }
        if (rails.empty()) return;
        const std::size_t all = std::ranges::count_if(host.rails, [this](EndPortId id) {
            return surveyor_.result.cable_at(whole_[id].at).state != LinkState::unused;
        });
        const std::string lost = all == 1              ? "its link"
                                 : all == rails.size() ? fmt::format("all its {} rails", all)
                                                       : fmt::format("{} of its {} rails", rails.size(), all);
        Finding finding = make_finding(kinds::rails_down, subject_of(whole_, host),
                                       fmt::format("{} has lost {}: {}.", host.name, lost, some_of(rails)));
        finding.nodes = std::move(loss.nodes);
        finding.lost_cables = std::move(loss.lost_cables);
        finding.hosts = {printable(host.name)};
        surveyor_.add(std::move(finding), planned);
    }

    void add_trunk(PortRef end) {
        if (!whole_[end].peer) {
            unexplained_.erase(end);
            return;
        }
        const bool is_off = surveyor_.result.cable_at(end).state == LinkState::disabled;
        Finding finding = cable_finding(is_off ? kinds::cable_disabled : kinds::cable_down, whole_, surveyor_.hosts,
                                        end, is_off ? "is disabled" : "is down");
        claim(finding, end);
        // The order has a finding of its own, which says the same.
        if (is_disabled_by_order(end) || is_disabled_by_order(whole_[end].peer)) return;
        const Excuses::Excuse* excuse = surveyor_.excuse_for(end);
        surveyor_.add(std::move(finding), excuse != nullptr && !excuse->note.is_automatic);
    }

    Surveyor& surveyor_;
    const Topology& whole_ = surveyor_.whole;
    std::set<PortRef> unexplained_;  // both ends of each cable that is down, and in no finding yet
    std::set<NodeId> named_;
};

}  // namespace

void survey_losses(Surveyor& surveyor) { Losses(surveyor).find(); }

}  // namespace weft::health
