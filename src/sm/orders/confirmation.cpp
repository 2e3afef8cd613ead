#include "sm/orders/confirmation.hpp"

#include "intent/cut_offs.hpp"
#include "snapshot/work_orders.hpp"

namespace weft::sm {

PlannedWork work_under_way(const Order& order, Master& master) {
    PlannedWork work = *order.around.intent.current().planned;
    for (const GuidPort port : master.links().open_resets()) work.disabled_ports.try_emplace(port);
    return work;
}

std::optional<Harm> harm_of(Master& master, const PlannedWork& before, const PlannedWork& after) {
    const FabricState& fabric = master.subnet().fabric;
    std::vector<EndPortId> managers{fabric.own_end_port()};
    managers.insert(managers.end(), fabric.managers.begin(), fabric.managers.end());
    const CutOffs cut = cut_offs_between(fabric.topology, before, after, managers);
    if (cut.empty()) return std::nullopt;
    return Harm{cut_off_text(fabric.topology, cut, managers), cut.needs_other_work};
}

Diagnostic ask_to_confirm(std::string_view deed, std::string_view harm) {
    return {needs_confirming, fmt::format("{} would cut off {}.", deed, harm),
            "Nothing has changed. If you mean it, give the order again with --yes, or confirm=true in the API."};
}

}  // namespace weft::sm
