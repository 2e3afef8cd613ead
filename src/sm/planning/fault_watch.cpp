#include "sm/planning/fault_watch.hpp"

#include "base/id_set.hpp"

namespace weft::sm {
namespace {

// A repair is planned in less, and so costs no packet here.
constexpr Duration watch_interval = 50ms;

}  // namespace

Task<> FaultWatch::watch_agenda() {
    for (std::size_t seen = 0; !stop_.stop_requested();) {
        co_await sleep_for(loop_, watch_interval);
        IdSet<SwitchId> switches;
        for (; seen < agenda_.devices().size(); ++seen)
            if (const NodeId node = agenda_.devices()[seen].via; node && fabric_.topology[node].is_switch())
                switches.insert(fabric_.topology[node].switch_id);
        reads_.remove_if([](const Task<>& read) { return read.done(); });
        for (const SwitchId id : switches.ids())
            if (devices_.is_usable(id)) reads_.push_back(read_trunks(id));
    }
}

Task<> FaultWatch::read_trunks(SwitchId id) {
    const Topology& topology = fabric_.topology;
    const Target target = fabric_.target_of(id);
    for (const PortNum number : topology.node_of(id).external_ports()) {
        const SwitchPort end{id, number};
        if (!topology.far_switch(end) || topology[end].held_out) continue;
        const PortRef port = topology.port_of(end);
        if (fabric_[port].info.state != wire::PortState::active) continue;
        const auto now =
            co_await devices_.get<wire::PortInfo>(target, fabric_.port_info_modifier(port), Effort::background);
        if (!now) co_return;
        if (now->state < wire::PortState::armed) stop_.request_stop();
    }
}

}  // namespace weft::sm
