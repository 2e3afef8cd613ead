// GET /v1/map: the whole fabric in one compact answer for the web page, with hosts summed up at their switches.
#include "api/endpoints/json.hpp"

namespace weft::api {

Response get_map(const Call& call) {
    struct Hosts {
        unsigned up = 0, down = 0;
        std::optional<double> load;
        std::optional<std::uint64_t> errors;
    };

    const auto view = call.view();
    Indexed<SwitchId, Hosts> hosts_at(view->topology.switches().size());
    std::vector<Cable> trunks;  // between switches
    std::vector<Cable> troubled_hosts;
    for (const Cable& cable : view->cables(view->nodes())) {
        const SwitchId leaf = view->topology[cable.from.node].switch_id;
        const Node& far = view->topology[cable.to.node];
        if (far.is_switch()) trunks.push_back(cable);
        if (!leaf || far.is_switch() || far.is_aggregation_node()) continue;
        Hosts& hosts = hosts_at[leaf];
        ++(view->topology[cable.from].peer ? hosts.up : hosts.down);
        hosts.load = std::max(hosts.load, view->load(cable));
        hosts.errors = std::max(hosts.errors, view->recent_errors(cable));
        if (cable.state != LinkState::up) troubled_hosts.push_back(cable);
    }
    for (const AbsentCable& cable : view->absent_cables())
        if (const NodeId leaf = view->topology.find_node(cable.from.node);
            leaf && cable.is_of_host && view->topology[leaf].is_switch())
            ++hosts_at[view->topology[leaf].switch_id].down;

    const auto index = [view](PortRef end) { return view->topology[end.node].switch_id.value(); };
    const auto a_switch = [view, hosts_at](std::size_t at) {
        const SwitchId id{at};
        const NodeId node = view->topology[id].node;
        const Hosts& hosts = hosts_at[id];
        return Json{{"guid", to_string(view->topology[node].guid)},
                    {"name", view->name(node)},
                    {"lid", view->lid_of(node).value()},
                    {"present", view->topology[id].present},
                    {"hosts", hosts.up},
                    {"hosts_down", hosts.down},
                    {"load", or_null(hosts.load)},
                    {"errors_per_hour", or_null(hosts.errors)}};
    };
    const auto a_trunk = [view, index](const Cable& cable) {
        return Json::array({index(cable.from), cable.from.port.value(), index(cable.to), cable.to.port.value(),
                            name_of(cable.state), or_null(view->load(cable)), or_null(view->recent_errors(cable))});
    };
    const auto a_host = [view, index](const Cable& cable) {
        return Json::array({index(cable.from), cable.from.port.value(), view->name(cable.to.node),
                            to_string(view->topology[cable.to.node].guid), name_of(cable.state)});
    };
    return answer_with(Json::object(), {{"switches", hosts_at.size(), a_switch},
                                        long_array("cables", std::move(trunks), a_trunk),
                                        long_array("host_cables", std::move(troubled_hosts), a_host)});
}

}  // namespace weft::api
