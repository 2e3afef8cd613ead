// Base classes that make a type printable by fmt in one line.
#pragma once

#include <fmt/format.h>

#include <string_view>

namespace weft {

// Formats a type as its to_string().
struct TextFormatter : fmt::formatter<std::string_view> {
    auto format(const auto& thing, auto& context) const {
        return fmt::formatter<std::string_view>::format(to_string(thing), context);
    }
};

// Formats a strong type as its number.
struct NumberFormatter : fmt::formatter<unsigned> {
    auto format(auto number, auto& context) const { return fmt::formatter<unsigned>::format(number.value(), context); }
};

}  // namespace weft
