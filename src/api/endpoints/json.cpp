#include "api/endpoints/json.hpp"

#include <fmt/chrono.h>

#include <cmath>

#include "api/stream.hpp"
#include "base/text.hpp"

namespace weft::api {

Json diagnostic_json(const Diagnostic& each) {
    Json object{{"code", each.code.text()}, {"cause", bounded(each.cause)}, {"remedy", bounded(each.remedy)}};
    if (!each.place.file.empty()) object.update({{"file", bounded(each.place.file)}, {"line", each.place.line}});
    return object;
}

Json end_json(const View& view, PortRef end) {
    if (!end) return {};
    Json object;
    object["node"] = view.name(end.node);
    object["guid"] = to_string(view.topology[end.node].guid);
    object["port"] = end.port.value();
    return object;
}

Json end_json(const health::Affected& end) {
    return {{"node", end.name},
            {"guid", to_string(end.node)},
            {"port", end.port == no_port ? Json() : Json(end.port.value())}};
}

Json finding_json(const health::Finding& finding, const std::vector<std::string>& hosts) {
    return {{"id", finding.id},
            {"code", finding.code},
            {"severity", name_of(finding.grade)},
            {"text", finding.text},
            {"remedy", finding.remedy},
            {"since", time_text(finding.since)},
            {"nodes", array_of(finding.nodes, [](const health::Affected& each) { return end_json(each); })},
            {"hosts", hosts},
            {"acceptable", finding.is_acceptable() && !finding.is_from_master},
            {"from_master", finding.is_from_master}};
}

Json member_json(const View& view, sa::AnyPort port, Guid guid) {
    return {{"node", port ? view.name(view.topology[port.physical].at.node) : to_string(guid)},
            {"guid", to_string(guid)},
            {"virtual_port", port.is_virtual() ? Json(port.virtual_port->index) : Json()}};
}

Json counters_json(const View& view, PortRef port) {
    const perf::PortCounters* read = view.counters(port);
    if (read == nullptr) return {};
    Json totals, over = Json::array(), saturated = Json::array();
    std::uint64_t recent = 0;
    for (const auto& [counter, name, standard_name] : wire::counters) {
        if (!read->has(counter)) continue;
        totals[std::string(name)] = read->total(counter);
        recent += read->last_hour(counter);
        if (read->is_over_threshold(counter)) over.push_back(name);
        if (read->has_saturated(counter)) saturated.push_back(name);
    }
    // The last rates that were read no longer hold once the link is down.
    const perf::Rates rates = view.topology[port].peer ? read->rates : perf::Rates{};
    return {{"load", view.load(port).value_or(0)},
            {"transmit_bytes_per_second", std::round(rates.transmit_bytes)},
            {"receive_bytes_per_second", std::round(rates.receive_bytes)},
            {"wait_per_second", std::round(rates.transmit_wait)},
            {"errors_per_hour", recent},
            {"errors", error_total(*read)},
            {"totals", std::move(totals)},
            {"over_threshold", std::move(over)},
            {"outside_resets", read->outside_resets},
            {"redirected_to", read->redirected_to == Lid{} ? Json() : Json(read->redirected_to.value())},
            {"answered", read->reading == perf::Reading::good},
            {"saturated", std::move(saturated)}};
}

std::string time_text(std::chrono::sys_time<std::chrono::milliseconds> time) {
    const auto second = std::chrono::floor<std::chrono::seconds>(time);
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(second.time_since_epoch().count()), (time - second).count());
}

Response answer_with(const Json& object, const std::vector<LongArray>& long_arrays) {
    std::string text = object.dump();
    if (long_arrays.empty()) return {.body = text + '\n'};
    text.pop_back();  // the closing brace
    std::vector<Rows> parts;
    for (const LongArray& array : long_arrays) {
        parts.push_back(fixed_text(fmt::format("{}{}\"{}\":[", text, text == "{" ? "" : ",", array.name)));
        parts.push_back({array.count, [item = array.item](Output& output, std::size_t at) {
                             output.add(at == 0 ? "\n" : ",\n", item(at).dump());
                         }});
        text = "]";
    }
    parts.push_back(fixed_text("]}\n"));
    return {.stream = stream_of(std::move(parts))};
}

Response response_to(const Refused& refused) {
    Json object{{"error", diagnostic_json(refused.error)}};
    if (!refused.details.empty()) object["details"] = array_of(refused.details, diagnostic_json);
    if (!refused.master_url.empty()) object["master_url"] = printable(refused.master_url);
    Response response{.status = refused.status, .headers = refused.headers, .body = object.dump() + '\n'};
    // Basic is taken too, but to say so would make a browser ask for the token itself, and then send it unasked.
    if (refused.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
    return response;
}

}  // namespace weft::api
