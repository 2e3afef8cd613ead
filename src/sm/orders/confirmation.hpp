// Holds an order against all that is disabled, drained or under maintenance already. That happens on the manager's
// thread, with no wait between the verdict and the change of the intent.
#pragma once

#include "sm/orders/order.hpp"

namespace weft::sm {

// The planned work, with the ports that are about to be reset counted as disabled.
PlannedWork work_under_way(const Order& order, Master& master);

struct Harm {
    std::string text;               // what is cut off
    bool needs_other_work = false;  // only once what is drained or under maintenance is unplugged
};
// What would happen if `after` took the place of `before`. None if nothing is cut off.
std::optional<Harm> harm_of(Master& master, const PlannedWork& before, const PlannedWork& after);

Diagnostic ask_to_confirm(std::string_view deed, std::string_view harm);

}  // namespace weft::sm
