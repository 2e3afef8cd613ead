// POST /v1/reroute, and its dry run, which the client's own thread works out from a snapshot.
#include "api/endpoints/action.hpp"
#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "planner/rerouting_preview.hpp"

namespace weft::api {
namespace {

Response preview_reroute(const Call& call) {
    const auto view = call.view();
    const std::unique_lock turn(call.state.previewing_routes, std::try_to_lock);
    if (!turn || view->snapshot.is_provisional)
        throw too_many_requests(
            {"E8156", turn ? "the routes have not been read back yet." : "another dry run is under way.",
             "Ask again in a moment."},
            1s);
    Action action(call, "work out what a reroute would do");
    const auto preview =
        preview_rerouting(view->topology, view->snapshot.config->routing, view->snapshot.routes->tables);
    if (!preview) throw Refused{409, preview.error()};
    action.warn(preview->warnings);

    const auto bandwidth_json = [](const Bandwidth& share) {
        return Json{{"shift", share.shift}, {"random", share.random}};
    };
    const std::string moves =
        preview->entries == 0
            ? "would move nothing"
            : fmt::format("would move {} on {}, {}", counted(preview->entries, "LFT entry", "LFT entries"),
                          counted(preview->switches, "switch", "switches"),
                          preview->loses_packets ? "and drop some packets meanwhile" : "and lose no packet");
    return action.done(fmt::format("Routing afresh by {} {}. Nothing was written.", preview->routes->engine, moves), {},
                       {{"dry_run",
                         {{"engine", preview->routes->engine},
                          {"entries", preview->entries},
                          {"switches", preview->switches},
                          {"loses_packets", preview->loses_packets},
                          {"bandwidth_now", bandwidth_json(preview->now)},
                          {"bandwidth_after", bandwidth_json(preview->after)}}}});
}

}  // namespace

Response post_reroute(const Call& call) {
    if (call.flag("dry_run").value_or(false)) return preview_reroute(call);
    Action action(call, "reroute");
    action.order([](ManagerControl& manager, const auto& done) { manager.order_reroute(done); });
    const auto routes = call.view()->snapshot.routes;
    action.warn(routes->warnings);
    return action.done(fmt::format("The fabric is routed afresh, by {} ({}).", routes->engine, routes->method));
}

}  // namespace weft::api
