#include "congestion/tally.hpp"

#include "base/text.hpp"
#include "fabric/mentions.hpp"

namespace weft::congestion {
namespace {

constexpr store::Topic named_ports = store::Topic::congestion_agents;
constexpr std::size_t names_in_a_line = 50, names_in_a_trouble = 4;

Diagnostic lack_of(const Topology& topology, EndPortId port, const VisitResult& result) {
    return {"W1502", fmt::format("{} lacks its congestion control settings: it {}.", topology.name(port), result.cause),
            result.remedy};
}

}  // namespace

void Tally::note(const Topology& topology, EndPortId port, VisitResult result, bool is_audit, Instant now) {
    const Guid guid = topology[port].guid;
    const bool had_failed = failures_.contains(port);
    const bool is_repeat = had_failed && failures_[port].cause == result.cause;
    const bool was_named = journal_.find(named_ports, to_string(guid)).has_value();
    const Mentions about{mention_of(topology, port)};
    forget(port);

    if (result.kind == VisitResult::Kind::without_class) {
        without_class_.insert(port);
        if (!was_named) unnamed_.insert(port);
    } else if (!result.is_in_force()) {
        if (!is_repeat) warnings_.report(now, guid.value(), lack_of(topology, port, result), about);
        failures_[port] = std::move(result);
    } else {
        in_force_.insert(port);
        if (was_named) journal_.apply(named_ports, {{to_string(guid), std::nullopt}});
        if (had_failed && warnings_.forget(guid.value()))
            log_.info(about, "{} now has its congestion control settings.", topology.name(port));
        if (!had_failed && is_audit && result.kind == VisitResult::Kind::written)
            warnings_.report(now, guid.value(),
                             {"W1505",
                              fmt::format("{} had other congestion control settings than it had acknowledged. They "
                                          "are written again.",
                                          topology.name(port)),
                              "Look for a tool or a second manager that writes them."},
                             about);
    }
}

void Tally::forget(EndPortId port) {
    for (auto* ports : {&in_force_, &without_class_, &unnamed_}) ports->erase(port);
    failures_.erase(port);
}

void Tally::clear() {
    for (auto* ports : {&in_force_, &without_class_, &unnamed_}) ports->clear();
    failures_.clear();
}

// Many to a line, since a whole fabric may lack the class.
void Tally::name_ports_without_class(const Topology& topology) {
    while (!unnamed_.empty()) {
        std::vector<std::string> names;
        std::vector<store::Edit> edits;
        Mentions about;
        while (!unnamed_.empty() && names.size() < names_in_a_line) {
            const EndPortId port = unnamed_.extract(unnamed_.begin()).value();
            names.push_back(topology.name(port));
            edits.push_back({to_string(topology[port].guid), std::string()});
            about.push_back(mention_of(topology, port));
        }
        log_.report({"W1501", fmt::format("No congestion control class, so skipped: {}.", fmt::join(names, ", ")),
                     "Such a switch marks no packets, and such an adapter does not slow down. Its firmware may have a "
                     "setting for annex A10."},
                    about);
        journal_.apply(named_ports, std::move(edits));
    }
}

void Tally::log_summary() const {
    log_.info("Congestion control is in force on {}. It failed on {}, and skips {} without the class.",
              counted(in_force_.size(), "device"), failures_.size(), without_class_.size());
    if (const auto lack = total_lack()) log_.report(*lack);
}

std::optional<Diagnostic> Tally::total_lack() const {
    if (without_class_.empty() || !in_force_.empty() || !failures_.empty()) return std::nullopt;
    return Diagnostic{"W1504", "Congestion control is on, but no device has its class.",
                      "Set congestion_control to FALSE. NVIDIA's own scheme is another, which Weft lacks."};
}

Diagnostics Tally::left_undone(const Topology& topology) const {
    Diagnostics left;
    for (const auto& [port, result] : failures_) left.push_back(lack_of(topology, port, result));
    if (const auto lack = total_lack()) left.push_back(*lack);
    return left;
}

std::optional<Diagnostic> Tally::trouble(const Topology& topology) const {
    if (failures_.empty()) return total_lack();
    std::vector<std::string> names;
    for (const auto& [port, result] : failures_) {
        names.push_back(names.size() < names_in_a_trouble ? fmt::format("{} {}", topology.name(port), result.cause)
                                                          : "...");
        if (names.size() > names_in_a_trouble) break;
    }
    return Diagnostic{"W1503",
                      fmt::format("Congestion control is not in force on {}: {}.", counted(failures_.size(), "device"),
                                  fmt::join(names, "; ")),
                      "`weft reload` tries them all again, and gives the remedy for each."};
}

}  // namespace weft::congestion
