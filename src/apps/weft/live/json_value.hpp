// Read-only access to the JSON that weftd returns. It keeps the JSON library, which is slow to compile, out of the
// printers.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/format.hpp"

namespace weft::cli {

// A missing field, or one of another type, reads as null or 0 instead of throwing, since the daemon may be of another
// version.
class JsonValue {
public:
    // Null if the text is not JSON.
    static JsonValue parse(std::string_view text);

    [[nodiscard]] JsonValue operator[](const char* key) const;
    [[nodiscard]] std::vector<JsonValue> items() const;
    [[nodiscard]] std::vector<std::pair<std::string, JsonValue>> fields() const;

    // False for null, false and 0.
    explicit operator bool() const;
    [[nodiscard]] bool is_null() const;
    [[nodiscard]] double number() const;
    [[nodiscard]] std::uint64_t count() const;
    // The value as unescaped text, which is not safe to print. Null is "-".
    [[nodiscard]] std::string raw() const;
    // The value as JSON in ASCII, which is safe to print. It is on one line unless `indent` is given.
    [[nodiscard]] std::string json(int indent = -1) const;

private:
    std::shared_ptr<const nlohmann::ordered_json> value_;  // shares ownership of the whole document
};

// The text as a JSON string, for the body of a request.
std::string json_string(const std::string& text);

// Safe to print.
std::string to_string(const JsonValue& answer);

}  // namespace weft::cli

template <>
struct fmt::formatter<weft::cli::JsonValue> : weft::TextFormatter {};
