// The list of findings at one moment, with all that it was made from. It never changes, so any thread may read it.
#pragma once

#include "health/survey/survey.hpp"

namespace weft::health {

// `unchecked`: nothing is known to be wrong, but this manager cannot vouch for the fabric. `standing_by` says nothing
// of the fabric either, but that is as it should be.
enum class Verdict : std::uint8_t { well, faults, unchecked, standing_by };
inline constexpr std::array<std::string_view, 4> verdict_names{"well", "faults", "unchecked", "standing_by"};
constexpr std::string_view name_of(Verdict verdict) { return verdict_names.at(static_cast<std::size_t>(verdict)); }

struct FindingList {
    FindingList() = default;
    // Sorts them, the worst first.
    explicit FindingList(Findings findings);

    Findings all;
    std::array<std::size_t, grade_names.size()> counts{};
    std::string summary;  // of the faults
    absl::flat_hash_map<std::string, std::vector<std::size_t>> by_host;
};

struct Report {
    [[nodiscard]] Verdict verdict() const;
    [[nodiscard]] std::string summary() const;

    ManagerStatus status;
    std::shared_ptr<const perf::Report> counters;
    std::shared_ptr<const Survey> survey;  // of the status's snapshot; null unless that is a master's, and checked
    std::shared_ptr<const FindingList> findings;
};

// Those that follow from the status alone.
Findings findings_of_manager(const ManagerStatus& status);

bool sweeps(const Config& config);

}  // namespace weft::health
