// What is there, but does not work as it should: devices that fail requests, and cables that have a link.
#include "base/text.hpp"
#include "health/survey/surveyor.hpp"
#include "health/wording.hpp"
#include "perf/slow_links.hpp"

namespace weft::health {
namespace {

class CableCheck {
public:
    CableCheck(Surveyor& surveyor, const CableVerdicts& verdicts) : surveyor_(surveyor), verdicts_(verdicts.all()) {}

    void check(PortRef end) {
        end_ = end;
        const PortRef near = surveyor_.result.live(end), far = live_[near].peer;
        const auto is_active = [this](PortRef at) {
            return surveyor_.snapshot[at].info.state == wire::PortState::active;
        };
        // A cable that is held out of routing is left inactive on purpose.
        if (live_[near].held_out) {
            const Excuses::Excuse* excuse = surveyor_.excuse_for(end);
            surveyor_.set_state(end, excuse != nullptr ? state_for(*excuse) : LinkState::quarantined);
        } else if (!is_active(near) || !is_active(far)) {
            surveyor_.set_state(end, LinkState::inactive);
            // Every new link is inactive until the pass that found it ends.
            if (surveyor_.status.settled && !is_faulty(near) && !is_faulty(far))
                add(kinds::inactive, LinkState::inactive, "has a link, but is not Active");
        }
        if (has_verdict(CableVerdicts::Fault::flapping))
            add(kinds::flapping, LinkState::flapping, "keeps losing its link");
        // A cable that weftd has drained carries nothing, and so shows no more errors.
        const Excuses::Excuse* order = surveyor_.excuse_for(end);
        if (has_verdict(CableVerdicts::Fault::failing) || (order != nullptr && order->note.is_automatic))
            add(kinds::failing, LinkState::failing, "is over an error threshold");
        check_rate(near);
    }

private:
    [[nodiscard]] bool is_faulty(PortRef live_end) const {
        return surveyor_.faulty_nodes.contains(live_[live_end.node].guid);
    }

    [[nodiscard]] bool has_verdict(CableVerdicts::Fault fault) const {
        return !verdicts_.empty() && (verdicts_.contains({fault, place_of(whole_, end_)}) ||
                                      verdicts_.contains({fault, place_of(whole_, whole_[end_].peer)}));
    }

    void check_rate(PortRef live_end) {
        const LinkRate now = live_[live_end].link.rate, best = whole_[end_].link.rate;
        if (const auto slow = perf::slow_link_at(surveyor_.snapshot, live_end, best_in_use_))
            return add(kinds::degraded, LinkState::degraded,
                       fmt::format("runs at {}, though both ends can run at {}", now, slow->capable), to_string(now));
        // If no link is that fast any more, the whole fabric was slowed on purpose.
        if (now.megabits() < best.megabits() && best.speed <= best_in_use_.speed)
            add(kinds::degraded, LinkState::degraded, fmt::format("runs at {}, and once ran at {}", now, best),
                to_string(now));
    }

    void add(const Kind& kind, LinkState state, std::string_view clause, std::string extent = {}) {
        Finding finding = cable_finding(kind, whole_, surveyor_.hosts, end_, clause);
        finding.extent = std::move(extent);
        // What weftd has drained for its errors, nobody has planned.
        const Excuses::Excuse* excuse = surveyor_.excuse_for(end_);
        const bool is_planned = excuse != nullptr && !excuse->note.is_automatic;
        if (surveyor_.add(std::move(finding), is_planned) != Grade::accepted) surveyor_.set_state(end_, state);
    }

    Surveyor& surveyor_;
    const CableVerdicts::Verdicts& verdicts_;
    const Topology& whole_ = surveyor_.whole;
    const Topology& live_ = surveyor_.live;
    LinkRate best_in_use_ = perf::best_rate_in_use(live_);
    PortRef end_;
};

}  // namespace

void survey_devices(Surveyor& surveyor) {
    std::set<std::string> named;
    for (const FaultyDevice& device : surveyor.status.faulty) {
        const PortRef behind = port_at(surveyor.whole, device.behind);
        const bool is_lost = !device.node && behind && surveyor.result.cable_at(behind).state != LinkState::unused;
        const std::string subject = device.node ? to_string(device.node) : key_of(device.behind);
        if (is_lost || !named.insert(subject).second) continue;
        Finding finding = make_finding(kinds::faulty_device, subject,
                                       fmt::format("{} does not answer, or cannot be used.", device.name));
        const NodeId node = surveyor.whole.find_node(device.node);
        if (node || behind) finding.nodes = {affected(surveyor.whole, node ? PortRef{node, no_port} : behind)};
        const Host* host = surveyor.hosts.of(node);
        if (host != nullptr) {
            finding.hosts = {printable(host->name)};
            finding.grade = Grade::warning;
        }
        const auto* excuse = host != nullptr ? surveyor.excuses.of_host(host->name) : nullptr;
        if (excuse == nullptr) excuse = surveyor.excuses.of_node(device.node);
        if (excuse == nullptr && !device.node)
            excuse = surveyor.excuses.of_port(device.behind.node, device.behind.port);
        surveyor.add(std::move(finding), excuse != nullptr);
    }
}

void survey_cables(Surveyor& surveyor, const CableVerdicts& verdicts) {
    CableCheck cables(surveyor, verdicts);
    for (const NodeId node : surveyor.whole.nodes())
        for (const PortNum port : surveyor.whole[node].external_ports()) {
            const PortRef end{node, port}, far = surveyor.whole[end].peer;
            if (!far || far < end) continue;
            if (const PortRef now = surveyor.result.live(end); now && surveyor.live[now].peer) cables.check(end);
        }
}

}  // namespace weft::health
