#include "store/event.hpp"

#include <absl/hash/hash.h>

#include "store/packing.hpp"

namespace weft::store {
namespace {

using PackedMentions = std::vector<std::tuple<Guid, std::string, Guid>>;

// The manager's summary of a pass. What changed comes first, and then what the routing cost.
constexpr std::string_view pass_summary = "Changed: ", pass_cost = ". Routing ";

}  // namespace

std::string_view Event::code() const {
    constexpr std::size_t length = 5;
    const std::string_view letters = severity == Severity::info ? "I" : "WEF";
    const bool has_code = text.find_first_not_of("0123456789", 1) == length && text[length] == ' ' &&
                          letters.find(text[0]) != std::string_view::npos;
    return std::string_view(text).substr(0, has_code ? length : 0);
}

std::string_view Event::kind() const {
    if (!code().empty()) return code();
    const std::string_view line = text;
    // An order goes by its verb: "Asked by uid 0 to drain leaf07".
    constexpr std::string_view before_verb = " to ";
    if (const std::size_t at = line.find(before_verb); line.starts_with("Asked by ") && at != std::string_view::npos) {
        const std::string_view order = line.substr(at + before_verb.size());
        return order.substr(0, order.find_first_of(" ,."));
    }
    for (const std::string_view start : {pass_summary,
                                         {"Job "},
                                         {"Partition "},
                                         {"There are "},
                                         {"The tenant "},
                                         {"That was not done"},
                                         {"Reload: "},
                                         {"SUBNET UP"}})
        if (line.starts_with(start)) return start;
    return {};
}

std::size_t Event::gist() const {
    const std::string_view said =
        std::string_view(text).substr(0, text.starts_with(pass_summary) ? text.rfind(pass_cost) : text.size());
    std::size_t hash = absl::HashOf(severity, std::hash<std::string_view>()(said));
    for (const Mention& each : about) hash = absl::HashOf(hash, each.node, each.port);
    return hash;
}

std::string pack_mentions(const Mentions& about) {
    PackedMentions rows;
    for (const Mention& each : about) rows.emplace_back(each.node, each.description, each.port);
    return pack(rows);
}

Mentions unpack_mentions(std::string_view bytes) {
    Mentions about;
    if (bytes.empty()) return about;
    for (auto& [node, description, port] : unpack<PackedMentions>(bytes).value_or(PackedMentions{}))
        about.push_back({node, std::move(description), port});
    return about;
}

}  // namespace weft::store
