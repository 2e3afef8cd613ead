// A cabling report as JSON. `weft` checks files without a daemon, and prints the same object as GET /v1/cabling.
#pragma once

#include <string>

#include "fabric/cabling/check.hpp"

namespace weft::api {

std::string cabling_json(const CablingReport& report);

}  // namespace weft::api
