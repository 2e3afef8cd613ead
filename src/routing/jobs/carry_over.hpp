// Lays the entries that were moved for jobs over a new base routing, so that a repair moves only what is broken. The
// result keeps the rule of route_editor.hpp: any mix of it and the new base routing is safe.
#pragma once

#include <optional>

#include "routing/routes.hpp"

namespace weft {

// `refined` is `former` with the moved entries. One is dropped if its cable is gone or held out, and all those of a LID
// are if that has left its switch or no longer fits. Nothing if `base` has a credit loop, or differs from `former` in
// so many entries that the moves have lost their point. `base` must be on one VL.
std::optional<Routes> carry_over(const Topology& topology, const Lfts& former, const Routes& refined,
                                 const Routes& base);

// `tables`, but with the entries of `base` wherever they hold those in which `refined` differs from it.
Lfts without_moves(Lfts tables, const Lfts& base, const Lfts& refined);

}  // namespace weft
