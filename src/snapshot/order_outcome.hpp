// The answer to an operator's order.
#pragma once

#include <functional>

#include "base/result.hpp"

namespace weft {

// Done means acknowledged by the fabric and safe on disk.
struct OrderOutcome : Result<Done> {
    Diagnostics left;  // with an error: each thing that is not done
    Diagnostics warnings;
};

using OrderCompletion = std::function<void(OrderOutcome)>;

}  // namespace weft
