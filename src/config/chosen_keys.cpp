#include "config/chosen_keys.hpp"

#include <algorithm>

#include "config/source.hpp"

namespace weft {
namespace {

constexpr std::string_view opening = "# The P_Keys that Weft chose:\n";
constexpr std::string_view closing = "# The file as it was read:\n";
constexpr std::string_view reserved_mark = "# reserved ";

}  // namespace

std::string name_for_unnamed(std::size_t ordinal) { return fmt::format("#{}", ordinal); }

PolicyText split_policy_text(std::string_view text) {
    const std::size_t end = text.starts_with(opening) ? text.find(closing) : std::string_view::npos;
    if (end == std::string_view::npos) return {.file = text};
    PolicyText parts{.file = text.substr(end + closing.size())};
    for (Line line : lines(text.substr(0, end))) {
        if (line.text.starts_with(reserved_mark)) line.text.remove_prefix(reserved_mark.size());
        const auto [name, rest, has_key] = divide(line.text, "=");
        if (const Pkey key = Pkey{parse_number(divide(rest, ":").before).value_or(0)}.limited(); key.is_valid())
            parts.chosen.emplace(name, key);
    }
    return parts;
}

std::string join_policy_text(const ChosenKeys& chosen, std::span<const Partition> partitions, std::string_view file) {
    if (chosen.empty()) return std::string(file);
    absl::flat_hash_map<Pkey, bool> has_name;
    for (const Partition& partition : partitions) has_name[partition.pkey] = !partition.name.empty();
    std::string text(opening);
    for (const auto& [name, key] : chosen)
        text += fmt::format("{}{}={} : ;\n", has_name[key] ? "" : reserved_mark, name, key);
    return fmt::format("{}{}{}", text, closing, file);
}

PartitionPolicy read_policy_text(const std::string& path, std::string_view text, Diagnostics& found) {
    PolicyText parts = split_policy_text(text);
    Source source(path, parts.file, found);
    return read_partitions(source, true, std::move(parts.chosen), nullptr);
}

std::optional<Diagnostic> find_unshared_keys(const PartitionPolicy& policy, const std::string& path) {
    constexpr std::size_t most_named = 5;
    if (std::ranges::none_of(policy.partitions(), &Partition::key_was_chosen)) return std::nullopt;
    Diagnostics ignored;
    const std::string_view file = split_policy_text(policy.text()).file;
    Source source(path, file, ignored);
    const PartitionPolicy fresh = read_partitions(source, true);
    std::vector<std::string> kept;
    std::size_t first_line = 0;
    for (const Partition& partition : policy.partitions()) {
        const Partition* same_key = fresh.find(partition.pkey);
        if (!partition.key_was_chosen ||
            (same_key != nullptr && same_key->line == partition.line && same_key->name == partition.name))
            continue;
        if (kept.empty()) first_line = partition.line;
        kept.push_back(fmt::format("{}={}", abridged(partition.name, 40), partition.pkey));
    }
    if (kept.empty()) return std::nullopt;
    const bool more = kept.size() > most_named;
    kept.resize(std::min(kept.size(), most_named));
    return Diagnostic{"W5118",
                      "partitions that give no P_Key keep those chosen for them, but OpenSM, or a standby with "
                      "another cache folder, would now choose others.",
                      fmt::format("Write the keys into the file: {}{}.", fmt::join(kept, ", "),
                                  more ? ", and the rest from partitions.applied in the cache folder" : ""),
                      {path, first_line}};
}

}  // namespace weft
