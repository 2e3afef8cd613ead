// Parsing what people type, and safely printing untrusted text such as node descriptions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// Control characters, direction overrides and bytes that are not UTF-8 become \xNN. Applying it twice changes nothing.
std::string printable(std::string_view text);

// For quoting input in a message: printable, and with "..." in place of the middle if it has more than `most` bytes.
std::string abridged(std::string_view text, std::size_t most = 80);

// A whole message, made printable and of bounded length. Overlong words and quotations are abridged first, and then the
// message itself if it is still too long.
std::string bounded(std::string_view message);

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// The runs of characters between separators.
std::vector<std::string_view> words(std::string_view text, std::string_view separators = " \t");

struct Line {
    std::size_t number;  // from 1
    std::string_view text;
};

// Splits at LF, CRLF or CR, and drops the line ends and any byte-order mark.
std::vector<Line> lines(std::string_view text);

// The whole text as a number: hexadecimal after 0x, otherwise in the given base.
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);

// Orders "node9" before "node10".
bool natural_less(const std::string& a, const std::string& b);

// "1 switch", "11,664 hosts". The plural defaults to the singular and an s.
std::string counted(std::size_t count, std::string_view singular, std::string_view plural = {});

}  // namespace weft
