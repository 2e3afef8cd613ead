// What all parsers of configuration files share: splitting a file into statements, reading numbers, and reporting a
// mistake with its line and column.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/link.hpp"
#include "base/result.hpp"
#include "base/text.hpp"

namespace weft {

// A file being parsed. Parsers keep string_views into its text, and any such view (`part`) identifies the place of a
// mistake.
class Source {
public:
    // `text` and `found` must outlive it. Outside quotes, the typographic blanks and quotation marks of web pages and
    // word processors are read as the plain ones.
    Source(std::string name, std::string_view text, Diagnostics& found);
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::string_view text() const { return text_; }
    // The lines that hold something, without comments and outer blanks. A # between double quotes is text.
    [[nodiscard]] const std::vector<Line>& statements() const { return statements_; }

    [[nodiscard]] std::size_t line_of(std::string_view part) const;
    // The quoted line stops after the name of a secret key, so that its value is never shown.
    [[nodiscard]] Place place_of(std::string_view part) const;

    // Past a limit, further messages about this file are dropped.
    void report(Code code, std::string_view part, std::string cause, std::string remedy);
    void report(Diagnostic diagnostic);
    [[nodiscard]] bool has_errors() const { return errors_ > 0; }
    // Whether there are so many errors that the parser should give up.
    [[nodiscard]] bool is_hopeless() const;

    [[nodiscard]] Result<std::uint64_t> try_number(std::string_view part, std::string_view what, std::uint64_t least,
                                                   std::uint64_t most) const;
    // Reports a part that is not a number in the range.
    std::optional<std::uint64_t> number(std::string_view part, std::string_view what, std::uint64_t least,
                                        std::uint64_t most);
    // Reports a word that is none of the choices.
    void report_unknown(std::string_view word, std::string_view what, std::span<const std::string_view> choices);

private:
    std::string name_;
    std::string plain_;  // empty if the text is ASCII
    std::string_view text_;
    std::vector<Line> lines_;
    std::vector<Line> statements_;
    Diagnostics* found_;
    unsigned errors_ = 0;
    unsigned warnings_ = 0;
};

// Reads an MTU in bytes, or as its code from 1 to 5. After reporting a mistake, these two return an arbitrary valid
// value.
Mtu read_mtu(Source& source, std::string_view text);
std::uint8_t read_rate_code(Source& source, std::string_view text);

// As C reads numbers, and so OpenSM: hexadecimal after 0x, and octal after 0.
std::optional<std::uint64_t> parse_c_number(std::string_view text);

// The parts before and after the first separator, trimmed.
struct Halves {
    std::string_view before;
    std::string_view after;
    bool divided = false;
};
Halves divide(std::string_view text, std::string_view separators);

std::string_view unquoted(std::string_view text);

// Without trailing commas, semicolons and blanks.
std::string_view unpunctuated(std::string_view text);

// Cuts the text after the name of a secret key. This applies to every kind of file, since an options file may be named
// in place of another by mistake.
std::string_view up_to_secret(std::string_view text);

// The text in quotes, for a message. It is cut short if it is long, and after the name of a secret key.
std::string cited(std::string_view text);

}  // namespace weft
