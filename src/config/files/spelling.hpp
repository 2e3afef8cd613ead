// Matches a word that someone typed against the valid choices, and suggests one for a typo.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft {

// The choice that the word is, in any letter case.
std::optional<std::size_t> find_word(std::string_view word, std::span<const std::string_view> choices);
// The choice that the word is most likely a typo for.
std::optional<std::string_view> likely_meant(std::string_view word, std::span<const std::string_view> choices);
// "Did you mean ...?", or else the choices.
std::string suggestion(std::string_view word, std::span<const std::string_view> choices);

}  // namespace weft
