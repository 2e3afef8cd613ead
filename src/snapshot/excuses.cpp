#include "snapshot/excuses.hpp"

#include "base/text.hpp"

namespace weft {

// Where several orders cover one place, the later kind here counts.
Excuses::Excuses(const PlannedWork& work) {
    const Drains& drains = work.drains;
    for (const Drain drain : drains.list)
        places_[drain] = {Kind::drained, drains.notes.contains(drain) ? drains.notes.at(drain) : OrderNote{}};
    for (const auto& [near, far] : drains.cables)
        if (const Excuse* excuse = of_port(near.node, near.port)) places_.emplace(far, *excuse);
    for (const auto& [key, one] : work.maintenance) {
        const Excuse excuse{Kind::maintenance, one.note};
        for (const Guid node : one.nodes) places_[{node, management_port}] = excuse;
        for (const GuidPort end : one.far_ends) places_[end] = excuse;
        if (one.kind == Maintenance::Kind::host) hosts_[lower_case(one.name)] = excuse;
    }
    for (const auto& [port, disabled] : work.disabled_ports) {
        places_[port] = {Kind::disabled, disabled.note};
        if (disabled.far.node) places_[disabled.far] = {Kind::disabled, disabled.note};
    }
}

const Excuses::Excuse* Excuses::find(GuidPort place) const {
    const auto found = places_.find(place);
    return found == places_.end() ? nullptr : &found->second;
}

const Excuses::Excuse* Excuses::of_port(Guid node, PortNum port) const {
    const Excuse* own = find({node, port});
    return own != nullptr ? own : of_node(node);
}

const Excuses::Excuse* Excuses::of_host(std::string_view name) const {
    const auto found = hosts_.find(lower_case(name));
    return found == hosts_.end() ? nullptr : &found->second;
}

}  // namespace weft
