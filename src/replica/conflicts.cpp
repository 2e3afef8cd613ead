#include "replica/conflicts.hpp"

#include "intent/shared_policy.hpp"

namespace weft::replica {
namespace {

constexpr std::size_t most_conflicts_named = 20;

// Empty if nothing that an operator asked for is lost.
std::string account_of(store::Topic topic, const store::Conflict& conflict) {
    using enum store::Topic;
    if (topic == secret_policy || topic == conflicts || topic == managers || topic == withheld_keys) return "";
    // A job is only a hint for the routes, and its scheduler has nothing to say again.
    if (topic == jobs || topic == job_routes) return "";
    // Both gave the same order, with other notes.
    if ((topic == drains || topic == disabled_ports || topic == maintenance) && conflict.kept && conflict.lost)
        return "";
    if (topic != policy)
        return fmt::format("{} {}: {}", traits_of(topic).name, conflict.key,
                           conflict.kept ? "each set it another way, and the one that grants less stands"
                                         : "one removed it and the other set it, and it stays removed");
    const auto keys = SharedPolicy::differences_between(conflict.kept.value_or(""), conflict.lost.value_or(""));
    if (keys.empty()) return "";
    return fmt::format(
        "each was reloaded, with another {}. The later master's stands, and what only the other revoked is granted",
        fmt::join(keys, ", "));
}

Diagnostic conflict_warning(std::string_view account) {
    return {"W2508", fmt::format("Two managers took contrary orders while they were apart: {}.", account),
            "Give the order that you mean again. Then `weft reload` on the master ends this warning, and brings that "
            "manager's files into force."};
}

}  // namespace

void record_conflicts(store::Journal& journal, store::Topic topic, const std::vector<store::Conflict>& conflicts,
                      const Log& log) {
    std::vector<store::Edit> edits;
    for (const store::Conflict& conflict : conflicts) {
        const std::string account = account_of(topic, conflict);
        if (account.empty()) continue;
        log.report(conflict_warning(account));
        edits.push_back({fmt::format("{} {}", traits_of(topic).name, conflict.key), account});
    }
    if (!edits.empty()) journal.apply(store::Topic::conflicts, std::move(edits));
}

Diagnostics open_conflicts(const store::Journal& journal) {
    const std::vector<store::Record> records = journal.read(store::Topic::conflicts);
    Diagnostics found;
    for (const store::Record& record : records)
        if (found.size() < most_conflicts_named) found.push_back(conflict_warning(record.value));
    if (found.size() < records.size())
        found.push_back(
            conflict_warning(fmt::format("{} more, which `weft events` names", records.size() - found.size())));
    return found;
}

}  // namespace weft::replica
