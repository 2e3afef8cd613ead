#include "config/cabling/csv.hpp"

#include <csv.h>

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/text.hpp"

namespace weft {
namespace {

// The apostrophe guards itself, and '#' would begin a comment.
bool needs_guard(char letter) { return std::string_view("=+-@'#").find(letter) != std::string_view::npos; }

// A spreadsheet that is set to another separator begins cells in the middle of ours.
bool may_begin_cell_after(char letter, bool may_begin_here) {
    return letter == ',' || letter == ';' || (may_begin_here && (letter == ' ' || letter == '"'));
}

struct CsvReading {
    CsvRow row;
    bool is_row_whole = false;

    static void add_cell(void* text, std::size_t size, void* self) {
        std::vector<std::string>& cells = static_cast<CsvReading*>(self)->row.cells;
        if (cells.size() < most_csv_cells) cells.emplace_back(static_cast<const char*>(text), size);
    }
    static void end_row(int, void* self) { static_cast<CsvReading*>(self)->is_row_whole = true; }
};

}  // namespace

std::optional<std::size_t> read_csv(std::string_view text, char separator,
                                    const std::function<bool(const CsvRow&)>& take) {
    csv_parser parser{};
    csv_init(&parser, CSV_REPALL_NL);
    const absl::Cleanup release = [&parser] { csv_free(&parser); };
    csv_set_delim(&parser, separator);
    csv_set_blk_size(&parser, std::size_t{1} << 16);

    // The parser counts no lines, so it gets one at a time.
    CsvReading reading{{.line = 1}};
    for (std::size_t line = 1; !text.empty(); ++line) {
        const auto* end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
        for (const std::string_view piece : {std::string_view(text.begin(), end), std::string_view("\n")})
            if (csv_parse(&parser, piece.data(), piece.size(), CsvReading::add_cell, CsvReading::end_row, &reading) !=
                piece.size())
                throw std::bad_alloc();
        text = {end, text.end()};
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
        if (!std::exchange(reading.is_row_whole, false)) {
            if (text.empty()) return reading.row.line;
            continue;
        }
        if (!take(reading.row)) break;
        reading.row.cells.clear();
        reading.row.line = line + 1;
    }
    return std::nullopt;
}

std::string csv_cell(std::string_view text) {
    std::string guarded;
    bool may_begin = true;
    for (const char letter : printable(text)) {
        if (may_begin && needs_guard(letter)) guarded += '\'';
        guarded += letter;
        may_begin = may_begin_cell_after(letter, may_begin);
    }
    if (guarded.find_first_of(",;\"") == std::string::npos) return guarded;
    std::string quoted((2 * guarded.size()) + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), guarded.data(), guarded.size()));
    return quoted;
}

std::string without_formula_guards(std::string_view cell) {
    std::string text;
    bool may_begin = true;
    for (std::size_t at = 0; at < cell.size(); ++at) {
        if (may_begin && cell[at] == '\'' && at + 1 < cell.size() && needs_guard(cell[at + 1])) ++at;
        text += cell[at];
        may_begin = may_begin_cell_after(cell[at], may_begin);
    }
    return text;
}

}  // namespace weft
