// One private ibsim, and one manager on its first host. Whatever goes wrong is thrown.
#pragma once

#include <memory>

#include "fabric/topology.hpp"
#include "packet_counts.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::bench {

using test::Words;

struct Timing {
    Duration limit;  // for each step
    Duration quiet;  // after which a manager counts as done
    Duration load;   // for which path queries or SMPs are sent
    Duration idle;   // for which an idle manager is watched
};

struct Work {
    double seconds = 0;  // from the event to the last Set
    std::int64_t smps = 0, unicast_writes = 0;
};

double processor_seconds_of(const test::Process& process);

class Rig {
public:
    Rig(Topology topology, const Timing& timing);
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;
    ~Rig();

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] const test::ScratchFolder& folder() const { return folder_; }
    [[nodiscard]] const Timing& timing() const { return timing_; }
    [[nodiscard]] PacketCounts& counts() const { return *counts_; }

    // Each returns once the manager is done. start() first stops a manager that runs.
    Work start(const Words& command);
    void stop();
    Work cut(PortRef port, bool while_busy = false);
    Work remove(SwitchId id);
    Work mend(PortRef port, PortRef peer);
    // Until no SMP has been sent for a while and, unless it has other work, next to no processor time used.
    void settle(bool while_busy = false);
    // Waits for a manager that was told to bring the fabric up once, and returns its log.
    std::string run_once(const Words& command);

    // Fails if the manager ends first, or the step's time does.
    void await(std::string_view what, const std::function<bool()>& condition);
    // See run_client().
    std::vector<double> client(const std::string& job, NodeId host = NodeId{0});
    // The same in two steps, for a client that must be there before an event.
    std::unique_ptr<test::Process> start_client(const std::string& job, NodeId host);
    std::vector<double> figures_of(test::Process& client) const;
    // A manager that the caller looks after. Its cache folder is that subfolder of the rig's.
    std::unique_ptr<test::Process> spawn(Words command, NodeId host, const std::string& subfolder);

    [[nodiscard]] double processor_seconds() const { return processor_seconds_of(*manager_); }
    [[nodiscard]] double peak_megabytes() const;

private:
    void launch(const Words& command) { manager_ = spawn(command, NodeId{0}, ""); }
    Work measure(const std::function<void()>& event, bool while_busy = false);
    [[nodiscard]] test::Variables on(NodeId host, const std::string& preload) const;
    [[nodiscard]] std::string ibsim_name(NodeId id) const;

    Topology topology_;  // without what has been cut
    Timing timing_;
    test::ScratchFolder folder_;
    PacketCounts* counts_;
    std::unique_ptr<test::Process> simulator_, manager_;
};

}  // namespace weft::bench
