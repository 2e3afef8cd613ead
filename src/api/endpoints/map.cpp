// GET /v1/map: the whole fabric in one compact answer for the web page, with hosts summed up at their switches.
#include "api/endpoints/json.hpp"

namespace weft::api {
namespace {

struct FoldedFabric {
    struct Hosts {
        unsigned up = 0, down = 0;
        std::optional<double> load;
        std::optional<std::uint64_t> errors;
    };

    Indexed<SwitchId, Hosts> hosts;
    std::vector<Cable> trunks;  // between switches
    std::vector<Cable> troubled_hosts;

    explicit FoldedFabric(const View& view) : hosts(view.topology.switches().size()) {
        for (const Cable& cable : view.cables(view.nodes())) {
            const SwitchId leaf = view.topology[cable.from.node].switch_id;
            const Node& far = view.topology[cable.to.node];
            if (far.is_switch()) trunks.push_back(cable);
            if (!leaf || far.is_switch() || far.is_aggregation_node()) continue;
            Hosts& folded = hosts[leaf];
            ++(cable.state == LinkState::down ? folded.down : folded.up);
            folded.load = std::max(folded.load, view.load(cable));
            folded.errors = std::max(folded.errors, view.recent_errors(cable));
            if (cable.state != LinkState::up) troubled_hosts.push_back(cable);
        }
    }
};

}  // namespace

Response get_map(const Call& call) {
    const auto view = call.view();
    const auto folded = std::make_shared<const FoldedFabric>(*view);
    const auto index = [view](PortRef end) { return view->topology[end.node].switch_id.value(); };
    const auto a_switch = [view, folded](std::size_t at) {
        const SwitchId id{at};
        const NodeId node = view->topology[id].node;
        const FoldedFabric::Hosts& hosts = folded->hosts[id];
        return Json{{"guid", to_string(view->topology[node].guid)},
                    {"name", view->name(node)},
                    {"lid", view->lid_of(node).value()},
                    {"present", view->topology[id].present},
                    {"hosts", hosts.up},
                    {"hosts_down", hosts.down},
                    {"load", or_null(hosts.load)},
                    {"errors_per_hour", or_null(hosts.errors)}};
    };
    const auto a_trunk = [view, folded, index](std::size_t at) {
        const Cable& cable = folded->trunks[at];
        return Json::array({index(cable.from), cable.from.port.value(), index(cable.to), cable.to.port.value(),
                            name_of(cable.state), or_null(view->load(cable)), or_null(view->recent_errors(cable))});
    };
    const auto a_host = [view, folded, index](std::size_t at) {
        const Cable& cable = folded->troubled_hosts[at];
        return Json::array({index(cable.from), cable.from.port.value(), view->name(cable.to.node),
                            to_string(view->topology[cable.to.node].guid), name_of(cable.state)});
    };
    return answer_with(Json::object(), {{"switches", folded->hosts.size(), a_switch},
                                        {"cables", folded->trunks.size(), a_trunk},
                                        {"host_cables", folded->troubled_hosts.size(), a_host}});
}

}  // namespace weft::api
