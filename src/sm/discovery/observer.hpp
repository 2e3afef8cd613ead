// Discovery. It brings the topology up to date by reading the devices on the agenda, and whatever they show to have
// changed. A first discovery is the same work, starting from the manager's own port. Its only write is to clear
// PortStateChange on a switch that this manager already manages.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <functional>
#include <vector>

#include "sm/discovery/prober.hpp"

namespace weft::sm {

class Observer : public SubnetAccess {
public:
    Observer(Subnet& subnet, TopologyEditor& editor) : SubnetAccess(subnet), editor_(editor) {}

    // False if the local port does not answer sensibly.
    Task<bool> find_own_port();
    Task<> observe();
    // The same, but of a new switch that reports no change, it puts off the ports for which `may_wait` holds. They are
    // read by read_postponed(), or else by the next observe(). No pass may run before that.
    Task<> observe_in_part(std::function<bool(PortRef)> may_wait);
    Task<> read_postponed();
    [[nodiscard]] bool has_postponed() const { return !postponed_.empty(); }

    // A new switch is only read, since it may have another master. Once this manager is the master, this clears its
    // PortStateChange and reads its ports again: while the flag was set, a further change raised no trap. False if
    // something has changed, which is then on the agenda.
    Task<bool> confirm_new_switches();
    // Had the manager's own cable been moved during a slow discovery, every directed route would end at another device.
    Task<bool> confirm_own_cable();

private:
    struct Job {
        enum class Kind : std::uint8_t { explore, resume, rescan, probe, check_route };

        Kind kind{};
        Target target;
        Effort effort = Effort::full;
    };

    void revive(Target target);
    void abandon(SwitchId id);
    void add(Job job);
    void add_device(Target target);
    void add_everything();
    void end_observation();
    Task<> work_off_jobs();
    Task<> run_jobs();
    Task<> work();

    Task<> scan(NodeId node, bool is_new);
    Task<> check_identity(NodeId node, bool is_new);
    Task<Failure> read_switch(NodeId node, bool is_new);
    void look_again_after_stray_clear(NodeId node);
    Task<> resume(NodeId node);
    Task<Failure> read_ports(std::vector<PortRef> ports, Effort effort);
    bool accept_capacity(NodeId node, const wire::SwitchInfo& info);
    Task<> read_port(PortRef port, Effort effort, Failure& failure);
    void take_port(PortRef port, const wire::PortInfo& info, Effort effort);
    void note_new_rate(PortRef port, std::optional<LinkRate> before);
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

    TopologyEditor& editor_;
    Prober prober_{subnet_, editor_};

    std::deque<Job> jobs_;
    std::size_t working_ = 0;
    Alarm idle_{loop_};

    // Each is read at most once in a pass. What changes later raises a trap.
    IdSet<NodeId> scanned_;
    absl::flat_hash_set<PortRef> probed_;
    std::vector<PortRef> touched_cables_;
    bool found_trunks_ = false;

    std::function<bool(PortRef)> may_wait_;
    std::vector<NodeId> postponed_;  // switches with unread ports

    IdSet<NodeId> unclaimed_;    // switches that have only been read so far
    IdSet<NodeId> unconfirmed_;  // those of them whose PortStateChange is set
    bool confirmed_ = true;

    IdSet<NodeId> may_hide_a_change_;
    Timer second_look_{loop_, [this] {
                           for (const NodeId node : may_hide_a_change_.take())
                               if (devices_.is_usable({node, management_port})) agenda_.look_at({node});
                       }};
};

}  // namespace weft::sm
