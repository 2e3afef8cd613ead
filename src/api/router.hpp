// Finds the endpoint for a request by its method and path, and checks the request against what that endpoint takes.
#pragma once

#include <span>

#include "api/message.hpp"

namespace weft::api {

class Call;

struct Endpoint {
    std::string_view method;
    std::string_view path;        // a segment like {name} matches any, and becomes the parameter of that name
    std::string_view parameters;  // those of the query, with spaces between, and ! after each that is required
    Response (*answer)(const Call&);
    std::size_t most_body_bytes = 0;  // with 0 it takes no body
};
std::span<const Endpoint> endpoints();

// Returns the first row that matches, and adds the path's parameters to the request. Throws Refused.
const Endpoint& route(std::span<const Endpoint> table, Request& request);

// The refusal for a body of more than that size.
Refused body_too_large(std::string_view path, std::size_t most_bytes);
// The refusal for a path that exists, but only for other methods.
Refused wrong_method(std::string_view path, std::vector<std::string_view> allowed);

}  // namespace weft::api
