// Enables or disables FDR10, Mellanox's own link speed, for a link's next training. It can matter only on Mellanox
// switch ports whose link PortInfo shows as QDR.
#pragma once

#include <set>

#include "sm/steps/step.hpp"
#include "wire/vendor_port_info.hpp"

namespace weft::sm {

class Fdr10Step final : public Step {
public:
    using Step::Step;

    void take_change(const IntentChange& change) override {
        if (!change.fdr10) return;
        includes_active_ports_ = true;
        dirty_all_nodes();
    }

    Task<> prepare_ports(const DirtyPorts& dirty) override {
        std::vector<PortRef> ports = dirty.linked_ports;
        std::erase_if(ports, [this](PortRef port) { return !is_due(port); });
        co_await for_each_concurrently(ports, ports_at_once, [this](PortRef port) { return write(port); });
    }

    void end_pass() override { includes_active_ports_ = false; }
    std::string_view lacked_by(PortRef port) override {
        return missed_.contains(port) && is_due(port) ? "FDR10 setting" : "";
    }

private:
    [[nodiscard]] bool is_due(PortRef port) const {
        const Topology& topology = fabric_.topology;
        const Node& node = topology[port.node];
        return wanted_.config->fdr10 != 0 && node.is_switch() && node.vendor_id == wire::mellanox_vendor_id &&
               topology[port].peer && topology[port].link.rate.speed == Speed::qdr &&
               (includes_active_ports_ || missed_.contains(port) ||
                fabric_[port].info.state != wire::PortState::active);
    }

    // Older switches refuse or ignore the attribute, which is no fault.
    Task<> write(PortRef port) {
        missed_.insert(port);
        if (!devices_.is_usable(port)) co_return;
        missed_.erase(port);
        const Target target{port.node};
        const auto now = co_await devices_.get<wire::VendorPortInfo>(target, port.port.value(), Effort::hasty);
        const wire::VendorPortInfo wanted{.change_speeds = 1, .fdr10_enabled = wanted_.config->fdr10 == 1};
        if (!now || (now->fdr10_supported & 1) == 0 || (now->fdr10_enabled & 1) == wanted.fdr10_enabled) co_return;
        const auto reply = co_await devices_.set(target, wanted, port.port.value());
        if (!reply)
            reporter_.warn(beyond(port),
                           {"W1131",
                            fmt::format("{} {} when asked to change its FDR10 setting.", fabric_.topology.name(port),
                                        reply.failure),
                            "The link works at the speed that it has. Set fdr10 to 0 to leave it alone."});
    }

    bool includes_active_ports_ = true;  // only in the first pass, and when the setting changes
    std::set<PortRef> missed_;           // their switch was in quarantine when they were due
};

}  // namespace weft::sm
