// Text for people: aligned columns, and colour on a terminal.
#pragma once

#include <string>
#include <vector>

#include "apps/weft/live/json_value.hpp"

namespace weft::cli {

enum class Colour { none, heading, good, warning, bad };

// Adds colour codes, but only if standard output is a terminal and NO_COLOR is not set.
std::string coloured(const std::string& text, Colour colour);

struct Cell {
    // Implicit, so that a row can be written as a list of values. All text is made printable.
    Cell(std::string_view shown, Colour in = Colour::none);
    Cell(const std::string& shown) : Cell(std::string_view(shown)) {}
    Cell(const char* shown) : Cell(std::string_view(shown)) {}
    Cell(const JsonValue& shown, Colour in = Colour::none) : Cell(shown.raw(), in) {}

    std::string text;
    Colour colour;
};

// No cell is ever cut: long names often differ only in the middle, and an operator pastes them into the next command.
class Table {
public:
    // A heading that begins with > makes its column right-aligned. With no headings, no heading row is printed.
    explicit Table(const std::vector<std::string_view>& headings = {});

    void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
    void print() const;

private:
    std::vector<bool> is_right_;
    std::vector<std::vector<Cell>> rows_;
};

}  // namespace weft::cli
