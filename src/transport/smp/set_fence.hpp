// Keeps a late Set from undoing a newer one. SMPs carry no sequence number that a device would check, and nothing
// promises that they take effect in order. So while a stray packet of a Set is neither answered nor timed out, no
// other request for the same block or attribute of that device may leave.
#pragma once

#include "transport/transport.hpp"

namespace weft {

class SetFence {
public:
    // Takes over what the port's last sender has left.
    explicit SetFence(std::vector<StraySet>& strays);

    void add(const StraySet& stray) { strays_.push_back(stray); }
    void received(std::uint32_t transaction);
    void tick(Instant now);

    [[nodiscard]] bool empty() const { return strays_.empty(); }
    [[nodiscard]] bool holds_back(const MadSubject& subject, bool is_set) const;
    // Until when a stray Set may change this. None if there is no such Set.
    [[nodiscard]] std::optional<Instant> unsettled_until(const MadSubject& subject) const;

private:
    std::vector<StraySet>& strays_;
};

}  // namespace weft
