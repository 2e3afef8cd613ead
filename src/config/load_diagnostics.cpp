#include "config/load_diagnostics.hpp"

#include <algorithm>
#include <utility>

namespace weft {

void LoadDiagnostics::add_tolerable(Diagnostic diagnostic, std::string_view instead) {
    // Identify the error by its line's text and not its number, which an edit above it would change.
    std::string identity = fmt::format("{}\n{}\n{}", diagnostic.place.file, diagnostic.place.text, diagnostic.cause);
    const bool is_old = running_ == nullptr || std::ranges::count(running_->files.tolerated_errors, identity) > 0;
    if (!diagnostic.code.is_warning() && is_old && !strict_) {
        diagnostic.remedy += fmt::format(" Until then, {}.", instead);
        tolerated_.push_back(std::move(identity));
    }
    add(std::move(diagnostic));
}

bool LoadDiagnostics::is_fatal() const {
    const auto errors = std::ranges::count_if(all_, [](const Diagnostic& found) { return !found.code.is_warning(); });
    return std::cmp_greater(errors, tolerated_.size());
}

}  // namespace weft
