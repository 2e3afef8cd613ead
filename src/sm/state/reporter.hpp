// What a term has to tell the operator: warnings, what has changed on the fabric, and what keeps it from writing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "fabric/mentions.hpp"
#include "transport/smp/request.hpp"

namespace weft::sm {

class Reporter {
public:
    // `listener` hears of every warning, also of the repeats that the log is spared.
    Reporter(EventLoop& loop, const Log& plain, ThrottledLog& throttled, const Topology& topology,
             std::function<void(const Diagnostic&)> listener)
        : log(plain), warnings(throttled), loop_(loop), topology_(topology), listener_(std::move(listener)) {}

    // Logged once for this device or place, and then at growing intervals.
    void warn(Target subject, Diagnostic diagnostic) {
        listener_(diagnostic);
        warnings.report(loop_.now(), key_of(subject), std::move(diagnostic), mentions_of(subject));
    }
    [[nodiscard]] Mentions mentions_of(Target subject) const {
        return mentions_at(topology_, PortRef{subject.via, subject.exit});
    }
    // The next warning about it is news again. False if there had been none.
    bool forget(Target subject) { return warnings.forget(key_of(subject)); }
    // Logged each time.
    void report(const Diagnostic& diagnostic) {
        listener_(diagnostic);
        log.report(diagnostic);
    }

    // For the "Changed:" line that ends a pass.
    void note_change(std::string change) {
        if (change_count_++ < most_changes_named) changes_.push_back(std::move(change));
    }
    // All that was noted since the last call, as one clause. Empty if nothing was.
    std::string take_changes() {
        const std::size_t unnamed = std::exchange(change_count_, 0) - changes_.size();
        if (unnamed > 0) changes_.push_back(fmt::format("and {} more", unnamed));
        const std::vector<std::string> changes = std::exchange(changes_, {});
        return fmt::to_string(fmt::join(changes, "; "));
    }

    const Log& log;
    ThrottledLog& warnings;
    // Set while nothing can be written to the fabric: the local link is down, or there is a second master.
    std::optional<Diagnostic> obstacle;
    // Set while the partitions file is not obeyed.
    std::optional<Diagnostic> doubted_policy;

private:
    static constexpr std::size_t most_changes_named = 4;
    static std::uint64_t key_of(Target target) { return std::uint64_t{target.via.value()} << 8 | target.exit.value(); }

    EventLoop& loop_;
    const Topology& topology_;
    std::function<void(const Diagnostic&)> listener_;
    std::vector<std::string> changes_;
    std::size_t change_count_ = 0;
};

}  // namespace weft::sm
