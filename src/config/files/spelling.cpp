#include "config/files/spelling.hpp"

#include <algorithm>
#include <numeric>

#include "config/files/source.hpp"

namespace weft {
namespace {

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        older.swap(previous);
        previous.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = std::min(row[j], older[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::optional<std::size_t> find_word(std::string_view word, std::span<const std::string_view> choices) {
    const auto found = std::ranges::find_if(choices, [&](auto choice) { return equal_ignoring_case(word, choice); });
    return found == choices.end() ? std::nullopt : std::optional<std::size_t>(found - choices.begin());
}

std::optional<std::string_view> likely_meant(std::string_view word, std::span<const std::string_view> choices) {
    std::optional<std::string_view> best;
    std::size_t too_far = word.size() < 8 ? 2 : 3;
    for (const std::string_view choice : choices) {
        if (word.size() > 64 || std::max(word.size(), choice.size()) - std::min(word.size(), choice.size()) >= too_far)
            continue;
        if (const std::size_t distance = edit_distance(lower_case(word), lower_case(choice)); distance < too_far) {
            too_far = distance;
            best = choice;
        }
    }
    return best;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> choices) {
    constexpr std::size_t most = 16;
    if (const auto meant = likely_meant(word, choices)) return fmt::format("Did you mean {}?", cited(*meant));
    if (choices.empty()) return "Define it first, or remove it.";
    std::vector<std::string> shown;
    for (const std::string_view choice : choices.first(std::min(most, choices.size())))
        shown.push_back(abridged(choice, 40));
    return fmt::format("Write one of: {}{}.", fmt::join(shown, ", "), choices.size() > most ? ", ..." : "");
}

}  // namespace weft
