// OpenSM's opensm-sa.dump: a line for each group, member, service, subscription and block of alias GUIDs.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "store/registrations.hpp"
#include "store/storage.hpp"

namespace weft::store {

// Lines that begin as no record does are passed over. A record that cannot be read refuses the whole file.
Result<Registrations> parse_sa_dump(std::string_view text, const std::string& file);

std::string format_sa_dump(const Registrations& registrations, std::span<const LidEntry> lids,
                           std::uint64_t subnet_prefix);

}  // namespace weft::store
