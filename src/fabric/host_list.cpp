#include "fabric/host_list.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::size_t longest_listed_name = 255;  // as in the DNS
constexpr std::size_t most_range_digits = 18;     // so that counting up cannot overflow

Diagnostic bad_host_list(std::string_view list, std::string_view cause) {
    return {"E3100", fmt::format("\"{}\" is not a host list: {}.", abridged(list), cause),
            "Write it as Slurm does: gpu[01-18,20],login1."};
}

Diagnostic overlong_host_list(std::string_view list) {
    return {"E3101",
            fmt::format("\"{}\" names more than {}, or one of more than {} characters.", abridged(list),
                        counted(most_listed_hosts, "host"), longest_listed_name),
            "Check its ranges."};
}

std::optional<std::uint64_t> range_bound(std::string_view digits) {
    const bool is_decimal = digits.size() <= most_range_digits && std::ranges::all_of(digits, absl::ascii_isdigit);
    return is_decimal ? parse_number(digits) : std::nullopt;
}

// The numbers that "01-03,7" stands for.
Result<std::vector<std::string>> numbers_in_bracket(std::string_view list, std::string_view ranges) {
    std::vector<std::string> numbers;
    for (const std::string_view range : words(ranges, ",")) {
        const std::size_t dash = range.find('-');
        const std::string_view first = trimmed(range.substr(0, dash));
        const auto low = range_bound(first);
        const auto high = dash == std::string_view::npos ? low : range_bound(trimmed(range.substr(dash + 1)));
        if (!low || !high || *high < *low)
            return bad_host_list(list, fmt::format("\"{}\" is neither a number nor a rising range", abridged(range)));
        if (numbers.size() + (*high - *low) >= most_listed_hosts) return overlong_host_list(list);
        for (std::uint64_t number = *low; number <= *high; ++number)
            numbers.push_back(fmt::format("{:0{}}", number, first.size()));
    }
    if (numbers.empty()) return bad_host_list(list, "a bracket is empty");
    return numbers;
}

// Takes one name with its brackets off the front of `rest`.
Result<std::vector<std::string>> take_listed_names(std::string_view list, std::string_view& rest,
                                                   std::string_view separators) {
    const std::string stops = fmt::format("[]{}", separators);
    std::vector<std::string> names{""};
    while (true) {
        const std::string_view literal = rest.substr(0, rest.find_first_of(stops));
        if (names.back().size() + literal.size() > longest_listed_name) return overlong_host_list(list);
        for (std::string& name : names) name += literal;
        rest.remove_prefix(literal.size());
        if (!rest.starts_with('[') && !rest.starts_with(']')) return names;

        const std::size_t close = rest.find(']');
        if (close == 0 || close == std::string_view::npos) return bad_host_list(list, "its brackets do not pair up");
        const auto numbers = numbers_in_bracket(list, rest.substr(1, close - 1));
        if (!numbers) return numbers.error();
        if (names.size() * numbers->size() > most_listed_hosts) return overlong_host_list(list);
        std::vector<std::string> longer;
        for (const std::string& name : names)
            for (const std::string& number : *numbers) longer.push_back(name + number);
        names = std::move(longer);
        rest.remove_prefix(close + 1);
    }
}

// "gpu07" is the stem "gpu" and the digits "07".
struct NumberedName {
    explicit NumberedName(std::string_view name) : stem(name.substr(0, name.find_last_not_of("0123456789") + 1)) {
        if (stem.empty() || name.size() - stem.size() > most_range_digits) stem = name;
        digits = name.substr(stem.size());
    }
    [[nodiscard]] auto key() const { return std::tuple(stem, digits.size(), digits); }

    std::string_view stem, digits;
};

}  // namespace

Result<std::vector<std::string>> expand_host_list(std::string_view list, std::string_view separators) {
    std::vector<std::string> all;
    for (std::string_view rest = list; !rest.empty();) {
        if (separators.find(rest.front()) != std::string_view::npos) {
            rest.remove_prefix(1);
            continue;
        }
        auto names = take_listed_names(list, rest, separators);
        if (!names) return names.error();
        if (all.size() + names->size() > most_listed_hosts) return overlong_host_list(list);
        std::ranges::move(*names, std::back_inserter(all));
    }
    return all;
}

std::string compress_host_list(std::vector<std::string> names) {
    std::ranges::sort(names, {}, [](const std::string& name) { return NumberedName(name).key(); });
    names.erase(std::unique(names.begin(), names.end()), names.end());
    const std::vector<NumberedName> sorted(names.begin(), names.end());

    std::vector<std::string> parts;
    for (auto first = sorted.begin(); first != sorted.end();) {
        const auto has_other_stem = [&](const NumberedName& name) { return name.stem != first->stem; };
        const auto end = first->digits.empty() ? first + 1 : std::find_if(first, sorted.end(), has_other_stem);
        std::vector<std::string> ranges;
        for (auto low = first, high = first; low != end; low = ++high) {
            const auto after = [&](std::string_view digits) {
                return fmt::format("{:0{}}", parse_number(digits).value_or(0) + 1, low->digits.size());
            };
            while (high + 1 != end && high[1].digits == after(high->digits)) ++high;
            ranges.push_back(low == high ? std::string(low->digits) : fmt::format("{}-{}", low->digits, high->digits));
        }
        parts.push_back(end - first == 1 ? fmt::format("{}{}", first->stem, first->digits)
                                         : fmt::format("{}[{}]", first->stem, fmt::join(ranges, ",")));
        first = end;
    }
    return fmt::format("{}", fmt::join(parts, ","));
}

std::string compress_in_order(const std::vector<std::string>& names) {
    const auto breaks_run = [](const std::string& name, const std::string& next) {
        const NumberedName one(name), other(next);
        return one.stem != other.stem || one.key() >= other.key() || !suits_slurm(name);
    };
    std::vector<std::string> runs;
    for (auto first = names.begin(); first != names.end();) {
        auto end = std::adjacent_find(first, names.end(), breaks_run);
        if (end != names.end()) ++end;
        runs.push_back(compress_host_list({first, end}));
        first = end;
    }
    return fmt::format("{}", fmt::join(runs, ","));
}

bool suits_slurm(std::string_view name) {
    return !name.empty() && absl::ascii_isalnum(name.front()) && std::ranges::all_of(name, [](char letter) {
        return absl::ascii_isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
    });
}

}  // namespace weft
