#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>

#include <vector>

#include "sm/context.hpp"
#include "sm/prober.hpp"

namespace weft {

// Brings the topology up to date by reading what the agenda names, and whatever that shows to have changed. A first
// discovery is the same work, starting from the manager's own port. Its only write is to clear the change flag of a
// switch that is already ours.
class Observer {
public:
    explicit Observer(Context& context) : context_(context), fabric_(context.fabric), idle_(context.loop) {}

    // False if the local port does not answer sensibly.
    Task<bool> find_own_port();
    Task<> observe();

    // A new switch is only read, since it may have another master. Once it is ours, this clears its change flag, and
    // puts it on the agenda if something changed while the flag could not show that. False if so.
    Task<bool> confirm_new_switches();

private:
    friend FramePool& frames_of(Observer& self) { return self.context_.frames; }

    struct Job {
        enum class Kind : std::uint8_t { explore, rescan, probe, check_route };

        Kind kind{};
        Target target;
        Effort effort = Effort::full;
    };

    void revive(Target target);
    void abandon(SwitchId id);
    void add(Job job);
    void add_device(Target target);
    void add_everything();
    Task<> run_jobs();
    Task<> work();

    Task<> scan(NodeId node, bool is_new);
    Task<> check_identity(NodeId node, bool is_new);
    Task<Failure> read_switch(NodeId node, bool is_new);
    bool accept_capacity(NodeId node, const wire::SwitchInfo& info);
    Task<> read_port(PortRef port, Effort effort, Failure& failure);
    void take_port(PortRef port, const wire::PortInfo& info, Effort effort);
    void note_flap(PortRef port);
    Task<> probe(PortRef from, Effort effort);
    Task<> read_own_port();
    Task<bool> mend_route(Target target);
    Task<> settle_cable(PortRef end);
    void note_foreign_state(NodeId node, const wire::SwitchInfo& info, const wire::PortInfo& management);
    Task<> read_tables_at_silent_ends();
    Task<> read_table(SwitchId id);

    Task<> confirm_switch(NodeId node);
    Task<> confirm_port(PortRef port);

    Context& context_;
    FabricState& fabric_;
    Prober prober_{context_};

    std::deque<Job> jobs_;
    std::size_t working_ = 0;
    Alarm idle_;

    // Each is read at most once in a pass. What changes later raises a trap.
    IdSet<NodeId> scanned_;
    absl::flat_hash_set<PortRef> probed_;
    std::vector<PortRef> touched_cables_;
    bool found_trunks_ = false;

    IdSet<NodeId> unclaimed_;    // only read so far
    IdSet<NodeId> unconfirmed_;  // those of them whose change flag is set
    bool confirmed_ = true;
};

}  // namespace weft
