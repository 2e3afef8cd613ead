// A service that writes settings to devices. It works on the manager's loop, so that the manager can answer for it: a
// reload, a sweep and `weftd --once` wait for it, and what it could not write is a trouble in the status.
#pragma once

#include <functional>
#include <optional>

#include "base/diagnostic.hpp"
#include "transport/transport.hpp"

namespace weft {

// What keeps a writer from mixing its settings with those of another master.
struct WriteAccess {
    Transport& port;                 // drops Sets after this process has stood still, until the manager has looked
    std::function<bool()> is_clear;  // false while the manager itself must not write
};

class DeviceWriter {
public:
    enum class Scope : std::uint8_t { failed_devices, all_devices };

    virtual ~DeviceWriter() = default;

    virtual void check_again(Scope scope) = 0;
    // Whether a device has yet to be tried, since it came, its settings changed, or check_again() named it.
    [[nodiscard]] virtual bool is_busy() const = 0;
    // Each device that lacks its settings, and the same in one message.
    [[nodiscard]] virtual Diagnostics left_undone() const = 0;
    [[nodiscard]] virtual std::optional<Diagnostic> trouble() const = 0;
};

}  // namespace weft
