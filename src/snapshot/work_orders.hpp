// The orders by which an operator takes parts of the fabric out of service. Whoever gives one writes its note, since
// the manager reads no clock.
#pragma once

#include "base/diagnostic.hpp"
#include "store/planned_work.hpp"

namespace weft {

// The code with which an order is refused until it is confirmed.
inline constexpr Code needs_confirming = "E8140";

struct DrainOrder {
    DrainOrder(Drain place, OrderNote why = {}) : places{place}, note(std::move(why)) {}
    DrainOrder(std::vector<Drain> several, OrderNote why) : places(std::move(several)), note(std::move(why)) {}

    std::vector<Drain> places;
    OrderNote note;
};

struct PortOrder {
    enum class Kind : std::uint8_t { disable, enable, reset };

    Kind kind{};
    std::vector<GuidPort> ports;  // of switches
    OrderNote note;
    bool is_confirmed = false;  // it may cut hosts or managers off
};

struct MaintenanceOrder {
    std::vector<Maintenance> starts;
    std::vector<std::string> ends;  // keys of PlannedWork::maintenance
    bool is_confirmed = false;
};

}  // namespace weft
