#include "fabric/descriptions.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

std::string_view without_last_digits(std::string_view text) {
    return text.substr(0, text.find_last_not_of(decimal_digits) + 1);
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> choices) {
    return std::ranges::find(choices, word) != choices.end();
}

}  // namespace

std::string folded(std::string_view description) {
    std::string text = lower_case(printable(trimmed(description)));
    absl::RemoveExtraAsciiWhitespace(&text);
    return text;
}

bool is_anonymous(std::string_view description) {
    const std::string text = folded(description);
    const std::vector<std::string_view> parts = words(text);
    if (parts.empty()) return true;
    // Hosts write "HOSTNAME DEVICE", and early in their boot the host name is a placeholder, or empty.
    const std::string_view first = without_last_digits(parts[0].substr(0, parts[0].find('.')));
    if (is_among(first, {"localhost", "(none)", "@", "%h"})) return true;
    if (parts.size() == 1)
        return first != parts[0] && is_among(first, {"hca-", "mlx4_", "mlx5_", "mthca", "qib", "hfi1_", "ipath"});

    constexpr std::array makers{"mellanox technologies", "nvidia corporation", "infiniband hca"};
    constexpr std::array models{"connectx", "connect-ib", "connectib", "bluefield", "infinihost"};
    return std::ranges::any_of(makers, [&](const char* maker) { return text.find(maker) != std::string::npos; }) ||
           (is_among(first, {"mt", "mellanox", "nvidia"}) &&
            std::ranges::any_of(models, [&](const char* model) { return parts[1].starts_with(model); }));
}

std::string_view switch_name_in(std::string_view description) {
    description = trimmed(description);
    if (!equal_ignoring_case(description.substr(0, 4), "MF0;")) return {};
    description.remove_prefix(4);
    return description.substr(0, description.rfind(':'));
}

NameAndPort split_off_port(std::string_view text) {
    const std::string_view open = text.substr(0, text.size() - std::size_t{text.ends_with(']')});
    const std::string_view head = without_last_digits(open);
    if (const auto port = parse_number(open.substr(head.size())))
        for (const std::string_view separator : {":", "[", " port "})
            if (const std::size_t at = head.size() - std::min(head.size(), separator.size());
                equal_ignoring_case(head.substr(at), separator))
                return {trimmed(head.substr(0, at)), port};
    return {text};
}

NameAndRemark split_off_remark(std::string_view text) {
    if (!text.ends_with(')')) return {text};
    std::size_t depth = 0;
    for (std::size_t at = text.size(); at-- > 0;) {
        depth += text[at] == ')';
        if (text[at] == '(' && --depth == 0)
            return {trimmed(text.substr(0, at)), text.substr(at + 1, text.size() - at - 2)};
    }
    return {text};
}

Guid parse_guid(std::string_view text) {
    if (text.size() > 2 && text[1] == '-' && std::string_view("SHRshr").find(text[0]) != std::string_view::npos)
        text.remove_prefix(2);
    std::string digits(text);
    const std::size_t colons = std::erase(digits, ':');
    const bool is_whole = colons == 0 ? digits.size() > 6 : digits.size() == 16 && (colons == 3 || colons == 7);
    return Guid{is_whole ? parse_number(digits, 16).value_or(0) : 0};
}

}  // namespace weft
