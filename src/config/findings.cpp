#include "config/findings.hpp"

#include <algorithm>
#include <utility>

namespace weft {

void Findings::add_slip(Diagnostic diagnostic, std::string_view instead) {
    // Not its line's number, which an edit above it changes.
    std::string identity = fmt::format("{}\n{}\n{}", diagnostic.place.file, diagnostic.place.text, diagnostic.cause);
    const bool is_old = running_ == nullptr || std::ranges::count(running_->files.passed_over, identity) > 0;
    if (!diagnostic.code.is_warning() && is_old && !strict_) {
        diagnostic.remedy += fmt::format(" Until then, {}.", instead);
        slips_.push_back(std::move(identity));
    }
    add(std::move(diagnostic));
}

bool Findings::stops_the_load() const {
    const auto errors = std::ranges::count_if(all_, [](const Diagnostic& found) { return !found.code.is_warning(); });
    return std::cmp_greater(errors, slips_.size());
}

}  // namespace weft
