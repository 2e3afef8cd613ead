// What discovery, the steps and the election share for the length of one term. The term owns each part; what is const
// here has one writer elsewhere.
#pragma once

#include <memory>
#include <vector>

#include "sm/devices/devices.hpp"
#include "sm/state/agenda.hpp"
#include "sm/state/fabric_state.hpp"
#include "sm/state/reporter.hpp"
#include "store/jobs.hpp"
#include "store/storage.hpp"

namespace weft::sm {

// How many ports or devices are worked on at a time. It is far above the SMP window, so that those that do not answer
// leave enough others to fill it.
inline constexpr std::size_t ports_at_once = 512;
// For work on several blocks or ports of each switch.
inline constexpr std::size_t requests_per_device = 4;
inline constexpr std::size_t switches_at_once = ports_at_once / requests_per_device;

// What the fabric should be. It changes only between two passes, or for the routes, between planning and writing.
struct Wanted {
    std::shared_ptr<const Config> config;
    std::shared_ptr<const Config> config_as_standby;  // at a takeover: what it was when this manager began to stand by
    std::vector<Drain> drains;
    Shared<PlannedWork> planned;
    Shared<Jobs> jobs;
    std::shared_ptr<const Routes> routes;  // verified; null before the first plan
    // The last master's, while the SA answers from them. They give SLs, but nothing is planned from them.
    std::shared_ptr<const Routes> recalled_routes;
};

// How far the master's passes have come.
struct Progress {
    bool in_pass = false;  // from its first read to its last write; the audit trusts nothing read meanwhile
    std::uint64_t passes_begun = 0;
    bool subnet_is_up = false;
};

struct Subnet {
    EventLoop& loop;
    Storage& storage;
    const Wanted& wanted;
    const Progress& progress;
    FabricState& fabric;
    Agenda& agenda;
    Devices& devices;
    Reporter& reporter;

    friend FramePool& frames_of(const Subnet& subnet) { return subnet.devices.frames; }
};

// Gives a class that works on the subnet short names for its parts.
class SubnetAccess {
public:
    explicit SubnetAccess(Subnet& subnet) : subnet_(subnet) {}

    friend FramePool& frames_of(const SubnetAccess& self) { return self.devices_.frames; }

protected:
    Subnet& subnet_;
    EventLoop& loop_ = subnet_.loop;
    const Wanted& wanted_ = subnet_.wanted;
    FabricState& fabric_ = subnet_.fabric;
    Agenda& agenda_ = subnet_.agenda;
    Devices& devices_ = subnet_.devices;
    Reporter& reporter_ = subnet_.reporter;
};

}  // namespace weft::sm
