// What the operator has declared to be no fault: cables that are gone for good, and findings that are meant to be so.
// These are orders, so they are changed only through ManagerControl::order_acceptance.
#pragma once

#include <map>

#include "fabric/topology.hpp"
#include "health/finding.hpp"
#include "store/journal/update.hpp"

namespace weft::health {

// The changes to the journal that accept findings, and that take one back. A loss cannot be taken back.
std::vector<store::Edit> acceptance_of(const Findings& findings);
inline store::Edit withdrawal_of(const Finding& finding) { return {finding.id, std::nullopt}; }

class Acceptances {
public:
    Acceptances() = default;
    explicit Acceptances(const std::vector<store::Record>& records);

    // Whether a cable was retired by this end.
    [[nodiscard]] bool has_retired(GuidPort end) const { return retired_.contains(end); }
    [[nodiscard]] bool covers(const Finding& finding) const;

    // The erasures of those that have served their purpose: the cable is back, the oddity mended, or either forgotten.
    // `standing` are the findings, and the oddities that are only hidden for now.
    [[nodiscard]] std::vector<store::Edit> outdated(const Topology& whole, const Topology& live,
                                                    std::initializer_list<const Findings*> standing) const;

private:
    struct Accepted {
        GuidPort subject;
        std::string extent;
    };

    std::map<GuidPort, std::string> retired_;  // with the keys
    std::map<std::string, Accepted> accepted_;
};

}  // namespace weft::health
