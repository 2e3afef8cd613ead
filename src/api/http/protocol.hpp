#pragma once

#include "api/http/connection.hpp"
#include "api/http/gate.hpp"

namespace weft::api {

// Reads one HTTP request, and writes its answer. `followers` counts the endless answers at this address.
void serve_request(Connection& connection, const Gate& gate, Service& service, std::atomic<unsigned>& followers);

}  // namespace weft::api
