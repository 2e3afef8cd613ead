#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "intent/intent.hpp"
#include "sm/auditor.hpp"
#include "sm/master_watch.hpp"
#include "sm/pause_guard.hpp"
#include "sm/poller.hpp"
#include "sm/reconciler.hpp"
#include "sm/rereader.hpp"
#include "sm/roster.hpp"
#include "sm/trap_handler.hpp"
#include "snapshot/status.hpp"

namespace weft {

// One stretch of a manager's life: a discovery, and then a time as master or as standby. Whenever another manager may
// have written to the fabric, or ours must find its role again, the term ends and nothing of it is trusted further.
class Term {
public:
    // Why a term ended, which is how the next begins.
    struct Beginning {
        bool as_master = false;
        Guid handed_over_by;
        bool reassign_lids = false;
    };

    // What a term needs of the manager that it belongs to.
    class Office {
    public:
        virtual ~Office() = default;
        [[nodiscard]] virtual wire::SmInfo own_info() const = 0;
        virtual void enter(wire::SmState state) = 0;
        virtual void publish(std::shared_ptr<const Snapshot> snapshot) = 0;
        // These take effect from the loop, after the term has been destroyed.
        virtual void begin_anew(Beginning beginning) = 0;
        virtual void finish(bool succeeded) = 0;
        virtual void set_busy(bool busy) = 0;
        virtual IntentKeeper& intent() = 0;
        virtual Rereader& rereader() = 0;
        virtual PauseGuard& pause_guard() = 0;

        FollowedMaster followed_master;
        Instant no_handover_before;
        ChangeTimes change_times;
    };

    Term(const Surroundings& surroundings, Offload& planning, Office& office, std::uint64_t number,
         Beginning beginning);

    // Ends the term's work, hands the fabric to the best standby if this is the master, and finishes.
    void resign();
    // The Intent has a new version. It is taken in before anything more is written.
    void notice_intent();
    void add_to(ManagerStatus& status) const;

    // Asks for a pass that begins after this call. Once that or a later one has come to a conclusion, and every device
    // that failed in it has had its second chance, calls `review` with nothing else going on.
    void after_next_pass(std::function<void(Reconciler::Outcome)> review);
    // Reads back the tables of these nodes. The report is set when that is over.
    std::shared_ptr<const std::optional<Auditor::Report>> start_audit(std::vector<NodeId> nodes);
    // What keeps this manager from the fabric for now, if anything does.
    [[nodiscard]] const std::optional<Diagnostic>& obstacle() const { return obstacle_; }
    [[nodiscard]] bool is_standing_by() const { return standing_by_; }
    // Whether it is master or standby as its rank has it, with no handover due.
    [[nodiscard]] bool has_rightful_role() const;
    void forget_lost_cables() { lost_cables_ = std::make_shared<const LostCables>(); }

    Context context;
    Observer observer{context};
    Poller poller{context};
    TrapHandler traps{context, poller};
    std::optional<Reconciler> reconciler;  // from when it governs

private:
    Task<> live();
    Task<> discover();
    Task<> await_own_port();
    Task<> await_own_link();
    Task<> await_busy_master();
    Task<> refresh_intent();
    Task<> stand_by(ManagerRecord leader);
    Task<> govern();
    Task<> watch_for_pauses();
    Task<bool> observe();
    Task<Reconciler::Outcome> make_pass();
    void conclude(Reconciler::Outcome outcome);
    bool awaits_hosts();
    Task<bool> settle_rivalry();
    Task<> hand_over(ManagerRecord heir);
    Task<> leave();
    void adopt_intent();
    void take_in_config();
    void add_troubles(Diagnostics& troubles) const;
    void announce_priority();
    void publish();
    void sum_up(Instant began, const Scheduler::Counters& before);
    [[nodiscard]] bool has_link() const;
    [[nodiscard]] bool master_may_be_hidden() const;
    [[nodiscard]] std::optional<ManagerRecord> leader() const;
    [[nodiscard]] std::optional<ManagerRecord> followed() const;
    [[nodiscard]] std::optional<ManagerRecord> rightful_master() const;

    Office& office_;
    Offload& planning_;
    std::uint64_t number_;
    Beginning beginning_;
    Instant began_;
    Roster roster_{context};
    MasterWatch master_watch_{context};
    std::optional<Auditor> auditor_;

    std::uint64_t intent_version_ = 0;
    std::shared_ptr<const Config> taken_in_;  // the Config that the topology and the steps have been adapted to
    std::optional<Diagnostic> obstacle_;
    Diagnostics left_undone_;
    std::vector<std::pair<std::uint64_t, std::function<void(Reconciler::Outcome)>>> reviews_;  // by pass
    std::shared_ptr<const Snapshot> snapshot_;
    bool has_rival_ = false;
    Instant hold_writes_until_;
    std::uint64_t passes_ = 0;
    Duration last_pass_{};
    bool standing_by_ = false;
    bool is_writing_ = false;
    std::optional<Instant> leaves_by_;  // with -o
    EndPortId followed_;
    std::shared_ptr<const LostCables> lost_cables_ = std::make_shared<const LostCables>();

    std::list<Task<>> background_;
    Task<> living_;
};

}  // namespace weft
