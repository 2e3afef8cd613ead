// The election as a manager sees it that is not the master: whether to leave the fabric to another, and then to wait
// until that one fails or stands down. It writes nothing to any device.
#pragma once

#include "sm/discovery/observer.hpp"
#include "sm/election/master_watch.hpp"
#include "sm/election/role.hpp"
#include "sm/intent_intake.hpp"

namespace weft::sm {

class Standby : public SubnetAccess {
public:
    Standby(Subnet& subnet, Role& role, OtherManagers& others, IntentIntake& intake)
        : SubnetAccess(subnet), role_(role), others_(others), intake_(intake) {}

    // The master that the last term followed has fallen silent. Waits for as long as it may only be busy.
    Task<> await_busy_master(Observer& observer);
    // The manager to which one that has just discovered the fabric must leave it, if there is one.
    [[nodiscard]] std::optional<ManagerRecord> find_leader() const;
    // Ends the term when that manager is silent, or no longer leads.
    Task<> follow(ManagerRecord leader);

    // None unless it is standing by.
    [[nodiscard]] EndPortId followed() const { return followed_; }
    // False while this manager ranks above the master, and so is about to be handed the fabric.
    [[nodiscard]] bool is_rightly_standby() const;
    // Whether it ranks above the master, which was handed the fabric on purpose.
    [[nodiscard]] bool stands_aside() const;
    // What the followed master last said. It has no GUID if there is none.
    [[nodiscard]] MarkedSmInfo master() const { return others_.last_answer(followed_); }
    [[nodiscard]] Diagnostics troubles() const;
    // Has the master ask for this manager's SMInfo again. OpenSM would otherwise not, until something else changes.
    void announce_priority();

private:
    Role& role_;
    OtherManagers& others_;
    IntentIntake& intake_;
    MasterWatch watch_{subnet_};
    EndPortId followed_;
};

}  // namespace weft::sm
