// A term's time as master: it waits for something to do, observes the fabric, runs a pass, and does so again, until
// another manager is to have the fabric.
#pragma once

#include <functional>
#include <list>

#include "sm/discovery/discovery.hpp"
#include "sm/election/succession.hpp"
#include "sm/master/auditor.hpp"
#include "sm/master/pass.hpp"
#include "sm/master/pass_log.hpp"
#include "sm/master/publisher.hpp"
#include "sm/steps/link_control.hpp"
#include "sm/warm/head_start.hpp"

namespace weft::sm {

class Master : public SubnetAccess {
public:
    // What it uses of its term.
    struct Parts {
        Surroundings& around;
        Discovery& discovery;
        OtherManagers& others;
        Succession& succession;
        Steps& steps;
        Recollection& recollection;
        Progress& progress;  // it is the one writer of these three
        std::shared_ptr<const Routes>& routes;
        std::shared_ptr<const Routes>& recalled_routes;
        std::function<void()> take_intent;
        std::uint64_t term;
        Instant began;
    };
    using Review = std::function<void(Pass::Outcome)>;

    Master(Subnet& subnet, Parts parts);

    // Returns the manager that is to be handed the fabric. None if the term has ended for another reason.
    Task<std::optional<ManagerRecord>> run();
    // Ends the work that goes on beside the passes.
    void stop() { background_.clear(); }

    void take_demand(const Demand& demand);
    // Asks for a pass that begins after this call. Once that or a later one has come to a conclusion, and every device
    // that failed in it has been tried again, calls `review` with nothing else going on.
    void after_next_pass(Review review);
    // Reads back the tables of these nodes. The report is set when that is over.
    std::shared_ptr<const std::optional<Auditor::Report>> start_audit(std::vector<NodeId> nodes);
    void add_troubles(Diagnostics& troubles) const;
    void add_to(ManagerStatus& status) const;

    [[nodiscard]] Subnet& subnet() const { return subnet_; }
    [[nodiscard]] Steps& steps() const { return parts_.steps; }
    [[nodiscard]] Poller& poller() const { return parts_.discovery.poller; }
    [[nodiscard]] Succession& succession() const { return parts_.succession; }
    // False while the SA answers from the last master's picture, and some trunks are unread.
    [[nodiscard]] bool knows_the_cabling() const { return !parts_.discovery.observer.has_postponed(); }
    RoutePlanning& planning() { return planning_; }
    LinkControl& links() { return links_; }
    Publisher& publisher() { return publisher_; }

private:
    void start_background_work();
    Task<bool> take_head_start();
    Task<Pass::Outcome> make_pass();
    void sum_up();
    void conclude(Pass::Outcome outcome);
    bool is_done_with_single_sweep(Pass::Outcome outcome);
    bool awaits_hosts();
    Task<bool> observe();
    void set_in_pass(bool in_pass) { parts_.around.busy(parts_.progress.in_pass = in_pass); }

    Parts parts_;
    Role& role_ = parts_.around.role;
    Addresses addresses_;
    RoutePlanning planning_;
    LinkControl links_{subnet_, parts_.discovery.editor, planning_.hold_outs};
    Publisher publisher_;
    HeadStart head_start_;
    Pass pass_;
    PassLog log_;
    Auditor auditor_;
    std::uint64_t complete_passes_ = 0;
    bool is_writing_ = false;
    std::uint64_t shared_m_key_ = 0;
    bool are_demands_complete_ = false;
    std::shared_ptr<const Config> reviewed_config_;  // its idle parts have been reported
    Diagnostics left_undone_;
    std::vector<std::pair<std::uint64_t, Review>> reviews_;  // each with the first pass that counts for it
    std::optional<Instant> leaves_by_;                       // with --once
    std::list<Task<>> background_;
};

}  // namespace weft::sm
