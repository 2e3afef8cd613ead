#include "api/service.hpp"

#include "api/answers/call.hpp"
#include "api/page/files.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

Response get_description(const Call& /*call*/) { return {.body = std::string(description())}; }

constexpr auto endpoint_table = std::to_array<Endpoint>({
    {"GET", "/v1/openapi.json", "", get_description},
    {"GET", "/v1/status", "", get_status},
    {"GET", "/v1/nodes", "search type offset limit", get_nodes},
    {"GET", "/v1/node", "name!", get_node},
    {"GET", "/v1/links", "node state offset limit", get_links},
    {"GET", "/v1/map", "", get_map},
    {"GET", "/v1/path", "from! to! pkey service_id qos_class sl", get_path},
    {"GET", "/v1/partitions", "partition", get_partitions},
    {"GET", "/v1/groups", "group offset limit", get_groups},
    {"GET", "/v1/counters", "node sort offset limit", get_counters},
    {"GET", "/v1/history", "port!", get_history},
    {"GET", "/v1/events", "after severity limit", get_events},
    {"GET", "/v1/events/stream", "after severity limit", follow_events},
    {"GET", "/v1/balance", "node offset limit", get_balance},
    {"GET", "/v1/routing", "", get_routing},
    {"GET", "/v1/export", "format!", get_export},
    {"GET", "/v1/config", "", get_config},
    {"GET", "/metrics", "ports", get_metrics},
    {"POST", "/v1/sweep", "forget timeout", post_sweep},
    {"POST", "/v1/reroute", "timeout", post_reroute},
    {"POST", "/v1/reload", "timeout", post_reload},
    {"POST", "/v1/drain", "target! timeout", post_drain},
    {"POST", "/v1/undrain", "target! timeout", post_undrain},
    {"POST", "/v1/priority", "value! timeout", post_priority},
    {"POST", "/v1/sweeping", "enabled! timeout", post_sweeping},
    {"POST", "/v1/log-level", "level!", post_log_level},
    {"POST", "/v1/counters/sweep", "timeout", post_counter_sweep},
    {"POST", "/v1/counters/settings", "enabled interval timeout", post_counter_settings},
    {"POST", "/v1/counters/clear", "what! timeout", post_counter_clearing},
});

void check_parameters(const Endpoint& endpoint, const Request& request) {
    const std::vector<std::string_view> known = words(endpoint.parameters, " !");
    const std::string remedy = known.empty() ? "It takes none." : fmt::format("It takes {}.", fmt::join(known, ", "));
    for (const auto& [name, value] : request.parameters)
        if (std::ranges::count(known, name) == 0 || request.parameters.count(name) > 1)
            throw Refused{400,
                          {"E8208",
                           fmt::format("{} takes no {}parameter \"{:.60}\".", endpoint.path,
                                       std::ranges::count(known, name) > 0 ? "second " : "", printable(name)),
                           remedy}};
    for (const std::string_view word : words(endpoint.parameters))
        if (const std::string name(word.substr(0, word.size() - 1));
            word.ends_with('!') && !request.parameters.contains(name))
            throw Refused{400, {"E8209", fmt::format("{} needs the parameter {}.", endpoint.path, name), remedy}};
}

Response dispatch(const Call& call) {
    const Request& request = call.request;
    const auto* endpoint = std::ranges::find(endpoint_table, request.path, &Endpoint::path);
    const auto file = page_file(request.path);
    if (endpoint == endpoint_table.end() && !file)
        throw Refused{404,
                      {"E8210", fmt::format("there is nothing at {:.100}.", printable(request.path)),
                       "/v1/openapi.json lists what there is."}};
    if (const std::string_view method = file ? "GET" : endpoint->method; request.method != method)
        throw Refused{405, {"E8211", fmt::format("{} is only for {}.", request.path, method), "Use that method."}};
    if (file) return {.content_type = std::string(file->content_type), .body = std::string(file->contents)};
    if (request.method != "GET" && request.caller.empty())
        throw Refused{401,
                      {"E8212", "without a token, this address is read-only.",
                       "Use the Unix socket, or send the token of weftd's --token_file as a bearer token."}};
    check_parameters(*endpoint, request);
    return endpoint->answer(call);
}

}  // namespace

std::span<const Endpoint> endpoints() { return endpoint_table; }

Service::Service(Sources sources) : state_(new State{std::move(sources)}) {}
Service::~Service() = default;

Response Service::answer(const Request& request) {
    try {
        return dispatch({*state_, request});
    } catch (const Refused& refused) {
        return response_to(refused);
    }
}

void Service::close() { state_->closed = true; }

}  // namespace weft::api
