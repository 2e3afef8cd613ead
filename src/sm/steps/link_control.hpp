// Disables, enables and resets switch ports, by PortPhysicalState. It is no Step, since it changes the cabling, which
// must not happen within a pass: it works just before one, and for a trunk in use just after the one that has moved the
// routes off it. It takes the cable out of the topology itself, so discovery never counts that as a flap.
#pragma once

#include <list>
#include <map>
#include <set>

#include "sm/planning/hold_outs.hpp"
#include "snapshot/work_orders.hpp"

namespace weft::sm {

class LinkControl : public SubnetAccess {
public:
    // An open order's interest in one port. A disable must be in the intent too, and an enable out of it.
    struct Request {
        PortOrder::Kind kind{};
        GuidPort port;
        bool may_begin = false;  // the order is stored
        bool is_done = false;
        bool was_needed = false;  // the port was not that way already
        std::optional<Diagnostic> refusal;

        [[nodiscard]] bool is_open() const { return !is_done && !refusal; }
    };

    LinkControl(Subnet& subnet, TopologyEditor& editor, HoldOuts& hold_outs)
        : SubnetAccess(subnet), editor_(editor), hold_outs_(hold_outs) {}

    // It is followed for as long as the caller keeps it.
    std::shared_ptr<Request> request(PortOrder::Kind kind, GuidPort port);
    [[nodiscard]] std::vector<GuidPort> open_resets() const;

    // True if a link has changed, so that the fabric must be observed again first.
    Task<bool> before_pass();
    Task<> after_pass();

    // Each port that is to be disabled, and cannot be.
    void add_troubles(Diagnostics& troubles) const;

private:
    struct Job {
        PortOrder::Kind kind{};
        GuidPort place;
        PortRef port;
    };

    void follow_intent();
    void list_jobs();
    [[nodiscard]] std::vector<std::shared_ptr<Request>> requests_for(const Job& job) const;
    [[nodiscard]] bool is_trunk(PortRef port) const;
    [[nodiscard]] bool is_reached_by_its_cable(PortRef port) const;
    [[nodiscard]] std::optional<Diagnostic> objection_to(const Job& job) const;

    Task<bool> carry_out(Job job);
    Task<std::optional<wire::PortInfo>> read_first(Job job);
    void note_link_change(const Job& job);
    Task<> confirm(Job job, PortRef far, bool was_answered);
    void fail(const Job& job, Failure failure);
    void refuse(const Job& job, const Diagnostic& why);
    void conclude(const Job& job, bool was_needed);

    TopologyEditor& editor_;
    HoldOuts& hold_outs_;
    std::list<std::weak_ptr<Request>> requests_;
    Shared<PlannedWork> followed_;
    std::set<GuidPort> to_enable_;  // until their switch acknowledges it
    std::vector<Job> jobs_;         // of this pass
    std::map<GuidPort, Diagnostic> troubles_;
    std::map<GuidPort, Instant> refused_at_;
};

}  // namespace weft::sm
