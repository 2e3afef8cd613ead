// Lets long computations, such as routing, be given up. They look at a std::stop_token now and then and unwind by an
// exception, so that the functions in between need no second way to fail.
#pragma once

#include <exception>
#include <stop_token>

namespace weft {

struct Cancelled : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "the work was cancelled"; }
};

inline void throw_if_stopped(const std::stop_token& stop) {
    if (stop.stop_requested()) throw Cancelled{};
}

}  // namespace weft
