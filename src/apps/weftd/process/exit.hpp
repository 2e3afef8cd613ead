// How weftd says why it ends, when it has no log yet or none that can be relied on.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <cstdlib>

#include "base/result.hpp"

namespace weft {

inline constexpr int bad_usage = 2;

// Prints them, and returns the exit status.
inline int fail(const Diagnostics& diagnostics, int status = EXIT_FAILURE) {
    for (const Diagnostic& diagnostic : diagnostics) fmt::print(stderr, "{}\n", diagnostic);
    return status;
}

// Allocates nothing, and gives up after a second: a standard error that nobody reads must not keep the process alive.
inline void write_to_stderr(std::string_view text) {
    pollfd room{.fd = STDERR_FILENO, .events = POLLOUT};
    if (::poll(&room, 1, 1000) == 1) std::ignore = ::write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace weft
