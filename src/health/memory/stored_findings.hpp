// The master's list as records of the journal. A standby shows it, and the next master learns from it since when each
// finding has stood.
#pragma once

#include "health/finding.hpp"
#include "store/journal/update.hpp"

namespace weft::health {

std::vector<store::Record> records_of(const Findings& findings);
// It passes over records that make no sense.
Findings findings_in(const std::vector<store::Record>& records);

}  // namespace weft::health
