// Node descriptions serve as names, although hosts write them freely. These functions compare them, and take apart the
// names that operators type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.hpp"

namespace weft {

// The description in lower case, printable and with single blanks, so that two which look alike compare equal.
std::string folded(std::string_view description);

// Whether it identifies no particular device: it is empty, a factory default, or from a host that has no host name yet.
bool is_anonymous(std::string_view description);

// A managed switch describes itself as "MF0;leaf07:MQM9700/U1". This is its "leaf07", or empty for any other text.
std::string_view switch_name_in(std::string_view description);

struct NameAndPort {
    std::string_view name;
    std::optional<std::uint64_t> port;
};
// "leaf07:12", "leaf07[12]" or "leaf07 port 12". Anything else is all name.
NameAndPort split_off_port(std::string_view text);

struct NameAndRemark {
    std::string_view name, remark;
};
// "node0412 (leaf07 port 12)" or "leaf (0x0002c90300001234)". Anything else is all name.
NameAndRemark split_off_remark(std::string_view text);

// Accepts "0x0002c90300001234", the same without 0x, "0002:c903:0000:1234", and ibnetdiscover's "S-0002c90300001234".
// Returns GUID 0 for anything else.
Guid parse_guid(std::string_view text);

}  // namespace weft
