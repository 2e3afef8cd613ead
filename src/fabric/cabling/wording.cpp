#include "fabric/cabling/wording.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "fabric/hosts.hpp"

namespace weft {
namespace {

using DifferenceKind = CablingDifference::Kind;

std::string port_words(const NamedPort& at) { return fmt::format("{} port {}", at.name, at.port); }

// Without the node's name, if that has just been said.
std::string port_words_after(const NamedPort& said, const NamedPort& at) {
    return at.node == said.node ? fmt::format("port {}", at.port) : port_words(at);
}

std::string cable_words(const NamedCable& cable) {
    return fmt::format("The cable from {} to {}", port_words(cable.from), port_words(cable.to));
}

bool is_same_port(const NamedPort& one, const NamedPort& other) {
    return one.node == other.node && one.port == other.port;
}

std::string swap_words(const NamedPort& one, const NamedPort& other) {
    if (one.node != other.node) return fmt::format("Swap the cables in {} and {}.", port_words(one), port_words(other));
    return fmt::format("Swap the cables in ports {} and {} of {}.", std::min(one.port, other.port),
                       std::max(one.port, other.port), one.name);
}

std::string move_words(const std::vector<PlugMove>& moves, bool is_blocked) {
    const bool is_cycle = is_same_port(moves.front().to, moves.back().from);
    if (is_cycle && moves.size() == 2) return swap_words(moves[0].from, moves[1].from);
    std::vector<std::string> steps;
    if (is_cycle || is_blocked)
        steps.push_back(
            fmt::format("unplug the {}cable in {}", is_cycle ? "" : "unexpected ", port_words(moves[0].to)));
    for (const PlugMove& move : moves)
        if (is_cycle && &move == &moves.back())
            steps.push_back(fmt::format("plug the first into {}", port_words(move.to)));
        else
            steps.push_back(
                fmt::format("move the cable in {} to {}", port_words(move.from), port_words_after(move.from, move.to)));
    steps[0][0] = absl::ascii_toupper(steps[0][0]);
    return fmt::format("{}.", fmt::join(steps, "; then "));
}

std::string rate_words(const NamedCable& planned, const NamedCable& found) {
    return fmt::format("{} runs at {}, not {}.", cable_words(found), found.rate, planned.rate);
}

}  // namespace

CablingDifference missing_cable(NamedCable planned, std::string_view why) {
    return {DifferenceKind::missing,
            fmt::format("{} is missing{}{}.", cable_words(planned), why.empty() ? "" : ": ", why),
            "Plug it in, or check the cable and both of its ports.",
            {std::move(planned)}};
}

CablingDifference missing_node(std::vector<NamedCable> planned, const std::vector<std::string>& behind) {
    std::vector<std::string> hosts;
    for (const std::string& name : behind)
        if (const std::string_view host = host_name_in(name); !host.empty()) hosts.emplace_back(host);
    std::string text = fmt::format("{} is missing, with {}", planned[0].from.name, counted(planned.size(), "cable"));
    if (!behind.empty()) text += fmt::format(" and {} behind it", counted(behind.size(), "node"));
    if (!hosts.empty()) text += fmt::format(" (hosts {})", compress_host_list(std::move(hosts)));
    return {DifferenceKind::missing, text + ".",
            "Check its power and its cables, and that the plan has its name right.", std::move(planned)};
}

CablingDifference miswired_cables(std::vector<NamedCable> planned, std::vector<NamedCable> found,
                                  std::vector<PlugMove> moves, bool is_blocked) {
    constexpr std::size_t most_told = 4;
    std::vector<std::string> clauses;
    for (std::size_t at = 0; at < std::min(found.size(), most_told); ++at)
        clauses.push_back(is_same_port(found[at].to, planned[at].to)
                              ? fmt::format("{} leads to {}, not {}", port_words(found[at].to),
                                            port_words(found[at].from),
                                            port_words_after(found[at].from, planned[at].from))
                              : fmt::format("{} belongs between ports {} and {}", cable_words(found[at]),
                                            planned[at].from.port, planned[at].to.port));
    if (found.size() > most_told) clauses.push_back(fmt::format("and {} more", found.size() - most_told));
    return {DifferenceKind::miswired,
            fmt::format("{}.", fmt::join(clauses, "; ")),
            move_words(moves, is_blocked),
            std::move(planned),
            std::move(found),
            std::move(moves)};
}

CablingDifference unexpected_cables(std::vector<NamedCable> found) {
    return {.kind = DifferenceKind::unexpected,
            .text = found.size() == 1
                        ? fmt::format("{} is unexpected.", cable_words(found[0]))
                        : fmt::format("{} is unexpected, with {}.", found[0].from.name, counted(found.size(), "cable")),
            .remedy = "Remove it, or add it to the plan.",
            .found = std::move(found)};
}

CablingDifference slow_cable(NamedCable planned, NamedCable found) {
    return {DifferenceKind::slow,
            rate_words(planned, found),
            "Reseat both plugs, and replace the cable if it stays slow.",
            {std::move(planned)},
            {std::move(found)}};
}

CablingNote faster_cable(const NamedCable& planned, const NamedCable& found) {
    return {CablingNote::Kind::faster, rate_words(planned, found)};
}

}  // namespace weft
