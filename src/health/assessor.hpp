// Turns each status of the manager into a Report, and keeps the journal's memory of the fabric. It redoes only what the
// status has changed, so while the fabric rests, a report costs next to nothing.
#pragma once

#include "health/memory/seen_fabric.hpp"
#include "health/report.hpp"

namespace weft::health {

class Assessor {
public:
    explicit Assessor(store::Journal& journal) : journal_(journal) {}

    // `leads` is false if the manager has stopped being the master since it gave the status. It then writes nothing.
    Report assess(ManagerStatus status, std::shared_ptr<const perf::Report> counters, bool leads, Instant now);

    // The erasures of the acceptances that the last survey has found to be of no more use. Each is given once.
    std::vector<store::Edit> take_outdated() { return std::exchange(outdated_, {}); }

private:
    // Whether the topic has changed since this was last asked, or since own_writes().
    bool is_news(store::Topic topic);
    void own_writes(store::Topic topic) { is_news(topic); }

    // Each returns whether it has changed anything.
    bool follow_fabric(const Snapshot& snapshot, bool leads);
    bool update_survey(const ManagerStatus& status, const std::shared_ptr<const perf::Report>& counters, bool leads,
                       Instant now);
    [[nodiscard]] Findings last_known(const ManagerStatus& status) const;
    void date(Findings& findings) const;

    store::Journal& journal_;
    std::map<store::Topic, std::uint64_t> read_up_to_;
    std::optional<SeenFabric> seen_;
    std::optional<CableVerdicts> verdicts_;
    Acceptances acceptances_;
    Findings stored_;
    std::shared_ptr<const Topology> observed_;
    std::shared_ptr<const KnownFabric> known_;
    std::shared_ptr<const Survey> survey_;
    ManagerStatus surveyed_;
    std::vector<store::Edit> outdated_;
    Findings own_;  // the manager's, with no times
    std::shared_ptr<const FindingList> list_ = std::make_shared<const FindingList>();
    std::tuple<wire::SmState, bool, bool> role_;  // the state, whether it leads, and whether a peer does
};

}  // namespace weft::health
