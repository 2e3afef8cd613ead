// GET /v1/maintenance, and the POSTs that start and end maintenance on hosts and switches.
#include "intent/maintenance.hpp"

#include "api/endpoints/action.hpp"
#include "api/endpoints/planned_work.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "fabric/lookup.hpp"
#include "health/host_health.hpp"
#include "intent/places.hpp"

namespace weft::api {
namespace {

Maintenance maintenance_on(const View& view, const Hosts& hosts, NodeId node) {
    const Topology& topology = view.topology;
    const Host* own = hosts.of(node);
    Maintenance work{.kind = own != nullptr ? Maintenance::Kind::host : Maintenance::Kind::spine,
                     .name = own != nullptr ? printable(own->name) : view.name(node)};
    if (own != nullptr && own->is_named) work.hosts = {own->name};
    for (const NodeId part : own != nullptr ? own->adapters : std::vector{node}) {
        work.nodes.push_back(topology[part].guid);
        for (const PortNum number : topology[part].external_ports()) {
            const EndPortId served = topology[part].ports[number].delivers_to;
            if (served && topology.is_host(served)) work.kind = Maintenance::Kind::leaf;
            const PortRef far = other_end(view, {part, number});
            if (!far) continue;
            work.far_ends.push_back(guid_port_of(topology, far));
            if (const Host* host = hosts.of(far.node); own == nullptr && host != nullptr && host->is_named)
                work.hosts.push_back(host->name);
        }
    }
    return work;
}

// What is under maintenance may be off, and then unknown after a restart. So it is first looked for by its stored
// name and GUIDs.
std::set<std::string> maintenance_named(const Call& call, const View& view) {
    std::map<std::string, std::string> keys;
    for (const auto& [key, work] : view.status.planned->maintenance) {
        keys[lower_case(work.name)] = key;
        for (const Guid node : work.nodes) keys[to_string(node)] = key;
    }
    const std::string text(trimmed(call.text("target")));
    const NodeNames known(view.topology);
    const auto stored_as = [&](const std::string& name) -> const std::string* {
        const auto found = keys.find(lower_case(name));
        return found != keys.end() ? &found->second : nullptr;
    };
    const auto key_for = [&](const std::string& name) -> const std::string* {
        if (const std::string* key = stored_as(name)) return key;
        const auto nodes = known.find_whole(name);
        if (!nodes) return nullptr;
        const std::string* first = stored_as(to_string(view.topology[nodes->front().node].guid));
        const auto is_the_same = [&](PortRef other) {
            const std::string* key = stored_as(to_string(view.topology[other.node].guid));
            return key != nullptr && first != nullptr && *key == *first;
        };
        return std::ranges::all_of(*nodes, is_the_same) ? first : nullptr;
    };
    if (const std::string* key = key_for(text)) return {*key};
    const auto listed = expand_host_list(text, ",");
    std::set<std::string> ended;
    for (const std::string& name : listed && !listed->empty() ? *listed : std::vector{text}) {
        const std::string* key = key_for(std::string(trimmed(name)));
        if (key == nullptr)
            throw Refused{404,
                          {"E8157", fmt::format("\"{}\" is not under maintenance.", abridged(name)),
                           "`weft maintenance list` names what is. A host on a leaf ends with that leaf."}};
        ended.insert(*key);
    }
    return ended;
}

std::set<std::string> hosts_under_maintenance(const PlannedWork& planned) {
    std::set<std::string> hosts;
    for (const auto& [key, work] : planned.maintenance) hosts.insert(work.hosts.begin(), work.hosts.end());
    return hosts;
}

// Takes the hosts that lack a rail out of `hosts`, and returns them.
std::vector<std::string> take_those_not_back(std::vector<std::string>& hosts, const health::Report& report) {
    const auto is_back = [&](const std::string& name) {
        const Host* host = report.survey ? health::find_host(report, name) : nullptr;
        if (host == nullptr) return false;
        const health::HostHealth state = health::health_of(report, *host);
        return state.rails_up == state.rails_expected;
    };
    const auto rest = std::ranges::stable_partition(hosts, is_back);
    std::vector<std::string> not_back(rest.begin(), rest.end());
    hosts.erase(rest.begin(), rest.end());
    return not_back;
}

}  // namespace

Response get_maintenance(const Call& call) {
    const ManagerStatus status = call.status();
    const std::set<std::string> hosts = hosts_under_maintenance(*status.planned);
    Json answer = planned_work_json(status);
    answer["hosts"] = compress_host_list({hosts.begin(), hosts.end()});
    return answer_with(answer);
}

Response post_maintenance_start(const Call& call) {
    const auto view = call.view();
    const Hosts hosts(view->topology);
    const OrderNote note = note_of(call);
    MaintenanceOrder what{.is_confirmed = call.flag("confirm").value_or(false)};
    std::set<std::string> keys;
    std::vector<std::string> names, affected;
    for (const PortRef target : whole_targets(call, *view)) {
        if (view->topology[target.node].is_switch() ? target.port != no_port : hosts.of(target.node) == nullptr)
            throw Refused{400,
                          {"E8155", "only a whole switch or a host can be under maintenance.",
                           "For one cable, use `weft drain` or `weft port disable`."}};
        Maintenance work = maintenance_on(*view, hosts, target.node);
        if (!keys.insert(maintenance_key(work)).second) continue;
        work.note = note;
        names.push_back(work.name);
        affected.insert(affected.end(), work.hosts.begin(), work.hosts.end());
        what.starts.push_back(std::move(work));
    }
    Action action(call, noted_deed(call, "start maintenance on " + named_in_brief(names)));
    action.order([&](ManagerControl& manager, const auto& done) { manager.order_maintenance(what, done); });
    return action.done(fmt::format("Maintenance has started on {}.", named_in_brief(names)), {},
                       {{"hosts", compress_host_list(std::move(affected))}});
}

Response post_maintenance_end(const Call& call) {
    const auto view = call.view();
    PlannedWork rest = *view->status.planned;
    MaintenanceOrder what;
    std::vector<std::string> names, freed;
    for (const std::string& key : maintenance_named(call, *view)) {
        const Maintenance& work = rest.maintenance.at(key);
        what.ends.push_back(key);
        names.push_back(work.name);
        freed.insert(freed.end(), work.hosts.begin(), work.hosts.end());
        rest.maintenance.erase(key);
    }
    // A host with a rail on another leaf that is being serviced must not get jobs yet.
    const std::set<std::string> still = hosts_under_maintenance(rest);
    std::erase_if(freed, [&](const std::string& host) { return still.contains(host); });
    Action action(call, noted_deed(call, "end maintenance on " + named_in_brief(names)));
    action.order([&](ManagerControl& manager, const auto& done) { manager.order_maintenance(what, done); });
    if (std::vector<std::string> not_back = take_those_not_back(freed, *call.health()); !not_back.empty())
        action.warn(
            {Diagnostic{"W8158",
                        fmt::format("These hosts still have a rail down, and are left out of those to resume: {}.",
                                    abridged(compress_host_list(std::move(not_back)), 400)),
                        "`weft host` names the rail. Resume each host when that passes it."}});
    return action.done(fmt::format("Maintenance has ended on {}.", named_in_brief(names)), {},
                       {{"hosts", compress_host_list(std::move(freed))}});
}

}  // namespace weft::api
