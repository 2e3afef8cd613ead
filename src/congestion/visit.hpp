// One visit to a switch or an adapter port: each attribute is read, and if it differs, written and read back.
#pragma once

#include <string>

#include "base/task.hpp"
#include "congestion/attributes.hpp"
#include "congestion/cc_request.hpp"

namespace weft::congestion {

struct VisitResult {
    enum class Kind : std::uint8_t { held, written, without_class, silent, failed };

    Kind kind = Kind::held;
    std::string cause;  // if silent or failed: words that can follow "it"
    std::string remedy;

    [[nodiscard]] bool is_in_force() const { return kind == Kind::held || kind == Kind::written; }
};

// `wanted` must outlive the task. A switch's `ports` include port 0.
Task<VisitResult> visit_switch(RequestEngine& engine, Destination to, const Attributes& wanted, std::size_t ports);
Task<VisitResult> visit_adapter(RequestEngine& engine, Destination to, const Attributes& wanted);

}  // namespace weft::congestion
