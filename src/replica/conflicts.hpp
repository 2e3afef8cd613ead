// Where two managers took contrary orders while they were apart, one order is lost. That is recorded in the journal,
// and is a trouble on every manager until an operator has seen it and reloaded the master.
#pragma once

#include "base/log.hpp"
#include "store/journal/journal.hpp"

namespace weft::replica {

void record_conflicts(store::Journal& journal, store::Topic topic, const std::vector<store::Conflict>& conflicts,
                      const Log& log);
Diagnostics open_conflicts(const store::Journal& journal);

}  // namespace weft::replica
