// Withheld keys as records of the journal, so that neither a restart nor another takeover gives them back.
#pragma once

#include "config/partitions/withheld_keys.hpp"
#include "store/journal/journal.hpp"

namespace weft {

// Null means that the policy is in no doubt. An empty set is a doubt that no port has borne out.
std::shared_ptr<const WithheldKeys> read_withheld_keys(const store::Journal& journal);
void write_withheld_keys(store::Journal& journal, const WithheldKeys* withheld);

}  // namespace weft
