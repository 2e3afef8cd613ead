// What can be told from the text of a NodeDescription, and how a name that holds one is taken apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.hpp"

namespace weft {

// Descriptions that an operator could not tell apart, as printed or as typed, fold to the same text.
std::string folded(std::string_view description);

// Whether it names no device in particular: it is empty, or its maker's text, or from a host that has no name yet.
bool is_anonymous(std::string_view description);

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

// "0x0002c90300001234", the same without 0x, "0002:c903:0000:1234", or ibnetdiscover's "S-0002c90300001234". Else none.
Guid parse_guid(std::string_view text);

}  // namespace weft
