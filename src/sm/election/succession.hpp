// The election as the master sees it: a second master, a manager that ranks higher, a pause during which another may
// have taken over, and the HANDOVER that passes the fabric on.
#pragma once

#include "sm/election/pause_guard.hpp"
#include "sm/election/role.hpp"
#include "sm/intent_intake.hpp"
#include "sm/warm/picture_keeper.hpp"

namespace weft::sm {

class Succession : public SubnetAccess {
public:
    Succession(Subnet& subnet, Role& role, OtherManagers& others, PauseGuard& pause_guard, IntentIntake& intake,
               Peers& peers, PictureKeeper& picture)
        : SubnetAccess(subnet),
          role_(role),
          others_(others),
          pause_guard_(pause_guard),
          intake_(intake),
          peers_(peers),
          picture_(picture) {}

    // Tells the manager that has handed the fabric over, if any has, that it was taken.
    Task<> accept_handover(Guid predecessor);
    // Runs while this manager is master. It ends the term if the process has stood still, and may have been replaced.
    Task<> watch_for_pauses();

    // Two masters meet when fabrics are joined. Returns the other if it ranks higher; otherwise stops writes until it
    // stands down.
    std::optional<ManagerRecord> face_rival();
    [[nodiscard]] bool has_met_rival() const { return has_met_rival_; }
    // If so, what it wrote must be read in a new term.
    [[nodiscard]] bool rival_has_left() const { return has_met_rival_ && !others_.best(wire::SmState::master, false); }
    [[nodiscard]] bool may_write() const { return loop_.now() >= hold_writes_until_; }

    // For a handover on purpose: asks every manager once more, so that no dead one is chosen.
    void start_roll_call();
    [[nodiscard]] bool is_calling_roll() const { return !roll_call_.done(); }
    // The standby with that port GUID, or without one the best. Refused unless it could take the fabric and keep it.
    [[nodiscard]] Result<ManagerRecord> fit_successor(Guid asked) const;
    // It is handed the fabric after the next pass. No GUID withdraws that.
    void choose(Guid successor);
    // Whether it ranks higher, and is not handed the fabric since this manager was chosen.
    [[nodiscard]] bool passes_over(const ManagerRecord& other) const;

    // The chosen successor, or else a trusted manager that ranks higher, if it can take the fabric now.
    [[nodiscard]] std::optional<ManagerRecord> rightful_master() const;
    // False if it was not accepted, which ends the term.
    Task<bool> hand_over(ManagerRecord successor);
    // For a process that stops. A master offers the fabric to each standby in turn.
    Task<> leave();
    // Whoever is master next, even this manager after a restart, knows nothing of the Sets that are still on their way.
    Task<> await_stray_sets();

private:
    // A peer must have all that this manager knows. Nothing can be asked of OpenSM.
    [[nodiscard]] bool is_ready(const ManagerRecord& other) const {
        return !others_.is_weft(other.port) || peers_.is_ready(other.info.guid);
    }
    [[nodiscard]] bool has_just_refused(const ManagerRecord& other) const;
    [[nodiscard]] std::string why_unfit(const ManagerRecord& other) const;

    Role& role_;
    OtherManagers& others_;
    PauseGuard& pause_guard_;
    IntentIntake& intake_;
    Peers& peers_;
    PictureKeeper& picture_;
    Guid chosen_;
    Task<> roll_call_;
    bool has_met_rival_ = false;
    Instant hold_writes_until_;
};

}  // namespace weft::sm
