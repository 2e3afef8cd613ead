#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/offload.hpp"
#include "planner/planner.hpp"
#include "sm/addresses.hpp"
#include "sm/alias_programmer.hpp"
#include "sm/hold_outs.hpp"
#include "sm/lane_programmer.hpp"
#include "sm/multicast_programmer.hpp"
#include "sm/observer.hpp"
#include "sm/port_programmer.hpp"
#include "sm/sl_records.hpp"
#include "sm/table_programmer.hpp"
#include "sm/table_reader.hpp"
#include "snapshot/demands.hpp"

namespace weft {

// Turns what has been observed into wanted state, and sends the difference in the order that hardware needs. Bring-up,
// repair, reload and takeover are all this one pass.
class Reconciler {
public:
    enum class Outcome : std::uint8_t {
        complete,    // as far as the devices let it be
        unfinished,  // another pass is due, or will be when a device's fate is known
        impossible,  // the settings cannot work on this fabric, which has been reported
    };

    // What has become of the routes since this was last taken.
    struct RoutingNews {
        PlanKind kind = PlanKind::unchanged;
        std::size_t moved_entries = 0;
    };

    // `publish` is called whenever the SA should see the fabric anew.
    Reconciler(Context& context, Observer& observer, Offload& planning, bool reassign_lids,
               std::function<void()> publish);

    Task<Outcome> reconcile();

    // Context::config is new.
    void reconfigure(const Config& before);
    // The next pass routes the fabric afresh.
    void reroute();
    // Takes effect in the next pass.
    void demand(const Demand& demand);
    // Adds what only the steps of a pass know.
    void complete(Snapshot& snapshot) const;

    // Of the latest routing; its transition is empty.
    [[nodiscard]] const std::optional<Plan>& plan() const { return plan_; }
    [[nodiscard]] const HoldOuts& hold_outs() const { return hold_outs_; }
    [[nodiscard]] MulticastProgrammer& multicast() { return multicast_; }
    [[nodiscard]] AliasProgrammer& aliases() { return aliases_; }
    RoutingNews take_routing_news() {
        return {std::exchange(newest_kind_, PlanKind::unchanged), tables_.take_moved_entries()};
    }
    // Why the last attempt to route afresh failed. The routes from before it stand, and are repaired as usual.
    [[nodiscard]] const std::optional<Diagnostic>& refused_rerouting() const { return refused_rerouting_; }
    // Whether the routing options of Context::config have yet to give a routing.
    [[nodiscard]] bool has_untried_options() const { return has_untried_options_; }
    // Set while the fabric as it is cannot be routed at all.
    [[nodiscard]] const std::optional<Diagnostic>& refused_plan() const { return refused_plan_; }

private:
    Task<bool> install_routes(const Transition& transition);
    Task<bool> make_plan(Transition& transition);
    void take_refusal(const Diagnostic& refusal, bool was_afresh);
    Task<> prepare_ports();
    Task<> store_new_keys(const std::vector<PortRef>& end_ports);
    void watch_key_storage();
    void close_pass();
    Task<bool> load_new_switches_first();
    Task<> open_unused_cables();
    [[nodiscard]] bool awaits_a_switch() const;

    Context& context_;
    FabricState& fabric_;
    Observer& observer_;
    Offload& planning_;
    std::function<void()> publish_;

    Addresses addresses_;
    HoldOuts hold_outs_{context_};
    PortProgrammer ports_{context_};
    TableProgrammer tables_{context_};
    MulticastProgrammer multicast_{context_};
    AliasProgrammer aliases_{context_};
    TableReader table_reader_{context_};
    LaneProgrammer lanes_{context_};
    SlRecords sl_records_{context_};

    std::shared_ptr<Planner> planner_;  // touched only by jobs on the planning loop
    bool wants_fresh_routing_;
    bool policy_is_new_ = true;
    bool is_bringing_up_ = false;
    bool has_untried_options_ = false;
    bool plans_again_ = false;
    std::optional<Plan> plan_;
    PlanKind newest_kind_ = PlanKind::unchanged;
    std::optional<Diagnostic> refused_rerouting_, refused_plan_;
    Timer key_watch_{context_.loop, [this] { watch_key_storage(); }};
};

}  // namespace weft
