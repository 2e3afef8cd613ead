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

        Instant no_handover_before;
    };

    Term(const Surroundings& surroundings, std::shared_ptr<const Config> config, Offload& planning, Office& office,
         std::uint64_t number, Beginning beginning);

    // Ends the term's work, hands the fabric to the best standby if this is the master, and finishes.
    void resign();
    // Between two passes.
    void reconfigure(std::shared_ptr<const Config> config);
    void add_to(ManagerStatus& status) const;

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
    Task<bool> settle_rivalry();
    Task<> hand_over(ManagerRecord heir);
    Task<> leave();
    void adopt_new_config();
    void publish();
    void sum_up(Instant began, const Scheduler::Counters& before);
    [[nodiscard]] bool has_link() const;
    [[nodiscard]] bool master_may_be_hidden() const;
    [[nodiscard]] std::optional<ManagerRecord> leader() const;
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

    Task<> watching_, living_;
};

}  // namespace weft
