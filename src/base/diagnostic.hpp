// Warnings and errors as values: a code to look up in docs/messages.md, the cause, the remedy, and the place in a file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.hpp"

namespace weft {

// Identifies one message: a severity letter (Warning, Error, Fatal, or Information for the log alone) and four
// digits. Each code appears once in the source.
class Code {
public:
    // Implicit, so that a call reads log.report("W2104", ...).
    consteval Code(const char* text) : text_(text) {
        if (text_.size() != 5 || std::string_view("IWEF").find(text_[0]) == std::string_view::npos ||
            text_.find_first_not_of("0123456789", 1) != std::string_view::npos)
            throw "a code is I, W, E or F and four digits";
    }

    [[nodiscard]] constexpr std::string_view text() const { return text_; }
    [[nodiscard]] constexpr bool is_warning() const { return text_[0] == 'W'; }
    constexpr bool operator==(const Code&) const = default;

private:
    std::string_view text_;
};

// A position in a user's file. Lines and columns count from 1; 0 is "not known".
struct Place {
    std::string file;
    std::size_t line = 0;
    std::size_t column = 0;
    std::string text;  // the line itself
};

// What is wrong, where, and what to do about it.
struct Diagnostic {
    Code code;
    std::string cause;
    std::string remedy;
    Place place;
};
using Diagnostics = std::vector<Diagnostic>;

// An error is whatever is more than a warning.
std::size_t count_errors(const Diagnostics& diagnostics);
inline bool has_errors(const Diagnostics& diagnostics) { return count_errors(diagnostics) > 0; }

// Safe to print: whatever came from a user or the wire is escaped. Further lines are indented.
std::string to_string(const Diagnostic& diagnostic);

}  // namespace weft

template <>
struct fmt::formatter<weft::Diagnostic> : weft::TextFormatter {};
