// Why an order was given, by whom and when, so that the next shift need not guess.
#pragma once

#include <chrono>
#include <string>

namespace weft {

// The texts are printable, and no longer than the limits. A drain stored by release 0.1 has an empty note.
struct OrderNote {
    static constexpr std::size_t longest_reason = 500, longest_name = 200;

    std::string reason;
    std::string by;
    std::chrono::sys_seconds time{};  // the epoch if it is not known
    bool is_automatic = false;        // the manager gave the order itself, because of a fault

    bool operator==(const OrderNote&) const = default;
};

}  // namespace weft
