#include "health/finding.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft::health {

Finding make_finding(const Kind& kind, std::string_view subject, std::string_view text) {
    const std::string code(kind.code.text());
    return {.id = subject.empty() ? code : fmt::format("{}:{}", code, subject),
            .code = code,
            .grade = kind.grade,
            .text = bounded(text),
            .remedy = std::string(kind.remedy)};
}

std::string key_of(GuidPort end) { return fmt::format("{}:{}", to_string(end.node), end.port.value()); }

std::string summary_of(const Findings& findings) {
    std::vector<std::string> parts;
    std::size_t others = std::ranges::count_if(findings, &Finding::is_fault);
    for (const Kind* kind : kinds::all) {
        const std::size_t count = std::ranges::count_if(
            findings, [kind](const Finding& each) { return each.is_fault() && each.code == kind->code.text(); });
        if (count > 0)
            parts.push_back(kind->many.empty() ? std::string(kind->one) : counted(count, kind->one, kind->many));
        others -= count;
    }
    const bool are_own = std::ranges::none_of(
        findings, [](const Finding& each) { return each.is_fault() && each.is_of_manager && each.is_from_master; });
    if (others > 0)
        parts.push_back(fmt::format("{} of {}", counted(others, "trouble"), are_own ? "this manager" : "the managers"));
    return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace weft::health
