#include "sm/fdr10_programmer.hpp"

#include "wire/vendor_port_info.hpp"

namespace weft {
namespace {

// Older devices refuse or ignore the attribute, which is no fault.
Task<> choose_fdr10(Context& context, PortRef port) {
    if (!context.is_usable(port)) co_return;
    const Target target{port.node};
    const auto now = co_await context.smps.get<wire::VendorPortInfo>(target, port.port.value(), Effort::hasty);
    const wire::VendorPortInfo wanted{.change_speeds = 1, .fdr10_enabled = context.config->fdr10 == 1};
    if (!now || (now->fdr10_supported & 1) == 0 || (now->fdr10_enabled & 1) == wanted.fdr10_enabled) co_return;
    const auto reply = co_await context.smps.set(target, wanted, port.port.value());
    if (!reply)
        context.warn(beyond(port), {"W1131",
                                    fmt::format("{} {} when asked to change its FDR10 setting.",
                                                context.fabric.topology.name(port), reply.failure),
                                    "The link works at the speed that it has. Set fdr10 to 0 to leave it alone."});
}

}  // namespace

Task<> program_fdr10(Context& context, std::vector<PortRef> ports, bool all) {
    if (context.config->fdr10 == 0) co_return;
    const Topology& topology = context.fabric.topology;
    std::erase_if(ports, [&](PortRef port) {
        const Node& node = topology[port.node];
        return !node.is_switch() || node.vendor_id != wire::mellanox_vendor_id || !topology[port].peer ||
               topology[port].link.rate.speed != Speed::qdr ||
               (!all && context.fabric[port].info.state == wire::PortState::active);
    });
    co_await for_each_concurrently(ports, steps_at_once, [&](PortRef port) { return choose_fdr10(context, port); });
}

}  // namespace weft
