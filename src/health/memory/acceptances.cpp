#include "health/memory/acceptances.hpp"

#include <set>

#include "health/wording.hpp"
#include "store/packing.hpp"

namespace weft::health {
namespace {

struct StoredAcceptance {
    Guid node;
    PortNum port;
    std::string extent;  // empty for a retired cable

    MSGPACK_DEFINE(node, port, extent)
};

}  // namespace

std::vector<store::Edit> acceptance_of(const Findings& findings) {
    std::vector<store::Edit> edits;
    for (const Finding& finding : findings) {
        for (const GuidPort end : finding.lost_cables)
            edits.push_back({"retired " + key_of(end), store::pack(StoredAcceptance{end.node, end.port})});
        if (finding.extent.empty()) continue;
        const Affected& subject = finding.nodes.front();
        edits.push_back({finding.id, store::pack(StoredAcceptance{subject.node, subject.port, finding.extent})});
    }
    return edits;
}

Acceptances::Acceptances(const std::vector<store::Record>& records) {
    for (const store::Record& record : records) {
        const auto stored = store::unpack<StoredAcceptance>(record.value);
        if (!stored) continue;
        if (stored->extent.empty())
            retired_[{stored->node, stored->port}] = record.key;
        else
            accepted_[record.key] = {{stored->node, stored->port}, stored->extent};
    }
}

bool Acceptances::covers(const Finding& finding) const {
    const auto found = accepted_.find(finding.id);
    return found != accepted_.end() && found->second.extent == finding.extent;
}

std::vector<store::Edit> Acceptances::outdated(const Topology& whole, const Topology& live,
                                               std::initializer_list<const Findings*> standing) const {
    const auto is_down = [&](GuidPort end) {
        const PortRef seen = port_at(whole, end), now = port_at(live, end);
        return seen && (whole[seen].peer || whole[seen].end_port) && !(now && live[now].peer);
    };
    std::vector<store::Edit> erasures;
    for (const auto& [end, key] : retired_)
        if (!is_down(end)) erasures.push_back({key, std::nullopt});
    if (accepted_.empty()) return erasures;
    std::set<std::string_view> ids;
    for (const Findings* findings : standing)
        for (const Finding& finding : *findings) ids.insert(finding.id);
    for (const auto& [id, accepted] : accepted_)
        if (!ids.contains(id) && !is_down(accepted.subject)) erasures.push_back({id, std::nullopt});
    return erasures;
}

}  // namespace weft::health
