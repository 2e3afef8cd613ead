#include "base/diagnostic.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view next_line = "\n      ";

// The line, or the part of a long one around the column, with a mark under the column.
std::string excerpt(const Place& place) {
    constexpr std::size_t width = 160;
    const std::size_t column = std::min(place.column, place.text.size() + 1);
    const std::size_t first = column > width ? column - (width / 2) : 0;
    std::string shown = place.text.substr(first, width);
    std::ranges::replace(shown, '\t', ' ');
    std::string text = fmt::format("{}| {}", next_line, printable(shown));
    if (column > 0)
        text += fmt::format("{}| {:>{}}", next_line, '^', printable(shown.substr(0, column - 1 - first)).size() + 1);
    return text;
}

}  // namespace

std::size_t count_errors(const Diagnostics& diagnostics) {
    return std::ranges::count_if(diagnostics, [](const Diagnostic& found) { return !found.code.is_warning(); });
}

std::string to_string(const Diagnostic& diagnostic) {
    const Place& place = diagnostic.place;
    std::string text = fmt::format("{} ", diagnostic.code.text());
    if (!place.file.empty()) {
        text += bounded(place.file);
        if (place.line > 0) text += fmt::format(":{}", place.line);
        if (place.column > 0) text += fmt::format(":{}", place.column);
        text += ": ";
    }
    text += bounded(diagnostic.cause);
    if (!place.text.empty()) text += excerpt(place);
    if (!diagnostic.remedy.empty()) text += fmt::format("{}{}", next_line, bounded(diagnostic.remedy));
    return text;
}

}  // namespace weft
