// A cabling plan as a file: a spreadsheet's CSV, or any file that describes a fabric.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "fabric/cabling/plan.hpp"

namespace weft {

// Enough for the largest subnet, with each cable listed from both ends.
inline constexpr std::size_t most_planned_rows = 1'000'000;

// `file` is the name for messages. A failure names each bad row, up to a limit.
Result<CablingPlan, Diagnostics> read_cabling_plan(std::string_view text, const std::string& file);

// As CSV, with no cell that a spreadsheet would take for a formula.
std::string write_cabling_plan(const CablingPlan& plan);

}  // namespace weft
