// A request's JSON body: one flat object, with checked access to its fields. Each function throws Refused if it cannot
// deliver. A field that is null counts as left out.
#pragma once

#include "api/endpoints/json.hpp"

namespace weft::api {

class Body {
public:
    // `fields` are all that it may have, with spaces between.
    Body(std::string_view text, std::string_view fields);

    // A whole number is taken as its digits.
    [[nodiscard]] std::optional<std::string> text(const char* name) const;
    [[nodiscard]] std::optional<bool> flag(const char* name) const;
    [[nodiscard]] std::optional<std::vector<std::string>> list(const char* name) const;

    // `expected` completes "Give".
    [[nodiscard]] static Refused wrong(std::string_view name, std::string_view expected);

private:
    [[nodiscard]] const Json* find(const char* name) const;

    Json object_;
};

}  // namespace weft::api
