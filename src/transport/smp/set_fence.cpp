#include "transport/smp/set_fence.hpp"

#include <algorithm>

#include "wire/node.hpp"

namespace weft {

SetFence::SetFence(std::vector<StraySet>& strays) : strays_(strays) {
    for (StraySet& stray : strays_) stray.is_inherited = true;
}

void SetFence::received(std::uint32_t transaction) {
    std::erase_if(strays_, [transaction](const StraySet& stray) { return stray.transaction == transaction; });
}

void SetFence::tick(Instant now) {
    std::erase_if(strays_, [now](const StraySet& stray) { return stray.deadline <= now; });
}

bool SetFence::holds_back(const MadSubject& subject, bool is_set) const {
    // A Set of SMInfo may hand the fabric to another manager, which knows nothing of our strays.
    const bool awaits_all = is_set && subject.attribute == wire::SmInfo::id;
    return std::ranges::any_of(strays_, [&](const StraySet& stray) {
        // An inherited stray may be for any device. What is read before it lands would be taken for what that one
        // holds.
        if (stray.is_inherited) return is_set || stray.subject.attribute == subject.attribute;
        return awaits_all || stray.subject == subject;
    });
}

std::optional<Instant> SetFence::unsettled_until(const MadSubject& subject) const {
    std::optional<Instant> until;
    for (const StraySet& stray : strays_)
        if (!stray.is_inherited && stray.subject == subject)
            until = std::max(until.value_or(stray.deadline), stray.deadline);
    return until;
}

}  // namespace weft
