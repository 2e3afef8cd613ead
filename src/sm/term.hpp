// A term is one discovery, and the time as master or as standby that follows it. Whenever another manager may have
// written to the fabric, or this one must find its role again, the term ends, and the next trusts nothing that it knew.
#pragma once

#include <optional>

#include "sm/election/standby.hpp"
#include "sm/master/master.hpp"

namespace weft::sm {

class Term {
public:
    Term(Surroundings& around, std::uint64_t number, Role::Beginning beginning);

    // Ends the term's work, hands the fabric to the best standby if this is the master, and finishes.
    void resign();
    // The Intent has a new version. It is taken in before anything more is written.
    void notice_intent();

    [[nodiscard]] std::uint64_t number() const { return number_; }
    // Null until discovery has shown that this manager is to lead, and again once it does not.
    Master* master() { return master_ && around_.role.is_master() ? &*master_ : nullptr; }
    Devices& devices() { return devices_; }
    TrapHandler& traps() { return discovery_.traps; }
    [[nodiscard]] const std::optional<Diagnostic>& obstacle() const { return reporter_.obstacle; }
    // Whether it is master or standby as its rank has it, with no handover due.
    [[nodiscard]] bool has_rightful_role() const;
    [[nodiscard]] const Standby& standby() const { return standby_; }
    void add_to(ManagerStatus& status) const;
    void add_to(Peers::Standing& standing) const;

private:
    Task<> live(Role::Beginning beginning);
    void take_intent();
    [[nodiscard]] Peers::LastMaster last_master() const;

    Surroundings& around_;
    std::uint64_t number_;

    Topology topology_;
    Wanted wanted_{.config = around_.intent.current().config, .config_as_standby = around_.config_as_standby};
    Progress progress_;
    FabricState fabric_{topology_};
    Agenda agenda_{around_.loop};
    Reporter reporter_{around_.loop, around_.log, around_.warnings, topology_, around_.warned};
    Devices devices_{around_.loop, around_.port, around_.storage, fabric_, agenda_, reporter_, wanted_.config, number_};
    Subnet subnet_{around_.loop, around_.storage, wanted_, progress_, fabric_, agenda_, devices_, reporter_};

    IntentIntake intake_{around_.intent, around_.rereader, wanted_, devices_};
    Discovery discovery_{subnet_, topology_};
    Recollection recollection_{subnet_, around_.reassign_lids};
    OtherManagers others_{subnet_};
    Standby standby_{subnet_, around_.role, others_, intake_};
    Succession succession_{subnet_, around_.role, others_, around_.port, intake_, around_.peers, around_.picture};
    Steps steps_{subnet_};
    std::optional<Master> master_;
    Task<> living_;
};

}  // namespace weft::sm
