#include "apps/weft/live/table.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/text.hpp"

namespace weft::cli {
namespace {

// The text's width on a terminal. fmt pads by display width, so the padding that it adds gives that width away.
std::size_t columns_of(const std::string& text) {
    return (2 * text.size()) - fmt::formatted_size("{:{}}", text, text.size());
}

}  // namespace

std::string coloured(const std::string& text, Colour colour) {
    if (colour == Colour::none) return text;
    const char* refusal = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    if ((refusal != nullptr && *refusal != '\0') || (terminal != nullptr && terminal == std::string_view("dumb")) ||
        ::isatty(STDOUT_FILENO) != 1)
        return text;
    constexpr std::array codes{0, 1, 32, 33, 31};
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

Cell::Cell(std::string_view shown, Colour in) : text(printable(shown)), colour(in) {}

Table::Table(const std::vector<std::string_view>& headings) {
    if (!headings.empty()) rows_.emplace_back();
    for (const std::string_view heading : headings) {
        is_right_.push_back(heading.starts_with('>'));
        rows_.back().emplace_back(heading.substr(is_right_.back() ? 1 : 0), Colour::heading);
    }
}

void Table::print() const {
    std::vector<std::size_t> widths;
    for (const std::vector<Cell>& row : rows_) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], columns_of(row[at].text));
    }
    for (const std::vector<Cell>& row : rows_) {
        std::string line;
        for (std::size_t at = 0; at < row.size(); ++at) {
            const std::string padding(widths[at] - columns_of(row[at].text), ' ');
            const std::string text = coloured(row[at].text, row[at].colour);
            line += (at < is_right_.size() && is_right_[at] ? padding + text : text + padding) + "  ";
        }
        fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

}  // namespace weft::cli
