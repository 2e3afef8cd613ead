#include "config/options/congestion_values.hpp"

#include "config/files/source.hpp"
#include "wire/congestion.hpp"

namespace weft {
namespace {

// As many as OpenSM takes.
constexpr std::size_t most_cct_entries = 128;
constexpr std::uint64_t most_cct_shift = 3, most_cct_multiplier = 0x3FFF;

// A value, or what is wrong with its text.
template <class T>
using Parsed = Result<T, std::string>;

template <class T>
value::Value parsed_value(T& field, const std::string& expected, auto parse, const std::function<std::string()>& get) {
    return {.expected = expected,
            .set =
                [&field, parse](std::string_view given) {
                    const Parsed<T> parsed = parse(given);
                    if (parsed) field = *parsed;
                    return static_cast<bool>(parsed);
                },
            .get = get,
            .flaw =
                [parse](std::string_view given) {
                    const Parsed<T> parsed = parse(given);
                    return parsed ? std::string() : parsed.error();
                }};
}

Parsed<CongestionOptions::PortMask> parse_port_mask(std::string_view text) {
    CongestionOptions::PortMask mask{};
    if (equal_ignoring_case(text.substr(0, 2), "0x")) text.remove_prefix(2);
    if (text.empty() || text.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos)
        return std::string("it is not a hexadecimal number");
    text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
    if (text.size() > 2 * mask.size()) return fmt::format("it has {} digits", text.size());
    for (std::size_t digit = 0; digit < text.size(); ++digit)
        wire::write_bits(mask.data(), (8 * mask.size()) - (4 * (text.size() - digit)), 4,
                         parse_number(text.substr(digit, 1), 16).value_or(0));
    return mask;
}

Parsed<CctDelay> parse_cct_delay(std::string_view text) {
    const Halves halves = divide(text, ":");
    const auto shift = parse_c_number(trimmed(halves.before)), multiplier = parse_c_number(trimmed(halves.after));
    if (!shift || !multiplier) return std::string("it is not two numbers with a colon between");
    if (*shift > most_cct_shift) return std::string("its shift is too large");
    if (*multiplier > most_cct_multiplier) return std::string("its multiplier is too large");
    return CctDelay{static_cast<std::uint8_t>(*shift), static_cast<std::uint16_t>(*multiplier)};
}

Parsed<std::vector<CctDelay>> parse_cct(std::string_view text) {
    const auto entries = words(text == value::none ? "" : text, ",; \t");
    if (entries.size() > most_cct_entries) return fmt::format("it has {} entries", entries.size());
    std::vector<CctDelay> table;
    for (const std::string_view entry : entries) {
        const Parsed<CctDelay> delay = parse_cct_delay(entry);
        if (!delay) return fmt::format("entry {} is {}, and {}", table.size() + 1, cited(entry), delay.error());
        table.push_back(*delay);
    }
    return table;
}

Parsed<CongestionOptions::PerSl> parse_per_sl(std::string_view text, CongestionOptions::PerSl all, std::uint16_t most) {
    const std::string malformed = "it is not two numbers";
    const auto pairs = words(text, ",");
    if (pairs.empty()) return malformed;
    for (const std::string_view pair : pairs) {
        const auto parts = words(pair);
        if (parts.size() != 2) return malformed;
        const auto sl = parse_c_number(parts[0]), number = parse_c_number(parts[1]);
        if (!sl || !number) return malformed;
        if (*sl >= all.size()) return fmt::format("there is no SL {}", *sl);
        if (*number > most) return fmt::format("{} is too large", *number);
        all.at(*sl) = static_cast<std::uint16_t>(*number);
    }
    return all;
}

std::string delay_text(CctDelay delay) { return fmt::format("{}:{}", delay.shift, delay.multiplier); }

std::string delay_form() {
    return fmt::format("shift:multiplier, with a shift from 0 to {} and a multiplier from 0 to {}", most_cct_shift,
                       most_cct_multiplier);
}

// A key that has a value, and the bits of a control map that must be set for devices to take it.
struct Selection {
    const char* key;
    std::uint32_t needed;
};

std::vector<Selection> switch_selections(const CongestionOptions& options) {
    using Setting = wire::SwitchCongestionSetting;
    const CongestionOptions unset;
    const auto selection = [&](const char* key, auto field, std::uint32_t bit) {
        return Selection{key, options.*field != unset.*field ? bit : 0};
    };
    using Options = CongestionOptions;
    return {selection("victim_mask", &Options::victim_mask, Setting::selects_victim_mask),
            selection("credit_mask", &Options::credit_mask, Setting::selects_credit_mask),
            selection("threshold", &Options::threshold, Setting::selects_threshold),
            selection("packet_size", &Options::packet_size, Setting::selects_threshold),
            selection("credit_starvation_threshold", &Options::starvation_threshold, Setting::selects_starvation),
            selection("credit_starvation_return_delay", &Options::starvation_return_delay, Setting::selects_starvation),
            selection("marking_rate", &Options::marking_rate, Setting::selects_marking_rate)};
}

std::vector<Selection> adapter_selections(const CongestionOptions& options) {
    const auto selection = [](const char* key, const CongestionOptions::PerSl& values) {
        Selection sls{key, 0};
        for (std::size_t sl = 0; sl < values.size(); ++sl) sls.needed |= values[sl] != 0 ? 1U << sl : 0;
        return sls;
    };
    return {selection("ccti_timer", options.ccti_timer), selection("ccti_increase", options.ccti_increase),
            selection("trigger_threshold", options.trigger_threshold), selection("ccti_min", options.ccti_min)};
}

}  // namespace

value::Value value::port_mask(CongestionOptions::PortMask& field) {
    return parsed_value(field, "up to 64 hexadecimal digits, in which bit n stands for port n, as in 0x1fe",
                        parse_port_mask, [&field] {
                            const std::string digits = fmt::format("{:02x}", fmt::join(field, ""));
                            return "0x" + digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
                        });
}

value::Value value::cct_delay(CctDelay& field) {
    return parsed_value(field, delay_form(), parse_cct_delay, [&field] { return delay_text(field); });
}

value::Value value::cct(std::vector<CctDelay>& field) {
    return parsed_value(field,
                        fmt::format("up to {} entries with commas between, each {}", most_cct_entries, delay_form()),
                        parse_cct, [&field] {
                            std::string text;
                            for (const CctDelay delay : field) text += (text.empty() ? "" : ",") + delay_text(delay);
                            return text.empty() ? std::string(none) : text;
                        });
}

value::Value value::per_sl(CongestionOptions::PerSl& field, std::uint16_t most) {
    Value bound = parsed_value(
        field, fmt::format("an SL from 0 to 15, a blank, and a number from 0 to {}", most),
        [&field, most](std::string_view given) { return parse_per_sl(given, field, most); },
        [&field] {
            std::string text;
            for (std::size_t sl = 0; sl < field.size(); ++sl)
                if (field[sl] != 0) text += fmt::format("{}{} {}", text.empty() ? "" : ",", sl, field[sl]);
            return text.empty() ? "0 0" : text;
        });
    bound.is_per_sl = true;
    return bound;
}

Diagnostics check_congestion_options(const CongestionOptions& options, Places& places) {
    Diagnostics found;
    if (!options.enabled) return found;
    const auto line_of = [&places](const std::string& key) { return Place{places[key].file, places[key].line}; };
    const auto check = [&](std::string_view prefix, std::uint32_t map, const std::vector<Selection>& selections) {
        for (const auto& [key, needed] : selections)
            if (const std::uint32_t lacking = needed & ~map; lacking != 0)
                found.push_back(
                    {"W5055",
                     fmt::format("devices ignore a value of {0}{1}, since {0}control_map lacks the bits {2:#x}.",
                                 prefix, key, lacking),
                     fmt::format("Write {}control_map {:#x}, or remove the value.", prefix, map | needed),
                     line_of(fmt::format("{}{}", prefix, key))});
    };
    check("cc_sw_cong_setting_", options.switch_control_map, switch_selections(options));
    check("cc_ca_cong_setting_", options.sl_control_map, adapter_selections(options));

    const std::size_t last_index = std::max<std::size_t>(options.table.size(), 1) - 1;
    if (const unsigned highest = std::ranges::max(options.ccti_min); highest > last_index)
        found.push_back(
            {"W5056",
             fmt::format("cc_ca_cong_setting_ccti_min is {}, but the last index of cc_cct is {}.", highest, last_index),
             "Lower it, or lengthen the table. Adapters may refuse it.", line_of("cc_ca_cong_setting_ccti_min")});
    return found;
}

}  // namespace weft
