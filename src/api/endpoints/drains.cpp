// POST /v1/drain and /v1/undrain.
#include "api/endpoints/action.hpp"
#include "api/endpoints/planned_work.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

struct DrainTargets {
    std::vector<Drain> drains;
    std::vector<std::string> names;

    void add(const View& view, PortRef place) {
        const Topology& topology = view.topology;
        const bool is_whole = place.port == no_port;
        const PortRef far = is_whole ? PortRef{} : view.far_end(place);
        drains.push_back({topology[place.node].guid, is_whole ? management_port : place.port});
        names.push_back(is_whole ? topology.name(place.node)
                        : far    ? fmt::format("the cable from {} to {}", topology.name(place), topology.name(far))
                                 : topology.name(place));
    }
};

// A drain stays when its switch or cable is gone. So it may also be named by the GUID of a switch that is no longer
// known, or by the other end of a cable that is down.
DrainTargets drains_to_undo(const Call& call, const View& view) {
    const auto is_drained = [&](Drain drain) { return std::ranges::count(view.status.drains, drain) > 0; };
    if (const auto gone = unknown_target(call, view); gone && is_drained(*gone))
        return {{*gone}, {lower_case(trimmed(call.text("target")))}};
    DrainTargets named, drained;
    for (const PortRef place : call.nodes_or_ports(view, "target")) {
        const PortRef far = place.port == no_port ? PortRef{} : view.far_end(place);
        const PortRef end = far && is_drained({view.topology[far.node].guid, far.port}) ? far : place;
        named.add(view, end);
        if (is_drained(named.drains.back())) drained.add(view, end);
    }
    // Of a list, those that are not drained are as they should be.
    return drained.drains.empty() ? named : drained;
}

}  // namespace

Response post_drain(const Call& call) {
    const auto view = call.view();
    DrainTargets targets;
    for (const PortRef place : call.nodes_or_ports(*view, "target")) targets.add(*view, place);
    const DrainOrder what(targets.drains, note_of(call));
    Action action(call, noted_deed(call, "drain " + named_in_brief(targets.names)));
    action.order([&](ManagerControl& manager, const auto& done) { manager.order_drain(what, done); });
    return action.done(fmt::format("Drained {}. No route between hosts crosses {}.", named_in_brief(targets.names),
                                   targets.names.size() == 1 ? "it" : "them"));
}

Response post_undrain(const Call& call) {
    const auto view = call.view();
    const DrainTargets targets = drains_to_undo(call, *view);
    Action action(call, noted_deed(call, "undrain " + named_in_brief(targets.names)));
    std::optional<Refused> unfinished;
    for (const Drain drain : targets.drains) {
        try {
            action.order([&](ManagerControl& manager, const auto& done) { manager.order_undrain(drain, done); });
        } catch (const Refused& refused) {
            if (!unfinished) unfinished = refused;
        }
    }
    if (unfinished) throw *std::move(unfinished);
    return action.done(fmt::format("Undrained {}.", named_in_brief(targets.names)));
}

}  // namespace weft::api
