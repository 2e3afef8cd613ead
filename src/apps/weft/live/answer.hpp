#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/format.hpp"

namespace weft::cli {

// A value in the daemon's JSON. What is missing reads as null, so that a daemon of another version does no harm.
class Answer {
public:
    // Null if the text is no JSON.
    static Answer parse(std::string_view text);

    [[nodiscard]] Answer operator[](const char* key) const;
    [[nodiscard]] std::vector<Answer> items() const;
    [[nodiscard]] std::vector<std::pair<std::string, Answer>> fields() const;

    // False for null, false and 0.
    explicit operator bool() const;
    [[nodiscard]] bool is_null() const;
    [[nodiscard]] double number() const;
    [[nodiscard]] std::uint64_t count() const;
    // As it is, so not for the terminal. A number is written out, and null is "-".
    [[nodiscard]] std::string raw() const;
    // In ASCII, and so harmless. On one line unless it is indented.
    [[nodiscard]] std::string json(int indent = -1) const;

private:
    std::shared_ptr<const nlohmann::ordered_json> value_;  // it keeps the whole answer alive
};

// Safe to print.
std::string to_string(const Answer& answer);

}  // namespace weft::cli

template <>
struct fmt::formatter<weft::cli::Answer> : weft::TextFormatter {};
