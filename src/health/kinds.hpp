// Every kind of finding, with its code and its remedy. A trouble of the manager itself brings its own.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/diagnostic.hpp"

namespace weft::health {

// A finding's severity, the worst first. Only the first two are faults.
enum class Grade : std::uint8_t { critical, warning, planned, accepted };
inline constexpr std::array<std::string_view, 4> grade_names{"critical", "warning", "planned", "accepted"};
constexpr std::string_view name_of(Grade grade) { return grade_names.at(static_cast<std::size_t>(grade)); }

struct Kind {
    Code code;
    Grade grade;
    std::string_view one, many;  // for the summary; with no `many`, `one` stands without a count
    std::string_view remedy;
};

namespace kinds {

inline constexpr Kind unchecked{"W7500", Grade::critical, "the subnet is not up", "",
                                "`weft events --follow` shows how far it is."};
inline constexpr Kind cut_off{"W7501", Grade::critical, "the master is cut off", "",
                              "Check the cable of its port, and the power of the switch there."};
inline constexpr Kind switch_lost{"W7502", Grade::critical, "switch lost", "switches lost",
                                  "Check its power and its cables. If it is gone for good, `weft accept` retires it."};
inline constexpr Kind rails_down{"W7503", Grade::warning, "host with a cable down", "hosts with a cable down",
                                 "Check the host and the cable. If it is gone for good, `weft accept` retires it."};
inline constexpr Kind cable_down{"W7504", Grade::warning, "cable down", "cables down",
                                 "Reseat or replace it. If it is gone for good, `weft accept` retires it."};
inline constexpr Kind cable_disabled{
    "W7505", Grade::warning, "cable disabled", "cables disabled",
    "`weft port enable` brings it back, and `weft port disable` makes it planned work."};
inline constexpr Kind faulty_device{"W7506", Grade::critical, "faulty device", "faulty devices",
                                    "`weft events --severity warning` says how it fails. Restart or replace it."};
inline constexpr Kind inactive{"W7507", Grade::warning, "cable inactive", "cables inactive",
                               "`weft events --severity warning` says what keeps it from being Active."};
inline constexpr Kind flapping{"W7508", Grade::warning, "cable flapping", "cables flapping",
                               "Unless the device at one end was being restarted, reseat or replace it."};
inline constexpr Kind failing{"W7509", Grade::warning, "cable failing", "cables failing",
                              "See `weft errors`. Drain it, replace it, and run `weft counters clear` on its port."};
inline constexpr Kind degraded{"W7510", Grade::warning, "cable degraded", "cables degraded",
                               "Reseat or replace it. If it is meant to be so, `weft accept` it."};
inline constexpr Kind sweeps_off{"W7511", Grade::warning, "sweeps are off", "", "Run `weft sweeping on`."};
inline constexpr Kind can_deadlock{"W7512", Grade::critical, "the routes can deadlock", "",
                                   "Remove allow_credit_loops, or route with auto."};

inline constexpr Kind switch_missing{"W7520", Grade::warning, "switch missing", "switches missing",
                                     "Look for a switch that is off. If there is none, `weft accept` this."};
inline constexpr Kind rails_missing{"W7521", Grade::warning, "host lacks a rail", "hosts lack a rail",
                                    "Run ibstat on the host. If it is meant to be so, `weft accept` it."};
inline constexpr Kind cables_missing{
    "W7522", Grade::warning, "trunk lacks cables", "trunks lack cables",
    "Look for ports with a cable and no link. If it is meant to be so, `weft accept` it."};
inline constexpr Kind slower_than_like{"W7523", Grade::warning, "cable slower than others like it",
                                       "cables slower than others like them",
                                       "Check the cable and both ports. If it is meant to be so, `weft accept` it."};
inline constexpr Kind self_cable{"W7524", Grade::warning, "cable from a switch to itself",
                                 "cables from a switch to itself",
                                 "Plug one end in where it belongs. If it is meant to be so, `weft accept` it."};

inline constexpr Kind off_plan{"W7530", Grade::warning, "difference from the cabling plan",
                               "differences from the cabling plan", ""};
inline constexpr Kind plan_unusable{"W7531", Grade::warning, "the cabling plan cannot be used", "", ""};
inline constexpr Kind planned_work{"W7540", Grade::planned, "planned work", "", ""};

inline constexpr std::array all{
    &unchecked,     &cut_off,        &switch_lost,      &rails_down, &cable_down, &cable_disabled, &faulty_device,
    &inactive,      &flapping,       &failing,          &degraded,   &sweeps_off, &can_deadlock,   &switch_missing,
    &rails_missing, &cables_missing, &slower_than_like, &self_cable, &off_plan,   &plan_unusable,  &planned_work};

}  // namespace kinds
}  // namespace weft::health
