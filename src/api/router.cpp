#include "api/router.hpp"

#include <microhttpd.h>

#include <set>

#include "base/text.hpp"

namespace weft::api {
namespace {

using PathParameters = std::multimap<std::string, std::string>;

// Split before decoding, so that %2F does not end a segment. A last slash makes no difference.
std::vector<std::string> segments_of(std::string_view path) {
    std::vector<std::string> segments;
    for (const std::string_view encoded : words(path, "/")) {
        std::string& segment = segments.emplace_back(encoded);
        segment.resize(MHD_http_unescape(segment.data()));
    }
    return segments;
}

std::optional<PathParameters> match_path(std::string_view pattern, const std::vector<std::string>& segments) {
    const std::vector<std::string_view> wanted = words(pattern, "/");
    if (wanted.size() != segments.size()) return std::nullopt;
    PathParameters found;
    for (std::size_t at = 0; at < wanted.size(); ++at) {
        if (wanted[at].starts_with('{'))
            found.emplace(wanted[at].substr(1, wanted[at].size() - 2), segments[at]);
        else if (wanted[at] != segments[at])
            return std::nullopt;
    }
    return found;
}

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

}  // namespace

const Endpoint& route(std::span<const Endpoint> table, Request& request) {
    const std::vector<std::string> segments = segments_of(request.path);
    std::vector<std::string_view> other_methods;
    for (const Endpoint& endpoint : table) {
        auto from_path = match_path(endpoint.path, segments);
        if (!from_path) continue;
        if (endpoint.method != request.method) {
            other_methods.push_back(endpoint.method);
            continue;
        }
        if (request.method != "GET" && request.caller.empty())
            throw Refused{401,
                          {"E8212", "without a token, this address is read-only.",
                           "Use the Unix socket, or send the token of weftd's --token_file: as a bearer token, or as "
                           "the password of the user admin."}};
        if (request.body.size() > endpoint.most_body_bytes)
            throw body_too_large(request.path, endpoint.most_body_bytes);
        check_parameters(endpoint, request);
        request.parameters.merge(*from_path);
        return endpoint;
    }
    if (!other_methods.empty()) throw wrong_method(request.path, other_methods);
    throw Refused{404,
                  {"E8210", fmt::format("there is nothing at {}.", abridged(request.path)),
                   "/v1/openapi.json lists what there is."}};
}

Refused body_too_large(std::string_view path, std::size_t most_bytes) {
    if (most_bytes == 0)
        return {
            413,
            {"E8221", fmt::format("{} takes no body.", abridged(path)), "Put the parameters in the query, after a ?."}};
    return {
        413,
        {"E8009", fmt::format("{} takes a body of at most {} bytes.", abridged(path), fmt::group_digits(most_bytes)),
         "Send it in several requests."}};
}

Refused wrong_method(std::string_view path, std::vector<std::string_view> allowed) {
    if (std::ranges::count(allowed, "GET") > 0) allowed.emplace_back("HEAD");
    const std::string methods = fmt::to_string(fmt::join(std::set(allowed.begin(), allowed.end()), ", "));
    return {.status = 405,
            .error = {"E8211", fmt::format("{} is only for {}.", abridged(path), methods), "Change the method."},
            .headers = {{"Allow", methods}}};
}

}  // namespace weft::api
