#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intent/peers.hpp"
#include "planner/planner.hpp"
#include "snapshot/snapshot.hpp"
#include "store/jobs.hpp"
#include "store/storage.hpp"
#include "transport/smp/scheduler.hpp"

namespace weft {

// How long changes to a fabric that was up have taken, from the event to the last write.
struct ChangeTimes {
    static constexpr std::array<Duration, 9> bounds{10ms, 30ms, 100ms, 300ms, 1s, 3s, 10s, 30s, 100s};

    std::array<std::uint64_t, bounds.size()> within{};  // each counts the ones before it too
    std::uint64_t count = 0;
    Duration sum{};

    void add(Duration taken) {
        for (std::size_t bucket = 0; bucket < bounds.size(); ++bucket) within[bucket] += taken <= bounds[bucket];
        ++count;
        sum += taken;
    }
};

struct KnownManager {
    std::string node;  // a stranger's text
    Guid port;
    std::uint8_t priority = 0;
    wire::SmState state{};
    bool stands_aside = false;  // it ranks above the master, which was handed the fabric on purpose
};

// One that fails requests, or is set aside.
struct FaultyDevice {
    std::string name;  // a stranger's text
    Guid node;         // 0 if it has never answered
    GuidPort behind;   // the port that leads to it, unless it is a switch that has answered

    bool operator==(const FaultyDevice&) const = default;
};

struct FlappingCable {
    GuidPort end;
    unsigned losses = 0;
};

struct ManagerStatus {
    wire::SmState state = wire::SmState::discovering;
    bool subnet_is_up = false;
    // A master has nothing left to do, and any other manager has found its role.
    bool settled = false;
    std::uint64_t term = 0;
    std::uint64_t passes = 0;  // complete ones, in this term
    Duration last_pass{};      // from the event to the last write
    Scheduler::Counters smps;  // in this term
    std::optional<Plan> plan;
    std::shared_ptr<const Snapshot> snapshot;

    std::shared_ptr<const Config> config;  // with what the operator has changed since it was read
    std::vector<KnownManager> managers;    // this one first; a standby knows only its master
    std::vector<PeerStatus> peers;
    bool inherits_policy = false;  // its own files differ from the policy in force
    std::string master_url;        // on a standby whose master is one of its peers
    std::vector<Drain> drains;
    Shared<PlannedWork> planned;  // those drains too. It may be newer than the snapshot's.
    Shared<Jobs> jobs;            // it may be newer than `plan->jobs`
    std::vector<FaultyDevice> faulty;
    std::vector<FlappingCable> flapping_cables;
    // What keeps this manager from its word, in any role. All is well only if there is none.
    Diagnostics troubles;
    // Since the start.
    ChangeTimes changes;
    Scheduler::Counters all_smps;
};

}  // namespace weft
