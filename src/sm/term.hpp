#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "sm/poller.hpp"
#include "sm/reconciler.hpp"
#include "sm/roster.hpp"
#include "sm/status.hpp"
#include "sm/trap_handler.hpp"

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
        virtual void set_busy(bool /*busy*/) {}

        Instant no_handover_before;
        ChangeTimes change_times;
    };

    Term(const Surroundings& surroundings, std::shared_ptr<const Config> config, Offload& planning, Office& office,
         std::uint64_t number, Beginning beginning);

    // Ends the term's work, hands the fabric to the best standby if this is the master, and finishes.
    void resign();
    // Between two passes.
    void reconfigure(std::shared_ptr<const Config> config);
    void add_to(ManagerStatus& status) const;

    // Asks for a pass that begins after this call, and returns its number.
    std::uint64_t call_for_pass();
    // None until that pass, or a later one, has come to a conclusion.
    [[nodiscard]] std::optional<Reconciler::Outcome> outcome_of(std::uint64_t pass) const;
    // Whether it is master or standby as its rank has it, with no handover due.
    [[nodiscard]] bool has_rightful_role() const;
    void forget_lost_cables() { lost_cables_ = std::make_shared<const LostCables>(); }

    Context context;
    Observer observer{context};
    Poller poller{context};
    TrapHandler traps{context, poller};
    Reconciler reconciler;

private:
    Task<> live();
    Task<> discover();
    Task<> stand_by(ManagerRecord leader);
    Task<> govern();
    Task<Reconciler::Outcome> make_pass();
    bool awaits_hosts();
    Task<bool> settle_rivalry();
    Task<> hand_over(ManagerRecord heir);
    Task<> leave();
    void adopt_new_config();
    void announce_priority();
    void publish();
    void sum_up(Instant began, const Scheduler::Counters& before);
    [[nodiscard]] bool has_link() const;
    [[nodiscard]] bool master_may_be_hidden() const;
    [[nodiscard]] std::optional<ManagerRecord> leader() const;
    [[nodiscard]] std::optional<ManagerRecord> followed() const;
    [[nodiscard]] std::optional<ManagerRecord> rightful_master() const;

    Office& office_;
    std::uint64_t number_;
    Beginning beginning_;
    Instant began_;
    Roster roster_{context};

    std::shared_ptr<const Config> new_config_;
    std::shared_ptr<const Snapshot> snapshot_;
    bool has_rival_ = false;
    Instant hold_writes_until_;
    std::uint64_t passes_ = 0;
    Duration last_pass_{};
    bool standing_by_ = false;
    bool in_pass_ = false;
    std::optional<Instant> leaves_by_;  // with -o
    EndPortId followed_;
    std::uint64_t passes_begun_ = 0, last_concluded_ = 0;
    Reconciler::Outcome conclusion_ = Reconciler::Outcome::unfinished;
    std::shared_ptr<const LostCables> lost_cables_ = std::make_shared<const LostCables>();

    Task<> watching_, living_;
};

}  // namespace weft
