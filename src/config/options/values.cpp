#include "config/options/values.hpp"

#include <algorithm>
#include <array>

#include "config/files/source.hpp"
#include "config/files/spelling.hpp"

namespace weft::value {
namespace {

std::optional<bool> parse_boolean(std::string_view text) {
    constexpr std::array<std::string_view, 8> names{"FALSE", "TRUE", "no", "yes", "off", "on", "0", "1"};
    const auto found = find_word(text, names);
    return found ? std::optional(*found % 2 == 1) : std::nullopt;
}

// The number as a T, if it is within the bounds.
template <class T = std::uint64_t>
std::optional<T> parse_within(std::string_view text, std::uint64_t least, std::uint64_t most) {
    const auto given = parse_c_number(text);
    return given && *given >= least && *given <= most ? std::optional(static_cast<T>(*given)) : std::nullopt;
}

std::string item_text(const auto& item) { return fmt::format("{}", item); }
std::string item_text(const VlWeight& entry) { return fmt::format("{}:{}", entry.vl, entry.weight); }

// Items between commas or blanks.
template <class T>
Value list(std::vector<T>& field, std::string expected, std::size_t most, auto parse) {
    const auto set = [&field, most, parse](std::string_view given) {
        std::vector<T> items;
        for (const std::string_view word : words(given == none ? "" : given, ",; \t")) {
            const std::optional<T> item = parse(word);
            if (!item || items.size() == most) return false;
            items.push_back(*item);
        }
        field = std::move(items);
        return true;
    };
    const auto get = [&field] {
        std::string joined;
        for (const T& item : field) joined += (joined.empty() ? "" : ",") + item_text(item);
        return joined.empty() ? std::string(none) : joined;
    };
    return {std::move(expected), set, get};
}

}  // namespace

Value number(const std::function<void(std::uint64_t)>& store, const std::function<std::uint64_t()>& fetch,
             std::uint64_t least, std::uint64_t most, int digits) {
    return {
        most == UINT64_MAX ? "a 64-bit number" : fmt::format("a number from {} to {}", least, most),
        [store, least, most](std::string_view given) {
            const auto parsed = parse_within(given, least, most);
            if (parsed) store(*parsed);
            return parsed.has_value();
        },
        [fetch, digits] { return digits > 0 ? fmt::format("0x{:0{}x}", fetch(), digits) : fmt::to_string(fetch()); }};
}

Value key(std::uint64_t& field) {
    Value value = number(field, 0, UINT64_MAX, 16);
    value.secret = true;
    return value;
}

Value boolean(bool& field) {
    return {"TRUE or FALSE",
            [&field](std::string_view given) {
                const auto parsed = parse_boolean(given);
                field = parsed.value_or(field);
                return parsed.has_value();
            },
            [&field] { return field ? "TRUE" : "FALSE"; }};
}

Value action(const std::function<void()>& when_true) {
    return {"TRUE or FALSE",
            [when_true](std::string_view given) {
                const auto parsed = parse_boolean(given);
                if (parsed == true) when_true();
                return parsed.has_value();
            },
            [] { return "FALSE"; }};
}

Value text(std::string& field) {
    return {"text on one line, with no lone quotation mark at either end",
            [&field](std::string_view given) {
                if (given.empty() || given.find_first_of("\r\n") != std::string_view::npos) return false;
                for (const char quote : {'"', '\''})
                    if ((given.starts_with(quote) || given.ends_with(quote)) && std::ranges::count(given, quote) == 1)
                        return false;
                field = given == none ? "" : given;
                return true;
            },
            [&field] { return field.empty() ? std::string(none) : field; }};
}

Value enforcement(Enforcement& field) {
    static constexpr std::array<std::string_view, 4> names{"both", "in", "out", "off"};
    return {"both, in, out or off",
            [&field](std::string_view given) {
                const auto found = find_word(given, names);
                if (found) field = static_cast<Enforcement>(*found);
                return found.has_value();
            },
            [&field] { return std::string(names[static_cast<std::size_t>(field)]); }};
}

Value guids(std::vector<Guid>& field) {
    Value value = list(field, "GUIDs with commas between", 1024, [](std::string_view word) {
        const auto given = parse_number(word, 16);
        return given ? std::optional(Guid{*given}) : std::nullopt;
    });
    // An empty list allows any manager, so it must be written as (null): a value that is merely missing is refused.
    value.set = [set = value.set](std::string_view given) { return !words(given, ",; \t").empty() && set(given); };
    return value;
}

Value engine_names(RoutingOptions& options) {
    const Value names = list(options.engines, "names with commas between", 32,
                             [](std::string_view word) { return std::optional(std::string(word)); });
    return {names.expected,
            [&options, set = names.set](std::string_view given) {
                if (!set(given)) return false;
                const auto is_stop = [](const std::string& name) { return equal_ignoring_case(name, "no_fallback"); };
                options.no_fallback = std::erase_if(options.engines, is_stop) > 0;
                return true;
            },
            [&options, get = names.get] {
                return options.no_fallback && !options.engines.empty() ? get() + ",no_fallback" : get();
            }};
}

Value high_limit(std::optional<std::uint8_t>& field) {
    return {"a number from 0 to 255, or -1",
            [&field](std::string_view given) {
                const auto parsed = parse_within(given, 0, 255);
                if (!parsed && given != "-1") return false;
                field = parsed;
                return true;
            },
            [&field] { return fmt::to_string(field ? int{*field} : -1); }};
}

Value weights(std::vector<VlWeight>& field) {
    return list(field, "up to 64 pairs of a VL (0 to 14) and a weight (0 to 255), as in 0:4,1:64", 64,
                [](std::string_view word) {
                    const Halves pair = divide(word, ":");
                    const auto vl = parse_within<Vl>(pair.before, 0, 14);
                    const auto weight = parse_within<std::uint8_t>(pair.after, 0, 255);
                    return vl && weight ? std::optional(VlWeight{*vl, *weight}) : std::nullopt;
                });
}

Value vl_list(std::vector<Vl>& field) {
    return list(field, "up to 16 VLs (0 to 15) with commas between", 16,
                [](std::string_view word) { return parse_within<Vl>(word, 0, 15); });
}

bool same(std::string_view a, std::string_view b) {
    return equal_ignoring_case(a, b) || (is_off(a) && is_off(b)) ||
           (parse_c_number(a) && parse_c_number(a) == parse_c_number(b)) ||
           (parse_boolean(a) && parse_boolean(a) == parse_boolean(b));
}

bool is_off(std::string_view text) {
    constexpr std::array<std::string_view, 6> names{none, "FALSE", "off", "none", "ignore", "-1"};
    return find_word(text, names) || text.find_first_not_of("0x: \t") == std::string_view::npos;
}

}  // namespace weft::value
