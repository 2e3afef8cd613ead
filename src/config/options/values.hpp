// The kinds of value that options have. Each function here binds a field of a Config to a parser and a printer.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"

namespace weft::value {

// The field must outlive it.
struct Value {
    std::string expected;                       // "a number from 0 to 7"
    std::function<bool(std::string_view)> set;  // false, and no change, if the text is not as expected
    std::function<std::string()> get;
    bool secret = false;
    bool is_per_sl = false;  // a file has a line for each SL, where `get` puts commas
    // If set: what exactly is wrong with a text that `set` has refused.
    std::function<std::string(std::string_view)> flaw;
};

// How opensm.conf says "no text".
inline constexpr std::string_view none = "(null)";

// If `digits` is not 0, the number is printed in hexadecimal with that many.
Value number(const std::function<void(std::uint64_t)>& store, const std::function<std::uint64_t()>& fetch,
             std::uint64_t least, std::uint64_t most, int digits);

template <class T>
Value number(T& field, std::uint64_t least, std::uint64_t most, int digits = 0) {
    const auto fetch = [&field]() -> std::uint64_t {
        if constexpr (StrongNumber<T>)
            return field.value();
        else if constexpr (std::integral<T>)
            return field;
        else
            return field.count();
    };
    return number([&field](std::uint64_t given) { field = static_cast<T>(given); }, fetch, least, most, digits);
}

// A secret 64-bit key, such as the M_Key. Messages never show it.
Value key(std::uint64_t& field);
Value boolean(bool& field);
Value text(std::string& field);
Value enforcement(Enforcement& field);
Value guids(std::vector<Guid>& field);
Value engine_names(RoutingOptions& options);
Value high_limit(std::optional<std::uint8_t>& field);
Value weights(std::vector<VlWeight>& field);
Value vl_list(std::vector<Vl>& field);

// For a flag that only does something, and has no value of its own.
Value action(const std::function<void()>& when_true);

// Whether two texts mean the same value, as 0x10 and 16 do.
bool same(std::string_view a, std::string_view b);
// Whether the text means "off" or "none": FALSE, 0, (null) and the like.
bool is_off(std::string_view text);

}  // namespace weft::value
