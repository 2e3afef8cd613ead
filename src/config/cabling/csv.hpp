// CSV by way of libcsv, with the line that each row starts on, and with text kept from being run as a formula.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct CsvRow {
    std::size_t line = 0;  // from 1
    std::vector<std::string> cells;
};

// A spreadsheet has no more columns. Cells beyond are dropped.
inline constexpr std::size_t most_csv_cells = 16'384;

// Hands over each row until `take` returns false. Returns the line of a row whose quotation never ends.
std::optional<std::size_t> read_csv(std::string_view text, char separator,
                                    const std::function<bool(const CsvRow&)>& take);

// Printable, quoted if need be, and with an apostrophe wherever a formula could begin.
std::string csv_cell(std::string_view text);
// The text of a cell without those apostrophes.
std::string without_formula_guards(std::string_view cell);

}  // namespace weft
